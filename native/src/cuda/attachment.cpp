#include "cuda/attachment.h"

#include <array>
#include <utility>

#include "cuda/call_kinds.h"
#include "cuda/detach.h"
#include "cuda/own_calls.h"
#include "policy/log.h"

namespace lanescope {
namespace {

constexpr std::chrono::seconds kLongestWaitForWaking(2);
constexpr std::chrono::milliseconds kLongestWaitForLaunches(100);
constexpr uint64_t kTicksPerWitness = 10;

bool is_launch(CUpti_CallbackId id) {
  const auto& ids = launch_callback_ids();
  return std::find(ids.begin(), ids.end(), id) != ids.end();
}

constexpr CUpti_CallbackId kGraphLaunch = CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
                           kThreadsGraphLaunch = CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz;

bool is_graph_launch(CUpti_CallbackId id) { return id == kGraphLaunch || id == kThreadsGraphLaunch; }

auto hold_launches() { return Services::tracing_gate().close(kLongestWaitForLaunches); }

bool was_attached = false;  // by an earlier collector

// By callback id, with room for those of later releases. It outlives every collector, as calls may.
std::array<std::atomic<uint16_t>, 2 * CUPTI_DRIVER_TRACE_CBID_SIZE> call_kinds;

const std::vector<CUpti_CallbackId>& witnessed_calls() {
  static const auto& ids = *new std::vector<CUpti_CallbackId>{
      CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
      CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz};
  return ids;
}

// A process that cannot reach lanescope, as on another host, is still traced.
Orders ask_for_orders(const Settings& settings, Channel& channel) {
  try {
    return settings.socket.empty() ? Orders{} : WireReader(channel.ask(Question::Orders, {})).get<Orders>();
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

Attachment::Attachment(const Settings& settings, Spool& spool, Channel& channel, Ranges& ranges)
    : services_{settings, spool, channel, ask_for_orders(settings, channel), tracer_},
      contexts_(services_),
      tracer_(services_),
      host_(services_),
      code_watch_(
          services_,
          [this](bool on) { enable(CUPTI_CB_DOMAIN_RESOURCE, {CUPTI_CBID_RESOURCE_MODULE_LOADED}, on); }),
      watcher_(services_, host_, ranges) {}

void Attachment::start(bool initialised) {
  const Settings& settings = services_.settings;
  const Orders& orders = services_.orders;
  set_verbose(orders.verbose);
  services_.joined_late = initialised;
  // CUPTI stays attached between blocks, where it sees first launches that nothing introduces.
  if (std::exchange(was_attached, true) && orders.lines && services_.quirks.introduces_functions)
    detach_cupti(services_.cupti, services_.driver);
  CUpti_SubscriberHandle subscriber = nullptr;
  services_.cupti.subscribe.require(&subscriber, on_callback, nullptr);
  subscriber_ = subscriber;
  tracer_.claim_records();
  enable_callbacks();
  if (orders.host_always) host_.recorder.begin();
  // Contexts may exist already, and show only in their launches.
  const bool needs_launches = services_.counts() || settings.filters() || orders.host_always || initialised;
  {
    const auto held = hold_launches();
    if (needs_launches) watch_launches();
    tracer_.set_recording(!settings.profiler_api && !settings.standby);
  }

  CUcontext current = nullptr;
  if (initialised && services_.driver.get_current(&current) == CUDA_SUCCESS && current)
    contexts_.add(current);
  started_ = true;
}

void Attachment::enable_callbacks() {
  const Settings& settings = services_.settings;
  const bool watches_closely = settings.counts() || services_.orders.host_always;
  enable(CUPTI_CB_DOMAIN_RESOURCE,
         {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
          CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING});
  // These pass the tracing gate in a plain trace too: CUPTI 12 deadlocks if tracing ends during one.
  enable(CUPTI_CB_DOMAIN_DRIVER_API, {kGraphLaunch, kThreadsGraphLaunch});
  if (settings.profiler_api) {
    enable(CUPTI_CB_DOMAIN_DRIVER_API,
           {CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop});
  }
  if (watches_closely)
    enable(CUPTI_CB_DOMAIN_RESOURCE,
           {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED});
  if (settings.counts()) {
    enable(CUPTI_CB_DOMAIN_RESOURCE, {CUPTI_CBID_RESOURCE_MODULE_LOADED});
    enable(CUPTI_CB_DOMAIN_DRIVER_API,
           {CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction, CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy});
  }
  // This one shows some modules that were loaded earlier, but adds 9 us to every launch.
  if (services_.orders.lines && services_.joined_late)
    enable(CUPTI_CB_DOMAIN_RESOURCE, {CUPTI_CBID_RESOURCE_MODULE_PROFILED});

  Services::memory_gate().forget_callers();
  Services::tracing_gate().forget_callers();
  // They stay on at rest too. Once a few calls have lost their callback midway, CUPTI reports no more of that
  // thread's.
  constexpr uint16_t kCaptures = kBeginsCapture | kEndsCapture;
  const uint16_t watched = settings.standby ? kCaptures | kMayBlockHost : watches_closely ? ~0 : kCaptures;
  for (CUpti_CallbackId id = 1; id < call_kinds.size(); ++id) {
    const char* name = nullptr;
    if (services_.cupti.callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name)
      call_kinds[id] = kinds_of_call(name) & watched;
    if (call_kinds[id]) enable(CUPTI_CB_DOMAIN_DRIVER_API, {id});
  }
}

void Attachment::wake() {
  if (!started_ || !watcher_.is_resting()) return;
  const OwnCalls own;
  std::lock_guard lock(waking_);
  if (watcher_.is_capturing()) return;
  failed_ = false;
  services_.forget_plans();
  const auto held = hold_launches();
  tracer_.claim_records();
  tracer_.set_recording(true);
  watcher_.wake();
}

template <typename Wait>
void Attachment::finish_trace(bool may_go_on, Wait wait_for_queued) {
  if (may_go_on && tracer_.must_trace_on()) {
    if (const auto held = hold_launches()) tracer_.end_without_forcing();
    if (!wait_for_queued()) return tracer_.abandon_unfinished();
  }
  const auto held = hold_launches();
  tracer_.finish();
}

void Attachment::rest() noexcept {
  try {
    if (watcher_.is_resting()) return;
    const OwnCalls own;
    watcher_.finish_launches();
    host_.close();
    // First, since samples of work that is left out would be taken for another process's.
    watcher_.stop_sampling();
    leave_out_later_launches();
    watcher_.wait_for_queued();
    finish_trace(/*may_go_on=*/true, [&] { return watcher_.wait_for_queued(); });
    watcher_.retire_runners();
  } catch (const std::exception& error) {
    report(error);
  }
}

void Attachment::stop() noexcept {
  const CUpti_SubscriberHandle subscriber = subscriber_.exchange(nullptr);
  if (!subscriber) return;
  try {
    const OwnCalls own;
    const bool was_resting = watcher_.is_resting();
    watcher_.finish_launches();
    host_.close();
    if (!was_resting) finish_recording();
  } catch (const std::exception& error) {
    report(error);
  }
  // Last, since the tracing gate needs the callbacks.
  services_.cupti.unsubscribe(subscriber);
}

void Attachment::leave_out_later_launches() {
  // A launch that is under way must be queued before the wait for the GPU begins.
  const auto held = hold_launches();
  tracer_.leave_out_later_launches();
}

void Attachment::finish_recording() {
  // The calls that follow are the collector's own.
  tracer_.stop_tracing_calls();
  leave_out_later_launches();
  const bool caught_up = contexts_.wait_for_gpu();
  if (caught_up) {
    for (CUcontext context : watcher_.contexts())
      in_context(services_.driver, context, [&] { watcher_.close_runner(context); });
  }
  if (!watcher_.contexts().empty()) watcher_.abandon_runners();
  finish_trace(caught_up && !contexts_.has_faulted() && !services_.settings.injected,
               [&] { return contexts_.wait_for_gpu(); });
}

void Attachment::watch_launches() {
  std::lock_guard lock(watching_mutex_);
  watching_ = true;
  enable(CUPTI_CB_DOMAIN_DRIVER_API, launch_callback_ids());
}

void Attachment::tick() {
  if (!started_) return;
  const OwnCalls own;
  if (!ticks_++) tracer_.ignore_this_thread();
  if (watcher_.is_resting()) return;
  host_.close_if_overdue();
  if (services_.is_searching()) watcher_.flush_trace();
  watcher_.tick();
  std::lock_guard lock(watching_mutex_);
  if (!watching_ && ticks_ % kTicksPerWitness == 1) enable(CUPTI_CB_DOMAIN_DRIVER_API, witnessed_calls());
}

// Another tool can take the trace's records without a sign, so a plain trace notes a launch now and then.
void Attachment::witness(const CUpti_CallbackData& call) {
  std::lock_guard lock(watching_mutex_);
  if (watching_) return;
  enable(CUPTI_CB_DOMAIN_DRIVER_API, witnessed_calls(), false);
  if (*static_cast<CUresult*>(call.functionReturnValue) != CUDA_SUCCESS || watcher_.is_capturing()) return;
  services_.spool.write(WitnessRecord{call.correlationId});
}

void Attachment::report(const std::exception& error) {
  if (!failed_.exchange(true)) services_.spool.report(Problem::NoTrace, status_of(error), error.what());
}

void Attachment::enable(CUpti_CallbackDomain domain, const std::vector<CUpti_CallbackId>& ids, bool enabled) {
  // CUPTI leaves it to its subscriber to serialise these calls.
  std::lock_guard lock(enabling_mutex_);
  // An older CUPTI refuses the ids that it does not know, and a program on it cannot make those calls.
  if (CUpti_SubscriberHandle subscriber = subscriber_) {
    for (CUpti_CallbackId id : ids) services_.cupti.enable_callback(enabled, subscriber, domain, id);
  }
}

void Attachment::on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    return with_attachment(running_collector(), [&](Attachment& self) {
      const OwnCalls own;
      if (self.subscriber_) self.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
    });
  }
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || OwnCalls::on_this_thread()) return;
  const OwnCalls own;
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  const bool entering = call.callbackSite == CUPTI_API_ENTER, launch = is_launch(id);
  // The gates are left even if the collector has stopped meanwhile.
  if (launch && !entering) {
    const bool was_watched = LaunchWatcher::leave(call);
    Services::tracing_gate().leave();
    if (was_watched) return;
  }
  const uint16_t kinds = id < call_kinds.size() ? call_kinds[id].load() : 0;
  if (!entering && (kinds & kTouchesMemory)) Services::memory_gate().leave();
  const std::shared_ptr<Collector> collector = running_collector();
  with_attachment(collector, [&](Attachment& self) {
    if (launch && entering) return self.enter_launch(id, call, collector);
    if (!self.subscriber_) return;
    if (launch) return is_graph_launch(id) ? void() : self.witness(call);
    entering ? self.enter_call(kinds, id, call) : self.leave_call(kinds, id, call);
  });
  if (entering && (kinds & kTouchesMemory)) Services::memory_gate().enter();
}

void Attachment::enter_launch(CUpti_CallbackId id, const CUpti_CallbackData& call,
                              const std::shared_ptr<Collector>& keep_alive) {
  if (!watching_ && !is_graph_launch(id)) return;
  if (subscriber_ && services_.settings.standby) tracer_.end_if_overrunning();
  // CUPTI may be waiting for a kernel that waits for this launch.
  Services::tracing_gate().enter(kLongestWaitForWaking);
  tracer_.note_launch(call.correlationId, is_graph_launch(id));
  if (!subscriber_ || !watching_) return;
  if (services_.joined_late) contexts_.add(call.context);
  watcher_.enter(id, call, keep_alive);
}

void Attachment::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  switch (id) {
    case CUPTI_CBID_RESOURCE_CONTEXT_CREATED: return contexts_.add(resource.context);
    case CUPTI_CBID_RESOURCE_MODULE_LOADED:
    case CUPTI_CBID_RESOURCE_MODULE_PROFILED:
      return save_cubin(*static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor),
                        id == CUPTI_CBID_RESOURCE_MODULE_LOADED);
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED:
      return note_graph_node(*static_cast<const CUpti_GraphData*>(resource.resourceDescriptor),
                             id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
    case CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING: return watcher_.signatures.forget_functions();
    case CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
      watcher_.signatures.forget_functions();
      watcher_.close_runner(resource.context);
      contexts_.remove(resource.context);
  }
}

void Attachment::save_cubin(const CUpti_ModuleResourceData& module, bool just_loaded) {
  CUpti_GetCubinCrcParams crc{CUpti_GetCubinCrcParamsSize, module.cubinSize, module.pCubin, 0};
  if (services_.cupti.cubin_crc(&crc) == CUPTI_SUCCESS &&
      (just_loaded || !services_.cubins.has(crc.cubinCrc)))
    services_.cubins.add(crc.cubinCrc, {module.pCubin, module.cubinSize});
  if (just_loaded) code_watch_.note_loaded(module.cubinSize);
}

// Instantiating a graph clones its nodes, and the trace names the clones.
void Attachment::note_graph_node(const CUpti_GraphData& graph, bool cloned) {
  uint64_t node = 0, original = 0;
  if (services_.cupti.graph_node_id(graph.node, &node) != CUPTI_SUCCESS) return;
  if (!cloned) return watcher_.note_captured_node(node);
  if (services_.cupti.graph_node_id(graph.originalNode, &original) == CUPTI_SUCCESS)
    services_.spool.write(GraphNodeRecord{node, original, 0, 0});
}

void Attachment::enter_call(uint16_t kinds, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (kinds & kMayBlockHost) {
    host_.recorder.on_call(call.functionName, call.correlationId);
    *call.correlationData = now_ns();
  }
  if (kinds & kLoadsCode) code_watch_.before_load();
  if (kinds & kSharesMemory) services_.shares_memory = true;
  if (kinds & kPartitionsGpu) services_.has_green_contexts = true;
  if (kinds & kHoldsStream) {
    // Not while a launch runs alone, which would then wait for it.
    const std::shared_lock gate(services_.launch_gate);
    ++services_.calls_holding_streams;
    ++services_.streams_held;
  }
  if (kinds & kBeginsCapture) {
    watcher_.capture_begins();
    const std::unique_lock awake(waking_, kLongestWaitForWaking);
    if (services_.orders.host_steps) host_.recorder.begin_capture();
  }
  if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy)
    watcher_.forget_graph(static_cast<const cuGraphExecDestroy_params*>(call.functionParams)->hGraphExec);
}

void Attachment::leave_call(uint16_t kinds, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const CUresult result = *static_cast<CUresult*>(call.functionReturnValue);
  Spool& spool = services_.spool;
  // With --api-trace the trace has every call. A call that began before the collector has no start.
  if ((kinds & kMayBlockHost) && *call.correlationData && !services_.settings.api_trace &&
      tracer_.is_recording()) {
    spool.write(CallRecord{*call.correlationData, now_ns(), spool.text_id(call.functionName),
                           this_thread_id(), call.correlationId, 0});
  }
  if ((kinds & kHoldsStream) && services_.calls_holding_streams > 0) --services_.calls_holding_streams;
  // A capture that went wrong ends too, with one of these errors.
  const bool ends = result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                    result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  if (((kinds & kEndsCapture) && ends) || ((kinds & kBeginsCapture) && result != CUDA_SUCCESS)) {
    watcher_.capture_ended();
    if (services_.orders.host_steps) host_.recorder.end_capture();
  }
  if (id == CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction && result == CUDA_SUCCESS) {
    const auto& asked = *static_cast<const cuModuleGetFunction_params*>(call.functionParams);
    watcher_.signatures.note_looked_up(*asked.hfunc, asked.name);
  }
  if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart || id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop) {
    const bool starts = id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart;
    const auto held = hold_launches();
    watcher_.filter.set_started(starts);
    tracer_.set_recording_from(call.correlationId, starts);
  }
}

}  // namespace lanescope
