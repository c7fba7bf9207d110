#include "cuda/launch_watcher.h"

#include <utility>

#include "interface.h"

namespace lanescope {
namespace {

// A thread may be stuck inside a launch while another exits the process.
constexpr std::chrono::seconds kLongestWaitToClose(10);
constexpr std::chrono::milliseconds kLongestWaitToFlush(100), kLongestWaitToTick(5);
constexpr double kLongestWaitForQueuedSeconds = 1;
// A prime, so that in time each launch of a step is timed.
constexpr uint32_t kLaunchesPerOwnTime = 61;

}  // namespace

struct LaunchWatcher::InFlight {
  std::shared_ptr<void> keep_alive;
  LaunchWatcher* watcher;
  LaunchRecord record;
  uint64_t graph_call_began_ns;
  bool captured = false, ran_alone = false;
  std::shared_ptr<ContextRunner> runner = {};
  std::shared_lock<std::shared_timed_mutex> counting = {}, launching = {};
  std::unique_lock<std::timed_mutex> turn = {};
};

thread_local LaunchWatcher::InFlight* LaunchWatcher::in_flight_ = nullptr;

LaunchWatcher::LaunchWatcher(Services& services, HostWindow& host, Ranges& ranges)
    : filter(services.settings, ranges),
      signatures(services),
      services_(services),
      host_(host),
      ranges_(ranges),
      resting_(services.settings.standby) {}

void LaunchWatcher::enter(CUpti_CallbackId id, const CUpti_CallbackData& call,
                          std::shared_ptr<void> keep_alive) {
  static thread_local uint32_t launches = 0;
  if (!launches++) watch_for_exit();
  if (resting_ && !captures_) return;
  const uint64_t entered_ns = launches % kLaunchesPerOwnTime ? 0 : now_ns();
  uint32_t device = 0;
  // Left over from a collector that stopped in the middle of this thread's launch.
  if (in_flight_ && in_flight_->watcher != this) delete std::exchange(in_flight_, nullptr);
  if (in_flight_ || services_.cupti.device_id(call.context, &device) != CUPTI_SUCCESS) return;
  const LaunchCall decoded = decode_launch(id, call);
  const bool captured = captures_ > 0 && is_captured(services_.driver, decoded.stream);
  if (resting_ && !captured) return;
  // Tracing makes a graph's call long, which must not pass for the program's own work.
  const uint64_t graph_call_began_ns = decoded.graph && services_.settings.counts() ? now_ns() : 0;

  // Before any lock is taken, since this may wait for Python's.
  host_.before_launch();
  if (captured) host_.recorder.on_captured_launch(call.functionName, call.correlationId);
  else host_.recorder.on_call(call.functionName, call.correlationId);

  Launch launch = signatures.describe(decoded, device);
  launch.correlation = call.correlationId;
  launch.thread = this_thread_id();
  std::unique_ptr<InFlight> flight(
      new InFlight{std::move(keep_alive),
                   this,
                   {0, launch.correlation, launch.signature, ranges_.innermost(), 0, false, false},
                   graph_call_began_ns});
  if ((flight->captured = captured)) {
    if (launch.code.collective) captured_collective_ = true;
  } else {
    // Nothing says which graph a captured launch went into.
    if (launch.graph) launch.code.collective = captured_collective_;
    flight->record.selected = launch.selected =
        filter.selects(device, decoded.function ? std::optional(launch.code.wanted) : std::nullopt);
    if (services_.counts()) flight->runner = runner_of(call.context, device);
    if (flight->runner) hand_to_runner(*flight, launch, decoded);
  }
  if (flight->record.counted)
    services_.cupti.stream_id(call.context, decoded.stream, 0, &flight->record.stream);
  flight->record.time = now_ns();
  if (entered_ns && !captured && !flight->turn && !host_.recorder.is_recording())
    services_.spool.write(OwnTimeRecord{flight->record.time - entered_ns});
  in_flight_ = flight.release();
}

void LaunchWatcher::hand_to_runner(InFlight& flight, const Launch& launch, const LaunchCall& call) {
  ContextRunner& runner = *flight.runner;
  flight.counting = std::shared_lock(counting_gate_);
  if (resting_) return flight.counting.unlock();
  flight.turn = std::unique_lock(runner.turn);
  services_.tracer.resume_if_owed();
  ContextRunner::Handling handling = ContextRunner::Handling::Untouched;
  // The policy does not see a launch during a capture, so it must doubt that it will finish.
  if (captures_ > 0) ++services_.streams_held;
  else handling = runner.begin_launch(launch, call);
  flight.record.counted = handling == ContextRunner::Handling::Counted;
  flight.ran_alone = runner.runs_alone();
  if (!flight.ran_alone) flight.launching = std::shared_lock(services_.launch_gate);
  if (handling == ContextRunner::Handling::Untouched) end_turn(flight);
}

void LaunchWatcher::end_turn(InFlight& flight) {
  const bool wants_times = flight.runner->take_wish_for_times();
  const std::optional<HostRecording> recording = flight.runner->take_wish_for_host();
  flight.turn = {};
  if (recording) host_.arm(*recording);
  if (!wants_times) return;
  flight.counting = {};
  flush_trace();
  flight.counting = std::shared_lock(counting_gate_);
}

bool LaunchWatcher::leave(const CUpti_CallbackData& call) noexcept {
  if (!in_flight_ || in_flight_->record.correlation != call.correlationId) return false;
  const std::unique_ptr<InFlight> flight(std::exchange(in_flight_, nullptr));
  try {
    flight->watcher->finish(*flight, call);
  } catch (const std::exception&) {
    // Out of memory: the record is lost, and the program goes on.
  }
  return true;
}

void LaunchWatcher::finish(InFlight& flight, const CUpti_CallbackData& call) {
  if (flight.captured) return;
  const bool launched = *static_cast<CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
  Spool& spool = services_.spool;
  // The context was idle and sound before a launch that ran alone, so a fault is this kernel's.
  if (launched || (flight.ran_alone && is_kernel_fault(services_.driver.synchronize())))
    spool.write(flight.record);
  if ((flight.graph_call_began_ns || host_.recorder.is_recording()) && !services_.settings.api_trace) {
    const uint64_t began_ns = flight.graph_call_began_ns ? flight.graph_call_began_ns : flight.record.time;
    spool.write(CallRecord{began_ns, now_ns(), spool.text_id(call.functionName), this_thread_id(),
                           call.correlationId, 0});
  }
  flight.launching = {};
  if (!flight.turn) return;
  flight.runner->finish_launch(launched);
  end_turn(flight);
}

void LaunchWatcher::note_captured_node(uint64_t node) {
  if (in_flight_ && in_flight_->captured)
    services_.spool.write(
        GraphNodeRecord{node, 0, in_flight_->record.correlation, in_flight_->record.signature});
}

void LaunchWatcher::capture_begins() {
  ++captures_;
  // Waits for the launches that other threads are counting.
  for (const auto& [context, runner] : all_runners()) {
    std::lock_guard turn(runner->turn);
    runner->before_capture();
  }
}

// The collector may have started in the middle of a capture.
void LaunchWatcher::capture_ended() {
  for (int open = captures_; open > 0 && !captures_.compare_exchange_weak(open, open - 1);) continue;
}

LaunchWatcher::Runners LaunchWatcher::all_runners() {
  std::lock_guard lock(runners_mutex_);
  return runners_;
}

void LaunchWatcher::finish_launches() {
  resting_ = true;
  const std::unique_lock finished(counting_gate_, kLongestWaitToClose);
}

template <typename Action>
void LaunchWatcher::in_each_turn(Action action) {
  for (const auto& entry : all_runners()) {
    const std::shared_lock counting(counting_gate_);
    // A capture that begins now waits for this turn.
    const std::unique_lock turn(entry.second->turn, kLongestWaitToClose);
    if (turn) in_context(services_.driver, entry.first, [&] { action(*entry.second); });
  }
}

void LaunchWatcher::stop_sampling() {
  in_each_turn([](ContextRunner& runner) { runner.close(); });
}

bool LaunchWatcher::wait_for_queued() {
  bool in_time = true;
  in_each_turn([&](ContextRunner& runner) {
    in_time &= !captures_ && runner.wait_for_queued(kLongestWaitForQueuedSeconds);
  });
  return in_time;
}

void LaunchWatcher::retire_runners() {
  std::lock_guard lock(runners_mutex_);
  runners_.clear();
}

void LaunchWatcher::abandon_runners() {
  std::lock_guard lock(runners_mutex_);
  // Their threads may go on using the collector.
  new auto(std::pair(std::exchange(runners_, {}), running_collector()));
}

std::shared_ptr<ContextRunner> LaunchWatcher::runner_of(CUcontext context, uint32_t device) {
  std::lock_guard lock(runners_mutex_);
  std::shared_ptr<ContextRunner>& runner = runners_[context];
  if (!runner) runner = std::make_shared<ContextRunner>(services_, signatures, context, device);
  return runner;
}

void LaunchWatcher::flush_trace() {
  // CUPTI deadlocks if one thread flushes the trace while another counts.
  const std::unique_lock counting(counting_gate_, kLongestWaitToFlush);
  if (counting) services_.tracer.flush();
}

void LaunchWatcher::tick() {
  if (!services_.settings.counts()) return;
  for (const auto& entry : all_runners()) {
    ContextRunner& runner = *entry.second;
    const auto in_turn = [&](auto patience, auto action) {
      const std::shared_lock counting(counting_gate_);
      const std::unique_lock turn(runner.turn, patience);
      if (turn && !captures_ && !resting_) in_context(services_.driver, entry.first, action);
    };
    Opportunity now;
    in_turn(kLongestWaitToTick, [&] { now = runner.tidy_up(); });
    // Planning takes milliseconds, so launches go on meanwhile.
    const Plan plan = services_.planner(runner.device())->plan(now);
    if (plan.window || plan.lines_ns) in_turn(kLongestWaitToFlush, [&] { runner.follow(plan); });
    if (plan.host) host_.arm(*plan.host);
  }
}

void LaunchWatcher::forget_graph(CUgraphExec graph) {
  for (const auto& [context, runner] : all_runners()) {
    std::lock_guard turn(runner->turn);
    runner->forget_graph(graph);
  }
}

std::vector<CUcontext> LaunchWatcher::contexts() {
  std::vector<CUcontext> found;
  for (const auto& entry : all_runners()) found.push_back(entry.first);
  return found;
}

void LaunchWatcher::close_runner(CUcontext context) {
  std::unique_lock lock(runners_mutex_);
  const auto entry = runners_.extract(context);
  lock.unlock();
  if (!entry) return;
  const std::shared_lock counting(counting_gate_);
  const std::unique_lock turn(entry.mapped()->turn, kLongestWaitToClose);
  if (turn) entry.mapped()->close();
}

}  // namespace lanescope
