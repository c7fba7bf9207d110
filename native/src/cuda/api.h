// The driver and CUPTI, loaded at run time.
#pragma once

#include <cuda.h>
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

#include <stdexcept>
#include <string>

namespace lanescope {

class CuptiError : public std::runtime_error {
 public:
  CuptiError(CUptiResult result, const std::string& text) : std::runtime_error(text), status(result) {}
  const CUptiResult status;
};

// CUPTI's code for the error, or 0 if it is not CUPTI's.
uint32_t status_of(const std::exception& error);

// One that a kernel caused, after which every call fails.
inline bool is_kernel_fault(CUresult status) {
  return status == CUDA_ERROR_ILLEGAL_ADDRESS || status == CUDA_ERROR_LAUNCH_TIMEOUT ||
         status == CUDA_ERROR_ASSERT ||
         (status >= CUDA_ERROR_HARDWARE_STACK_ERROR && status <= CUDA_ERROR_LAUNCH_FAILED);
}

class Library {
 public:
  explicit Library(void* handle) : handle_(handle) {}
  void* symbol(const char* name) const;

 private:
  void* handle_;
};

// Looked up on construction, and throws only when called, so that an old library still does what it can.
template <typename Signature>
class Function;

template <typename Result, typename... Arguments>
class Function<Result(Arguments...)> {
 public:
  Function(const Library& library, const char* name)
      : function_(reinterpret_cast<Result (*)(Arguments...)>(library.symbol(name))), name_(name) {}

  bool exists() const { return function_; }

  Result operator()(Arguments... arguments) const {
    if (!function_) throw std::runtime_error(std::string(name_) + " is missing from this version of CUDA");
    return function_(arguments...);
  }

  // Throws unless it succeeds.
  void require(Arguments... arguments) const { check((*this)(arguments...)); }

  void check(Result status) const {
    if (status == 0) return;
    const std::string text = std::string(name_) + " failed with error " + std::to_string(status);
    if constexpr (std::is_same_v<Result, CUptiResult>) throw CuptiError(status, text);
    throw std::runtime_error(text);
  }

 private:
  Result (*function_)(Arguments...);
  const char* name_;
};

class Driver : Library {
 public:
  Driver();

  Function<decltype(cuCtxGetCurrent)> get_current{*this, "cuCtxGetCurrent"};
  Function<decltype(cuCtxPushCurrent_v2)> push_current{*this, "cuCtxPushCurrent_v2"};
  Function<decltype(cuCtxPopCurrent_v2)> pop_current{*this, "cuCtxPopCurrent_v2"};
  Function<CUresult()> synchronize{*this, "cuCtxSynchronize"};
  Function<decltype(cuMemGetInfo_v2)> memory_info{*this, "cuMemGetInfo_v2"};
  Function<decltype(cuStreamIsCapturing)> is_capturing{*this, "cuStreamIsCapturing"};
  Function<decltype(cuFuncGetAttribute)> function_attribute{*this, "cuFuncGetAttribute"};
  Function<decltype(cuKernelGetAttribute)> kernel_attribute{*this, "cuKernelGetAttribute"};
  Function<decltype(cuDeviceGetCount)> device_count{*this, "cuDeviceGetCount"};
  Function<decltype(cuDeviceGetName)> device_name{*this, "cuDeviceGetName"};
  Function<decltype(cuDeviceGetUuid_v2)> device_uuid{*this, "cuDeviceGetUuid_v2"};
  Function<decltype(cuDeviceTotalMem_v2)> device_memory{*this, "cuDeviceTotalMem_v2"};
  Function<decltype(cuDeviceGetAttribute)> device_attribute{*this, "cuDeviceGetAttribute"};
  Function<decltype(cuModuleGetLoadingMode)> loading_mode{*this, "cuModuleGetLoadingMode"};
  Function<decltype(cuFuncLoad)> load_function{*this, "cuFuncLoad"};
  Function<decltype(cuKernelGetFunction)> function_of_kernel{*this, "cuKernelGetFunction"};
  Function<decltype(cuLaunchKernelEx)> launch{*this, "cuLaunchKernelEx"};
  Function<decltype(cuLaunchCooperativeKernel)> launch_cooperative{*this, "cuLaunchCooperativeKernel"};
  Function<decltype(cuEventCreate)> create_event{*this, "cuEventCreate"};
  Function<decltype(cuCtxRecordEvent)> record_context{*this, "cuCtxRecordEvent"};
  Function<decltype(cuEventQuery)> query_event{*this, "cuEventQuery"};
  Function<decltype(cuFuncGetParamInfo)> function_parameter{*this, "cuFuncGetParamInfo"};
  Function<decltype(cuMemGetAddressRange_v2)> address_range{*this, "cuMemGetAddressRange_v2"};
  Function<decltype(cuPointerGetAttributes)> pointer_attributes{*this, "cuPointerGetAttributes"};
  Function<decltype(cuMemAlloc_v2)> allocate{*this, "cuMemAlloc_v2"};
  Function<decltype(cuMemFree_v2)> free{*this, "cuMemFree_v2"};
  Function<decltype(cuMemcpyDtoH_v2)> copy_to_host{*this, "cuMemcpyDtoH_v2"};
  Function<decltype(cuMemcpyDtoD_v2)> copy_on_device{*this, "cuMemcpyDtoD_v2"};
  Function<decltype(cuGraphCreate)> create_graph{*this, "cuGraphCreate"};
  Function<decltype(cuGraphDestroy)> destroy_graph{*this, "cuGraphDestroy"};
  Function<decltype(cuGetErrorName)> error_name{*this, "cuGetErrorName"};
  Function<decltype(cuThreadExchangeStreamCaptureMode)> exchange_capture_mode{
      *this, "cuThreadExchangeStreamCaptureMode"};
};

class Cupti : Library {
 public:
  // The first copy to attach locks all others out, even after its tool has stopped. So one that the program
  // has loaded comes first, unless it cannot sample and the collector is there `for_good`.
  Cupti(const std::string& own_path, bool for_good);

  std::string path() const;
  uint32_t release() const;                      // 0 if CUPTI will not say
  std::string chip_name(uint32_t device) const;  // empty if CUPTI will not say
  void* beside(const std::string& name) const;   // loads a library of the same release
  void load_own_helper() const;
  void prepare_profiler() const;  // throws if this release cannot count

  Function<decltype(cuptiSubscribe)> subscribe{*this, "cuptiSubscribe"};
  Function<decltype(cuptiUnsubscribe)> unsubscribe{*this, "cuptiUnsubscribe"};
  Function<decltype(cuptiFinalize)> finalize{*this, "cuptiFinalize"};
  Function<decltype(cuptiEnableCallback)> enable_callback{*this, "cuptiEnableCallback"};
  Function<decltype(cuptiGetCallbackName)> callback_name{*this, "cuptiGetCallbackName"};
  Function<decltype(cuptiGetDeviceId)> device_id{*this, "cuptiGetDeviceId"};
  Function<decltype(cuptiGetStreamIdEx)> stream_id{*this, "cuptiGetStreamIdEx"};
  Function<decltype(cuptiGetGraphId)> graph_id{*this, "cuptiGetGraphId"};
  Function<decltype(cuptiGetGraphNodeId)> graph_node_id{*this, "cuptiGetGraphNodeId"};
  Function<decltype(cuptiSetThreadIdType)> set_thread_id_type{*this, "cuptiSetThreadIdType"};

  Function<decltype(cuptiActivityRegisterCallbacks)> register_buffers{*this,
                                                                      "cuptiActivityRegisterCallbacks"};
  Function<decltype(cuptiActivityEnable)> enable_activity{*this, "cuptiActivityEnable"};
  Function<decltype(cuptiActivityDisable)> disable_activity{*this, "cuptiActivityDisable"};
  Function<decltype(cuptiActivityFlushAll)> flush_activity{*this, "cuptiActivityFlushAll"};
  Function<decltype(cuptiActivityGetNextRecord)> next_record{*this, "cuptiActivityGetNextRecord"};
  Function<decltype(cuptiActivityGetNumDroppedRecords)> dropped_records{*this,
                                                                        "cuptiActivityGetNumDroppedRecords"};

  Function<decltype(cuptiProfilerInitialize)> initialize_profiler{*this, "cuptiProfilerInitialize"};
  Function<decltype(cuptiProfilerCounterDataImageCalculateSize)> image_size{
      *this, "cuptiProfilerCounterDataImageCalculateSize"};
  Function<decltype(cuptiProfilerCounterDataImageInitialize)> initialize_image{
      *this, "cuptiProfilerCounterDataImageInitialize"};
  Function<decltype(cuptiProfilerCounterDataImageCalculateScratchBufferSize)> scratch_size{
      *this, "cuptiProfilerCounterDataImageCalculateScratchBufferSize"};
  Function<decltype(cuptiProfilerCounterDataImageInitializeScratchBuffer)> initialize_scratch{
      *this, "cuptiProfilerCounterDataImageInitializeScratchBuffer"};
  Function<decltype(cuptiProfilerBeginSession)> begin_session{*this, "cuptiProfilerBeginSession"};
  Function<decltype(cuptiProfilerEndSession)> end_session{*this, "cuptiProfilerEndSession"};
  Function<decltype(cuptiProfilerSetConfig)> set_config{*this, "cuptiProfilerSetConfig"};
  Function<decltype(cuptiProfilerUnsetConfig)> unset_config{*this, "cuptiProfilerUnsetConfig"};
  Function<decltype(cuptiProfilerBeginPass)> begin_pass{*this, "cuptiProfilerBeginPass"};
  Function<decltype(cuptiProfilerEndPass)> end_pass{*this, "cuptiProfilerEndPass"};
  Function<decltype(cuptiProfilerEnableProfiling)> enable_profiling{*this, "cuptiProfilerEnableProfiling"};
  Function<decltype(cuptiProfilerDisableProfiling)> disable_profiling{*this, "cuptiProfilerDisableProfiling"};
  Function<decltype(cuptiProfilerFlushCounterData)> flush_counters{*this, "cuptiProfilerFlushCounterData"};

  Function<decltype(cuptiGetCubinCrc)> cubin_crc{*this, "cuptiGetCubinCrc"};
  Function<decltype(cuptiPCSamplingEnable)> enable_pc_sampling{*this, "cuptiPCSamplingEnable"};
  Function<decltype(cuptiPCSamplingDisable)> disable_pc_sampling{*this, "cuptiPCSamplingDisable"};
  Function<decltype(cuptiPCSamplingGetNumStallReasons)> count_stall_reasons{
      *this, "cuptiPCSamplingGetNumStallReasons"};
  Function<decltype(cuptiPCSamplingGetStallReasons)> list_stall_reasons{*this,
                                                                        "cuptiPCSamplingGetStallReasons"};
  Function<decltype(cuptiPCSamplingSetConfigurationAttribute)> configure_pc_sampling{
      *this, "cuptiPCSamplingSetConfigurationAttribute"};
  Function<decltype(cuptiPCSamplingStart)> start_pc_sampling{*this, "cuptiPCSamplingStart"};
  Function<decltype(cuptiPCSamplingStop)> stop_pc_sampling{*this, "cuptiPCSamplingStop"};
  Function<decltype(cuptiPCSamplingGetData)> fetch_pc_samples{*this, "cuptiPCSamplingGetData"};

  Function<decltype(cuptiSassMetricsGetProperties)> find_sass_metric{*this, "cuptiSassMetricsGetProperties"};
  Function<decltype(cuptiSassMetricsSetConfig)> configure_sass_metrics{*this, "cuptiSassMetricsSetConfig"};
  Function<decltype(cuptiSassMetricsUnsetConfig)> unset_sass_metrics{*this, "cuptiSassMetricsUnsetConfig"};
  Function<decltype(cuptiSassMetricsEnable)> enable_sass_metrics{*this, "cuptiSassMetricsEnable"};
  Function<decltype(cuptiSassMetricsDisable)> disable_sass_metrics{*this, "cuptiSassMetricsDisable"};
  Function<decltype(cuptiSassMetricsGetDataProperties)> describe_sass_data{
      *this, "cuptiSassMetricsGetDataProperties"};
  Function<decltype(cuptiSassMetricsFlushData)> fetch_sass_data{*this, "cuptiSassMetricsFlushData"};

  Function<decltype(cuptiProfilerHostInitialize)> open_host{*this, "cuptiProfilerHostInitialize"};
  Function<decltype(cuptiProfilerHostDeinitialize)> close_host{*this, "cuptiProfilerHostDeinitialize"};
  Function<decltype(cuptiProfilerHostGetMetricProperties)> describe_host_metric{
      *this, "cuptiProfilerHostGetMetricProperties"};
  Function<decltype(cuptiProfilerHostConfigAddMetrics)> add_host_metrics{*this,
                                                                         "cuptiProfilerHostConfigAddMetrics"};
  Function<decltype(cuptiProfilerHostGetConfigImageSize)> host_config_size{
      *this, "cuptiProfilerHostGetConfigImageSize"};
  Function<decltype(cuptiProfilerHostGetConfigImage)> host_config{*this, "cuptiProfilerHostGetConfigImage"};
  Function<decltype(cuptiProfilerHostEvaluateToGpuValues)> evaluate{*this,
                                                                    "cuptiProfilerHostEvaluateToGpuValues"};
  Function<decltype(cuptiPmSamplingEnable)> enable_pm_sampling{*this, "cuptiPmSamplingEnable"};
  Function<decltype(cuptiPmSamplingDisable)> disable_pm_sampling{*this, "cuptiPmSamplingDisable"};
  Function<decltype(cuptiPmSamplingSetConfig)> configure_pm_sampling{*this, "cuptiPmSamplingSetConfig"};
  Function<decltype(cuptiPmSamplingStart)> start_pm_sampling{*this, "cuptiPmSamplingStart"};
  Function<decltype(cuptiPmSamplingStop)> stop_pm_sampling{*this, "cuptiPmSamplingStop"};
  Function<decltype(cuptiPmSamplingGetCounterDataSize)> pm_image_size{*this,
                                                                      "cuptiPmSamplingGetCounterDataSize"};
  Function<decltype(cuptiPmSamplingCounterDataImageInitialize)> initialize_pm_image{
      *this, "cuptiPmSamplingCounterDataImageInitialize"};
  Function<decltype(cuptiPmSamplingDecodeData)> decode_pm_samples{*this, "cuptiPmSamplingDecodeData"};
  Function<decltype(cuptiPmSamplingGetCounterDataInfo)> describe_pm_image{
      *this, "cuptiPmSamplingGetCounterDataInfo"};
  Function<decltype(cuptiPmSamplingCounterDataGetSampleInfo)> describe_pm_sample{
      *this, "cuptiPmSamplingCounterDataGetSampleInfo"};
};

template <typename Action>
void in_context(const Driver& driver, CUcontext context, Action action) {
  if (driver.push_current(context) != CUDA_SUCCESS) return;
  action();
  driver.pop_current(&context);
}

// One of CUPTI's parameter structures, zeroed but for its size.
template <typename Parameters>
Parameters sized(size_t size) {
  Parameters parameters{};
  parameters.structSize = size;
  return parameters;
}

}  // namespace lanescope
