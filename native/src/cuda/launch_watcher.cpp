#include "cuda/launch_watcher.h"

#include <utility>

#include "collectives.h"
#include "python/call_sites.h"

namespace lanescope {
namespace {

// A thread may be stuck inside a launch while another exits the process.
constexpr std::chrono::seconds kLongestWaitToClose(10);
constexpr std::chrono::milliseconds kLongestWaitToFlush(100);

template <typename Action>
void guarded(ContextCounters& counters, Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    counters.fail(error);
  }
}

}  // namespace

struct LaunchWatcher::InFlight {
  std::shared_ptr<void> keep_alive;
  LaunchWatcher* watcher;
  LaunchRecord record;
  WatchedLaunch watched;
  bool ran_alone = false;
  std::shared_ptr<ContextCounters> counters = {};
  std::shared_lock<std::shared_timed_mutex> counting = {};
  std::unique_lock<std::timed_mutex> turn = {};
  std::shared_lock<std::shared_mutex> traced = {};
  std::unique_lock<std::shared_mutex> untraced = {};
};

thread_local LaunchWatcher::InFlight* LaunchWatcher::in_flight_ = nullptr;

LaunchWatcher::LaunchWatcher(Services& services, Tracer& tracer, Ranges& ranges)
    : filter(services.settings, ranges),
      signatures(services),
      services_(services),
      tracer_(tracer),
      ranges_(ranges) {}

void LaunchWatcher::enter(CUpti_CallbackId id, const CUpti_CallbackData& call,
                          std::shared_ptr<void> keep_alive) {
  uint32_t device = 0;
  // Left over from a collector that stopped in the middle of this thread's launch.
  if (in_flight_ && in_flight_->watcher != this) delete std::exchange(in_flight_, nullptr);
  if (in_flight_ || stopping_ || services_.cupti.device_id(call.context, &device) != CUPTI_SUCCESS) return;
  const LaunchCall launch = decode_launch(id, call);
  if (captures_ > 0 && is_captured(launch.stream)) {
    if (is_collective(launch.symbol)) captured_collective_ = true;
    return;
  }

  // Before any lock is taken, since this may wait for Python's.
  if (services_.wishes.operators) {
    Spool& spool = services_.spool;
    const CallSite site = call_site();
    spool.write(SiteRecord{call.correlationId, spool.text_id(site.operation), spool.text_id(site.file),
                           site.line, site.backward});
  }

  Signature signature = signatures.of(launch, device);
  // Nothing says which graph a captured launch went into.
  if (launch.graph) signature.collective = captured_collective_;
  const bool selected =
      filter.selects(device, launch.function ? std::optional(signature.wanted) : std::nullopt);
  std::unique_ptr<InFlight> flight(
      new InFlight{std::move(keep_alive),
                   this,
                   {0, call.correlationId, signature.id, ranges_.innermost(), 0, selected, false},
                   {launch, signature, call.correlationId, selected}});
  if (services_.settings.counts()) {
    flight->counters = counters_of(call.context, device);
    start_counting(*flight);
  }
  if (flight->record.counted)
    services_.cupti.stream_id(call.context, launch.stream, 0, &flight->record.stream);
  flight->record.time = now_ns();
  in_flight_ = flight.release();
}

void LaunchWatcher::start_counting(InFlight& launch) {
  ContextCounters& counters = *launch.counters;
  launch.counting = std::shared_lock(counting_gate_);
  if (stopping_) return launch.counting.unlock();
  launch.turn = std::unique_lock(counters.mutex);
  tracer_.resume_if_owed();
  if (captures_ > 0) {
    launch.turn.unlock();
  } else {
    guarded(counters, [&] {
      if (!counters.before_launch(launch.watched)) return;
      launch.untraced = std::unique_lock(tracing_gate_);
      tracer_.set_kernels_paused(true);
      launch.ran_alone = true;
      launch.record.counted = counters.start_counting(launch.watched);
    });
  }
  if (!launch.untraced) launch.traced = std::shared_lock(tracing_gate_);
  else if (!launch.record.counted) guarded(counters, [&] { tracer_.set_kernels_paused(false); });
}

bool LaunchWatcher::leave(const CUpti_CallbackData& call) noexcept {
  if (!in_flight_ || in_flight_->record.correlation != call.correlationId) return false;
  const std::unique_ptr<InFlight> launch(std::exchange(in_flight_, nullptr));
  try {
    launch->watcher->finish(*launch, *static_cast<CUresult*>(call.functionReturnValue) == CUDA_SUCCESS);
  } catch (const std::exception&) {
    // Out of memory: the record is lost, and the program goes on.
  }
  return true;
}

void LaunchWatcher::finish(InFlight& launch, bool launched) {
  // The context was idle and sound before a launch that was to be counted, so a fault is this kernel's.
  if (launched || (launch.ran_alone && is_kernel_fault(services_.driver.synchronize())))
    services_.spool.write(launch.record);
  if (!launch.counting) return;
  ContextCounters& counters = *launch.counters;
  if (!launch.turn) {
    launch.traced = {};
    if (!launched || !launch.watched.signature.collective) return;
    std::lock_guard turn(counters.mutex);
    return guarded(counters, [&] { counters.note_collective(launch.watched.call.stream); });
  }
  guarded(counters, [&] { counters.launch_returned(launch.watched); });
  if (launch.untraced) guarded(counters, [&] { tracer_.set_kernels_paused(false); });
  launch.untraced = {};
  launch.traced = {};
  guarded(counters, [&] { counters.after_launch(launch.watched, launched); });
  if (!counters.awaits_trace()) return;
  counters.trace_flushed();
  launch.turn = {};
  launch.counting = {};
  flush_trace();
}

bool LaunchWatcher::is_captured(CUstream stream) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return services_.driver.is_capturing(stream, &status) == CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void LaunchWatcher::capture_begins() {
  ++captures_;
  // Waits for the launches that other threads are counting.
  for (const auto& entry : all_counters()) std::lock_guard turn(entry.second->mutex);
}

// The collector may have started in the middle of a capture.
void LaunchWatcher::capture_ended() {
  for (int open = captures_; open > 0 && !captures_.compare_exchange_weak(open, open - 1);) continue;
}

LaunchWatcher::Contexts LaunchWatcher::all_counters() {
  std::lock_guard lock(contexts_mutex_);
  return contexts_;
}

void LaunchWatcher::finish_launches() {
  stopping_ = true;
  const std::unique_lock finished(counting_gate_, kLongestWaitToClose);
}

void LaunchWatcher::abandon_counters() {
  std::lock_guard lock(contexts_mutex_);
  new Contexts(std::exchange(contexts_, {}));
}

std::shared_ptr<ContextCounters> LaunchWatcher::counters_of(CUcontext context, uint32_t device) {
  std::lock_guard lock(contexts_mutex_);
  std::shared_ptr<ContextCounters>& counters = contexts_[context];
  if (!counters) counters = std::make_shared<ContextCounters>(services_, context, device);
  return counters;
}

void LaunchWatcher::flush_trace() {
  // CUPTI deadlocks if one thread flushes the trace while another counts.
  const std::unique_lock counting(counting_gate_, kLongestWaitToFlush);
  if (counting) tracer_.flush();
}

void LaunchWatcher::release_idle_counters() {
  for (const auto& entry : all_counters()) {
    ContextCounters& counters = *entry.second;
    const std::shared_lock counting(counting_gate_, std::try_to_lock);
    const std::unique_lock turn(counters.mutex, std::try_to_lock);
    if (!counting || !turn || captures_ > 0 || !counters.holds_counters_idly()) continue;
    in_context(services_.driver, entry.first, [&] { guarded(counters, [&] { counters.release(); }); });
  }
}

void LaunchWatcher::forget_graph(CUcontext context, CUgraphExec graph) {
  std::unique_lock lock(contexts_mutex_);
  const auto found = contexts_.find(context);
  if (found == contexts_.end()) return;
  const std::shared_ptr<ContextCounters> counters = found->second;
  lock.unlock();
  std::lock_guard turn(counters->mutex);
  counters->forget_graph(graph);
}

std::vector<CUcontext> LaunchWatcher::counted_contexts() {
  std::lock_guard lock(contexts_mutex_);
  std::vector<CUcontext> contexts;
  for (const auto& entry : contexts_) contexts.push_back(entry.first);
  return contexts;
}

void LaunchWatcher::close_counters(CUcontext context) {
  std::unique_lock lock(contexts_mutex_);
  const auto entry = contexts_.extract(context);
  lock.unlock();
  if (!entry) return;
  ContextCounters& counters = *entry.mapped();
  const std::shared_lock counting(counting_gate_);
  const std::unique_lock turn(counters.mutex, kLongestWaitToClose);
  if (turn) guarded(counters, [&] { counters.close(); });
}

}  // namespace lanescope
