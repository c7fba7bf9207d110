#include "cuda/attachment.h"

#include <array>
#include <cstring>
#include <future>
#include <utility>

#include "cuda/detach.h"
#include "cuda/own_work.h"
#include "python/call_sites.h"

namespace lanescope {
namespace {

// A program may exit with a kernel that never ends still running.
constexpr std::chrono::seconds kLongestWaitForGpu(20);

bool is_launch(CUpti_CallbackId id) {
  const auto& ids = launch_callback_ids();
  return std::find(ids.begin(), ids.end(), id) != ids.end();
}

bool was_attached = false;  // by an earlier collector

// Outlives every collector, as the calls that it marks may.
std::array<std::atomic<OtherWriters::Call>, CUPTI_DRIVER_TRACE_CBID_SIZE> memory_calls;

const std::vector<CUpti_CallbackId>& witnessed_calls() {
  static const auto& ids = *new std::vector<CUpti_CallbackId>{
      CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
      CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz};
  return ids;
}

// A process that cannot reach lanescope, as on another host, is still traced.
Wishes ask_for_wishes(const Settings& settings, Channel& channel) {
  try {
    return settings.socket.empty() ? Wishes{} : WireReader(channel.ask(Question::Wishes, {})).get<Wishes>();
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

Attachment::Attachment(const Settings& settings, Spool& spool, Channel& channel, Ranges& ranges)
    : services_{settings, spool, channel, ask_for_wishes(settings, channel), tracer_},
      tracer_(services_),
      watcher_(services_, tracer_, ranges) {}

void Attachment::start(bool initialised) {
  const Settings& settings = services_.settings;
  services_.joined_late = initialised;
  // CUPTI stays attached between blocks, where it sees first launches that nothing introduces.
  if (std::exchange(was_attached, true) && services_.wishes.sample_pcs &&
      services_.quirks.introduces_functions)
    detach_cupti(services_.cupti, services_.driver);
  CUpti_SubscriberHandle subscriber = nullptr;
  services_.cupti.subscribe.require(&subscriber, on_callback, nullptr);
  subscriber_ = subscriber;
  tracer_.claim_records();
  enable(CUPTI_CB_DOMAIN_RESOURCE,
         {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
          CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING});
  enable(
      CUPTI_CB_DOMAIN_DRIVER_API,
      {CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_ptsz,
       CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz,
       CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph,
       CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz, CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
       CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz});
  if (settings.profiler_api) {
    enable(CUPTI_CB_DOMAIN_DRIVER_API,
           {CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop});
  }
  if (settings.counts()) enable_memory_callbacks();
  if (initialised) services_.other_writers.look_for_loaders();
  if (services_.wishes.sample_pcs) enable_sampling_callbacks();
  if (services_.wishes.operators) watch_operators(true);
  if (settings.counts() || settings.filters() || services_.wishes.operators) watch_launches();
  tracer_.set_recording(!settings.profiler_api);

  // Contexts may exist already, and show only in their launches.
  if (initialised) watch_launches();
  CUcontext current = nullptr;
  if (initialised && services_.driver.get_current(&current) == CUDA_SUCCESS && current) add_context(current);
}

void Attachment::enable_sampling_callbacks() {
  enable(CUPTI_CB_DOMAIN_RESOURCE, {CUPTI_CBID_RESOURCE_MODULE_LOADED});
  // This one shows modules that were loaded earlier, but adds 9 us to every launch.
  if (services_.joined_late) enable(CUPTI_CB_DOMAIN_RESOURCE, {CUPTI_CBID_RESOURCE_MODULE_PROFILED});
  enable(CUPTI_CB_DOMAIN_DRIVER_API, {CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy});
}

void Attachment::enable_memory_callbacks() {
  Services::memory_gate().forget_callers();
  for (CUpti_CallbackId id = 1; id < memory_calls.size(); ++id) {
    const char* name = nullptr;
    if (services_.cupti.callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS) continue;
    memory_calls[id] = OtherWriters::kind_of(name ? name : "");
    if (memory_calls[id] != OtherWriters::Call::Unrelated) enable(CUPTI_CB_DOMAIN_DRIVER_API, {id});
  }
}

void Attachment::stop() noexcept {
  try {
    const CUpti_SubscriberHandle subscriber = subscriber_.exchange(nullptr);
    if (!subscriber) return;
    watcher_.finish_launches();
    services_.cupti.unsubscribe(subscriber);
    if (services_.wishes.operators) watch_operators(false);
    // The calls that follow are the collector's own.
    tracer_.stop_tracing_calls();
    if (wait_for_gpu()) {
      for (CUcontext context : watcher_.counted_contexts()) {
        in_context(services_.driver, context, [&] { watcher_.close_counters(context); });
      }
    } else {
      watcher_.abandon_counters();
    }
    {
      std::lock_guard lock(contexts_mutex_);
      live_.clear();
    }
    tracer_.finish();
  } catch (const std::exception& error) {
    report(error);
  }
}

void Attachment::watch_launches() {
  std::lock_guard lock(watching_mutex_);
  watching_ = true;
  enable(CUPTI_CB_DOMAIN_DRIVER_API, launch_callback_ids());
}

void Attachment::tick() {
  watcher_.release_idle_counters();
  std::lock_guard lock(watching_mutex_);
  if (!watching_) enable(CUPTI_CB_DOMAIN_DRIVER_API, witnessed_calls());
}

// Another tool can take the trace's records without a sign, so a plain trace notes one launch in each tick.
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
  // An older CUPTI refuses the ids that it does not know, and a program on it cannot make those calls.
  if (CUpti_SubscriberHandle subscriber = subscriber_) {
    for (CUpti_CallbackId id : ids) services_.cupti.enable_callback(enabled, subscriber, domain, id);
  }
}

void Attachment::on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const auto* call =
      domain == CUPTI_CB_DOMAIN_DRIVER_API ? static_cast<const CUpti_CallbackData*>(data) : nullptr;
  if (call && OwnWork::on_this_thread()) return;
  const bool entering = call && call->callbackSite == CUPTI_API_ENTER;
  if (call && id < memory_calls.size() && memory_calls[id] != OtherWriters::Call::Unrelated) {
    if (entering && memory_calls[id] != OtherWriters::Call::TouchesMemory) {
      with_attachment(running_collector(),
                      [&](Attachment& self) { self.services_.other_writers.note(memory_calls[id]); });
    }
    return entering ? Services::memory_gate().enter() : Services::memory_gate().leave();
  }
  const bool launch = call && is_launch(id);
  if (launch && !entering && LaunchWatcher::leave(*call)) return;
  const std::shared_ptr<Collector> collector = running_collector();
  with_attachment(collector, [&](Attachment& self) {
    if (launch && entering && self.services_.joined_late) self.add_context(call->context);
    if (launch && !entering) self.witness(*call);
    else if (launch && self.watching_) self.watcher_.enter(id, *call, collector);
    else if (launch) return;
    else if (call) self.on_other_call(id, *call);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
      self.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
  });
}

void Attachment::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) return add_context(resource.context);
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED || id == CUPTI_CBID_RESOURCE_MODULE_PROFILED) {
    return save_cubin(*static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor));
  }
  watcher_.signatures.forget_functions();
  if (id != CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) return;
  watcher_.close_counters(resource.context);
  std::lock_guard lock(contexts_mutex_);
  contexts_.erase(resource.context);
  for (auto live = live_.begin(); live != live_.end();) {
    live = live->second.first == resource.context ? live_.erase(live) : std::next(live);
  }
}

void Attachment::save_cubin(const CUpti_ModuleResourceData& module) {
  CUpti_GetCubinCrcParams crc{CUpti_GetCubinCrcParamsSize, module.cubinSize, module.pCubin, 0};
  if (services_.cupti.cubin_crc(&crc) == CUPTI_SUCCESS)
    services_.cubins.add(crc.cubinCrc, {module.pCubin, module.cubinSize});
}

void Attachment::on_other_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  const CUresult result = entering ? CUDA_SUCCESS : *static_cast<CUresult*>(call.functionReturnValue);
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuProfilerStart:
    case CUPTI_DRIVER_TRACE_CBID_cuProfilerStop:
      if (entering) return;
      watcher_.filter.set_started(id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
      return tracer_.set_recording(id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy:
      if (entering)
        watcher_.forget_graph(call.context,
                              static_cast<const cuGraphExecDestroy_params*>(call.functionParams)->hGraphExec);
      return;
    case CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz:
      // A capture that went wrong ends too, with one of these errors.
      if (!entering && (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                        result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED)) {
        watcher_.capture_ended();
      }
      return;
    default:
      if (entering) watcher_.capture_begins();
      else if (result != CUDA_SUCCESS) watcher_.capture_ended();
  }
}

void Attachment::add_context(CUcontext context) {
  std::call_once(described_, [&] { describe_devices(); });
  std::unique_lock lock(contexts_mutex_);
  const bool is_new = context && contexts_.insert(context).second;
  lock.unlock();
  uint32_t device = 0;
  if (!is_new || services_.cupti.device_id(context, &device) != CUPTI_SUCCESS) return;
  services_.other_writers.note_device(device);
  if (services_.wishes.live) start_live_sampling(context, device);
}

void Attachment::start_live_sampling(CUcontext context, uint32_t device) {
  try {
    const std::vector<int>& gpus = services_.settings.gpus;
    if (!gpus.empty() && !std::count(gpus.begin(), gpus.end(), int(device))) return;
    if (!services_.cupti.can_count())
      throw std::runtime_error("The program uses " + services_.cupti.path() +
                               ", and sampling needs CUPTI 13.");
    std::unique_lock lock(contexts_mutex_);
    if (!live_.try_emplace(device, context, nullptr).second) return;
    lock.unlock();
    auto sampler = std::make_unique<LiveSampler>(services_, device);
    lock.lock();
    live_[device].second = std::move(sampler);
  } catch (const std::exception& error) {
    services_.spool.report(Problem::NoActivity, status_of(error), error.what());
  }
}

void Attachment::describe_devices() {
  const Driver& driver = services_.driver;
  int count = 0;
  driver.device_count.require(&count);
  for (int device = 0; device < count; ++device) {
    char name[256] = {};
    CUuuid uuid{};
    size_t memory = 0;
    driver.device_name.require(name, sizeof name - 1, device);
    driver.device_uuid.require(&uuid, device);
    driver.device_memory.require(&memory, device);
    WireWriter attributes;
    for (int attribute = 1, value = 0; attribute < CU_DEVICE_ATTRIBUTE_MAX; ++attribute) {
      if (driver.device_attribute(&value, CUdevice_attribute(attribute), device) != CUDA_SUCCESS) continue;
      attributes.put<int32_t>(attribute).put<int32_t>(value);
    }
    WireWriter record;
    record.put<uint32_t>(device).put<uint64_t>(memory).put_bytes(name).put_bytes(
        {uuid.bytes, sizeof uuid.bytes});
    services_.spool.write(RecordKind::Device, record.put_bytes(attributes.bytes()));
  }
}

// Kernels get their times only when they finish, and many programs exit without waiting for them.
bool Attachment::wait_for_gpu() {
  std::unique_lock lock(contexts_mutex_);
  std::packaged_task<CUresult()> synchronise([contexts = contexts_, driver = services_.driver] {
    CUresult fault = CUDA_SUCCESS;
    for (CUcontext context : contexts) {
      in_context(driver, context, [&] {
        if (const CUresult status = driver.synchronize(); is_kernel_fault(status)) fault = status;
      });
    }
    return fault;
  });
  lock.unlock();
  std::future<CUresult> done = synchronise.get_future();
  std::thread waiter(std::move(synchronise));
  const bool finished = done.wait_for(kLongestWaitForGpu) == std::future_status::ready;
  finished ? waiter.join() : waiter.detach();
  if (const CUresult fault = finished ? done.get() : CUDA_SUCCESS)
    services_.spool.report(Problem::GpuFault, fault, "");
  return finished;
}

}  // namespace lanescope
