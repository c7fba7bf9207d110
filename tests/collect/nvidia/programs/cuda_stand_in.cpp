// Stands in for the driver and for CUPTI, as far as passive counting needs them. Its GPU runs one kernel at a
// time, for as long as the kernel's name says, and reads kBytesPerNs from DRAM meanwhile.
#include <cuda.h>
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr double kBytesPerNs = 1000, kCyclesPerNs = 1.5, kInstructionsPerNs = 100;
constexpr size_t kRememberedKernels = 10000;
constexpr uint64_t kSeveralLaunchesNs = 10e6;
constexpr CUptiResult kDone = CUPTI_SUCCESS;
const auto kContext = reinterpret_cast<CUcontext>(1);

struct Kernel {
  const char* name;
  uint64_t ns, node;
};

struct State {
  std::mutex mutex, flushing;
  CUpti_CallbackFunc callback = nullptr;
  std::set<std::pair<int, uint32_t>> enabled;
  std::set<CUpti_ActivityKind> traced;
  CUpti_BuffersCallbackRequestFunc lend = nullptr;
  CUpti_BuffersCallbackCompleteFunc take = nullptr;
  std::deque<CUpti_ActivityKernel10> records;
  std::map<uint64_t, uint64_t> busy;  // each kernel's start, by its end
  std::vector<Kernel> graph;
  uint64_t first_traced_at = 0, stale_call = 0;
  uint64_t idle_at = 0, event_at = 0, interval = 0, sampled_from = 0, sampled_to = 0, room = 0;
  std::atomic<uint32_t> correlation = 0, silenced = 0, samplers = 0, waits = 0, graph_launches = 0, full_queue_ms = 0;
  std::atomic<bool> starting = false, leaks = false;
};
State& state = *new State;
thread_local bool capturing = false;

uint64_t now() { return std::chrono::system_clock::now().time_since_epoch().count(); }

template <typename Action>
CUptiResult locked(Action action) {
  std::lock_guard lock(state.mutex);
  action();
  return kDone;
}

void tell(CUpti_CallbackDomain domain, uint32_t id, const void* data) {
  CUpti_CallbackFunc callback = nullptr;
  locked([&] { callback = state.enabled.count({domain, id}) ? state.callback : nullptr; });
  if (callback) callback(nullptr, domain, id, data);
}

void tell_resource(uint32_t id, void* descriptor) {
  const CUpti_ResourceData resource{kContext, {}, descriptor};
  tell(CUPTI_CB_DOMAIN_RESOURCE, id, &resource);
}

void tell_node(uint32_t id, uint64_t node, uint64_t original) {
  CUpti_GraphData graph{};
  graph.node = reinterpret_cast<CUgraphNode>(node);
  graph.originalNode = reinterpret_cast<CUgraphNode>(original);
  tell_resource(id, &graph);
}

const std::map<uint32_t, const char*> kCalls = {
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, "cuLaunchKernel"},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, "cuGraphLaunch"},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, "cuStreamSynchronize"},
    {CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, "cuProfilerStart"},
    {CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, "cuProfilerStop"},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, "cuStreamBeginCapture_v2"},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, "cuStreamEndCapture"}};

// Whether its end is told is decided only then, as it may be in CUPTI.
template <typename Action>
void call(uint32_t id, const void* parameters, const char* symbol, Action action) {
  CUresult result = CUDA_SUCCESS;
  uint64_t scratch = 0;
  CUpti_CallbackData data{CUPTI_API_ENTER, kCalls.at(id), parameters, &result,  symbol,
                          kContext,        1,             &scratch,   ++state.correlation};
  tell(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  action(data.correlationId);
  data.callbackSite = CUPTI_API_EXIT;
  tell(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

void queue(const Kernel& kernel, uint32_t correlation) {
  std::lock_guard lock(state.mutex);
  CUpti_ActivityKernel10 record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.start = std::max(now(), state.idle_at) + 1000;
  record.completed = record.end = state.idle_at = record.start + kernel.ns;
  record.name = kernel.name, record.graphNodeId = kernel.node, record.correlationId = correlation;
  record.gridX = 1056, record.blockX = 256, record.registersPerThread = 32, record.streamId = 7;
  record.gridY = record.gridZ = record.blockY = record.blockZ = 1;
  state.busy[record.end] = record.start;
  if (state.busy.size() > kRememberedKernels) state.busy.erase(state.busy.begin());
  if (state.traced.count(record.kind)) {
    if (kernel.node && !state.first_traced_at) state.first_traced_at = record.start;
    if (kernel.node && state.stale_call == UINT64_MAX) state.stale_call = correlation;
    if (state.stale_call == correlation) record.start = state.first_traced_at;
    return state.records.push_back(record);
  }
  // A graph that is not traced goes on writing to where its last traced launch did.
  const auto last = std::find_if(state.records.rbegin(), state.records.rend(),
                                 [&](const auto& each) { return each.graphNodeId == kernel.node; });
  if (kernel.node && last != state.records.rend()) last->end = record.end;
}

void wait_for_gpu(uint64_t but_for_ns = 0) {
  uint64_t idle_at = 0;
  locked([&] { idle_at = state.idle_at; });
  std::this_thread::sleep_for(std::chrono::nanoseconds(int64_t(idle_at - but_for_ns - now())));
}

double counted(const std::string& metric, uint64_t from) {
  const uint64_t to = from + state.interval;
  double busy_ns = 0;
  for (auto each = state.busy.upper_bound(from); each != state.busy.end() && each->second < to; ++each)
    busy_ns += std::min(each->first, to) - std::max(each->second, from);
  const auto has = [&](const char* word) { return metric.find(word) != metric.npos; };
  if (has("pct_of_peak")) return 50 * busy_ns / state.interval;
  if (has("cycles_elapsed")) return kCyclesPerNs * state.interval;
  if (has("cycles_active")) return kCyclesPerNs * busy_ns;
  return busy_ns * (has("bytes_read") ? kBytesPerNs : has("inst_") ? kInstructionsPerNs : 0);
}

}  // namespace

// What the program calls.
extern "C" {

void start(const char* cubin, size_t size) {
  void* collector = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
  reinterpret_cast<int (*)()>(dlsym(collector, "InitializeInjection"))();
  tell_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, nullptr);
  CUpti_ModuleResourceData module{1, size, cubin};
  tell_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED, &module);
}

// The name must stay where it is.
void launch(const char* name, int microseconds) {
  cuLaunchKernel_params shape{};
  shape.f = reinterpret_cast<CUfunction>(const_cast<char*>(name));
  shape.gridDimX = 1056, shape.blockDimX = 256;
  shape.gridDimY = shape.gridDimZ = shape.blockDimY = shape.blockDimZ = 1;
  call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &shape, name, [&](uint32_t correlation) {
    if (!capturing) return queue({name, 1000ul * microseconds, 0}, correlation);
    tell_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, correlation, 0);
    state.graph.push_back({name, 1000ul * microseconds, correlation});
  });
}

void begin_graph() {
  state.graph.clear();
  call(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, nullptr, nullptr, [](auto) { capturing = true; });
}

void end_graph() {
  call(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, nullptr, nullptr, [](auto) { capturing = false; });
  for (Kernel& kernel : state.graph) {
    tell_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, kernel.node << 32, kernel.node);
    kernel.node <<= 32;
  }
}

void launch_graph() {
  const cuGraphLaunch_params graph{reinterpret_cast<CUgraphExec>(1), nullptr};
  call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &graph, nullptr, [](uint32_t correlation) {
    ++state.graph_launches;
    for (const Kernel& kernel : state.graph) queue(kernel, correlation);
    std::this_thread::sleep_for(std::chrono::milliseconds(state.full_queue_ms));
    --state.graph_launches;
  });
}

void launch_graphs_without_end() {
  for (;;) launch_graph();
}

void block_graph_launches(int milliseconds) { state.full_queue_ms = milliseconds; }

void synchronise() {
  call(CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, nullptr, nullptr, [](auto) { wait_for_gpu(); });
}

void stay_ahead(int milliseconds) { wait_for_gpu(milliseconds * 1'000'000ul); }

void set_profiling(int on) {
  const uint32_t id = on ? CUPTI_DRIVER_TRACE_CBID_cuProfilerStart : CUPTI_DRIVER_TRACE_CBID_cuProfilerStop;
  call(id, nullptr, nullptr, [](auto) {});
}

int profiler_is_starting() { return state.starting; }
int callbacks_turned_off() { return state.silenced; }
int waits_without_limit() { return state.waits; }
int leaks() { return state.leaks; }
int samplers() { return state.samplers; }
int traced_kinds() { return std::lock_guard(state.mutex), state.traced.size(); }
}

CUresult cuCtxGetCurrent(CUcontext* context) { return *context = kContext, CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext*) { return CUDA_SUCCESS; }
CUresult cuCtxSynchronize() { return ++state.waits, wait_for_gpu(), CUDA_SUCCESS; }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }
CUresult cuFuncLoad(CUfunction) { return CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent*, unsigned) { return CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return *count = 1, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char* name, int, CUdevice) { return strcpy(name, "Stand-in"), CUDA_SUCCESS; }
CUresult cuDeviceGetUuid(CUuuid*, CUdevice) { return CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return *bytes = 80ul << 30, CUDA_SUCCESS; }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  static const auto& hopper = *new std::map<int, int>{{10, 32},   {13, 1500000}, {16, 132}, {36, 2619000},
                                                      {37, 5120}, {39, 2048},    {75, 9},   {76, 0}};
  const char* chip = getenv("STAND_IN_CHIP");
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR && chip && !strcmp(chip, "GV100")) return *value = 7, CUDA_SUCCESS;
  return hopper.count(which) ? *value = hopper.at(which), CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction) {
  return *value = which == CU_FUNC_ATTRIBUTE_NUM_REGS ? 32 : 0, CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  return *status = CUstreamCaptureStatus(capturing), CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext, CUevent) {
  return locked([] { state.event_at = state.idle_at; }), CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent) {
  std::lock_guard lock(state.mutex);
  return now() < state.event_at ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  const char* release = getenv("STAND_IN_RELEASE");
  return *version = release ? atoi(release) : CUPTI_API_VERSION, kDone;
}
CUptiResult cuptiGetDeviceId(CUcontext, uint32_t* device) { return *device = 0, kDone; }
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) { return *id = uint64_t(node), kDone; }
CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams* cubin) { return cubin->cubinCrc = 42, kDone; }

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void*) {
  if (getenv("STAND_IN_TAKEN")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  *handle = reinterpret_cast<CUpti_SubscriberHandle>(1);
  return locked([&] { state.callback = callback; });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  return locked([] { state.enabled.clear(); });
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                uint32_t id) {
  state.silenced += !on;
  return locked([&] { on ? void(state.enabled.emplace(domain, id)) : void(state.enabled.erase({domain, id})); });
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain, uint32_t id, const char** name) {
  return kCalls.count(id) ? *name = kCalls.at(id), kDone : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc lend,
                                           CUpti_BuffersCallbackCompleteFunc take) {
  return locked([&] { state.lend = lend, state.take = take; });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return locked([&] {
    // A launch of a graph that is read while it is queued can have a start from the last recording.
    if (state.traced.empty() && state.first_traced_at && state.idle_at > now() + kSeveralLaunchesNs)
      state.stale_call = UINT64_MAX;
    state.traced.insert(kind);
  });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  // CUPTI 12 would deadlock.
  if (uint32_t release; cuptiGetVersion(&release), release < 130000 && state.graph_launches) abort();
  return locked([&] { state.traced.erase(kind); });
}

// A forced flush gives unfinished kernels too, without their times.
CUptiResult cuptiActivityFlushAll(uint32_t forced) {
  std::lock_guard flushing(state.flushing);
  for (;;) {
    CUpti_ActivityKernel10 record{};
    locked([&] {
      if (state.records.empty() || (!forced && state.records.front().completed > now())) return;
      record = state.records.front();
      state.records.pop_front();
    });
    if (!record.name) return kDone;
    record.end = std::min(record.end, now());
    if (record.completed > now()) record.start = record.end = 0;
    if (!record.end && record.graphNodeId) state.leaks = true;
    uint8_t* buffer = nullptr;
    size_t size = 0, most = 0;
    state.lend(&buffer, &size, &most);
    memcpy(buffer, &record, sizeof record);
    state.take(kContext, 0, buffer, size, sizeof record);
  }
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t, CUpti_Activity** record) {
  return *record ? CUPTI_ERROR_MAX_LIMIT_REACHED : (*record = reinterpret_cast<CUpti_Activity*>(buffer), kDone);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  return *dropped = 0, kDone;
}

#define SUCCEEDS(function, Parameters) \
  CUptiResult function(Parameters*) { return kDone; }
SUCCEEDS(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params)
SUCCEEDS(cuptiProfilerHostGetMetricProperties, CUpti_Profiler_Host_GetMetricProperties_Params)
SUCCEEDS(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params)
SUCCEEDS(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params)
SUCCEEDS(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params)
SUCCEEDS(cuptiPmSamplingCounterDataImageInitialize, CUpti_PmSampling_CounterDataImage_Initialize_Params)
SUCCEEDS(cuptiPmSamplingDecodeData, CUpti_PmSampling_DecodeData_Params)

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params*) {
  // Like the real one, it takes a while, and uses state that an exit handler destroys.
  if (getenv("STAND_IN_SLOW_START")) {
    static std::atomic<bool> destroyed;
    atexit([] { destroyed = true; });
    state.starting = true;
    std::this_thread::sleep_for(std::chrono::seconds(1));
    if (destroyed) abort();
  }
  return getenv("STAND_IN_NO_COUNTERS") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : kDone;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* chip) {
  const char* name = getenv("STAND_IN_CHIP");
  return chip->pChipName = name ? name : "GH100", kDone;
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params* sampler) {
  sampler->pPmSamplingObject = reinterpret_cast<CUpti_PmSampling_Object*>(1);
  return ++state.samplers, kDone;
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params*) { return --state.samplers, kDone; }

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params* config) {
  return state.interval = config->samplingInterval, kDone;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params*) { return state.sampled_from = now(), kDone; }
CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params*) { return state.sampled_to = now(), kDone; }

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params* image) {
  return image->counterDataSize = state.room = image->maxSamples, kDone;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* image) {
  image->numTotalSamples = state.room;
  return image->numCompletedSamples = (state.sampled_to - state.sampled_from) / state.interval, kDone;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params* one) {
  one->startTimestamp = state.sampled_from + one->sampleIndex * state.interval;
  return one->endTimestamp = one->startTimestamp + state.interval, kDone;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* one) {
  const uint64_t from = state.sampled_from + one->rangeIndex * state.interval;
  return locked([&] {
    for (size_t i = 0; i < one->numMetrics; ++i) one->pMetricValues[i] = counted(one->ppMetricNames[i], from);
  });
}
