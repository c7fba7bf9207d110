#include "cuda/counter_session.h"

#include <algorithm>
#include <utility>

namespace lanescope {
namespace {

// Each range of capacity takes 1.4 MB of host memory and 1.3 ms to open. A full image costs about 30 ms.
constexpr size_t kMostRanges = 48;
constexpr size_t kMostImageBytes = 8 << 20;

const uint8_t* bytes_of(const std::string& text) { return reinterpret_cast<const uint8_t*>(text.data()); }

}  // namespace

CounterSession::CounterSession(const Cupti& cupti, CUcontext context, const CounterPlan& plan, Mode mode)
    : cupti_(cupti), context_(context), plan_(plan), mode_(mode) {
  if (mode == Mode::Passes) {
    capacity_ = std::clamp<size_t>(kMostImageBytes / std::max<size_t>(image_size(2) - image_size(1), 1), 1,
                                   kMostRanges);
  }
  make_image();
  auto session =
      for_context<CUpti_Profiler_BeginSession_Params>(CUpti_Profiler_BeginSession_Params_STRUCT_SIZE);
  session.counterDataImageSize = image_.size();
  session.pCounterDataImage = image_.data();
  session.counterDataScratchBufferSize = scratch_.size();
  session.pCounterDataScratchBuffer = scratch_.data();
  session.range = CUPTI_AutoRange;
  session.replayMode = mode == Mode::Replay ? CUPTI_KernelReplay : CUPTI_UserReplay;
  session.maxRangesPerPass = session.maxLaunchesPerPass = capacity_;
  cupti_.begin_session.require(&session);
}

CounterSession::~CounterSession() {
  auto pass = for_context<CUpti_Profiler_EndPass_Params>(CUpti_Profiler_EndPass_Params_STRUCT_SIZE);
  if (pass_open_) cupti_.end_pass(&pass);
  auto config = for_context<CUpti_Profiler_UnsetConfig_Params>(CUpti_Profiler_UnsetConfig_Params_STRUCT_SIZE);
  if (config_) cupti_.unset_config(&config);
  auto session = for_context<CUpti_Profiler_EndSession_Params>(CUpti_Profiler_EndSession_Params_STRUCT_SIZE);
  cupti_.end_session(&session);
}

void CounterSession::begin(uint32_t pass) {
  clear_image();
  // Each pass has a configuration of its own, because CUPTI ignores passIndex within one process.
  set_config(mode_ == Mode::Passes ? plan_.passes.at(pass).config : plan_.replay_config);
  if (mode_ == Mode::Passes) begin_pass();
}

void CounterSession::count_reruns(const std::function<void()>& prepare, const std::function<void()>& run) {
  for (uint32_t pass = 0; pass < plan_.replay_passes; ++pass) {
    prepare();
    begin_pass();
    set_counting(true);
    run();
    set_counting(false);
    end_pass();
  }
}

void CounterSession::begin_pass() {
  auto parameters = for_context<CUpti_Profiler_BeginPass_Params>(CUpti_Profiler_BeginPass_Params_STRUCT_SIZE);
  cupti_.begin_pass.require(&parameters);
  pass_open_ = true;
}

void CounterSession::end_pass() {
  pass_open_ = false;
  auto parameters = for_context<CUpti_Profiler_EndPass_Params>(CUpti_Profiler_EndPass_Params_STRUCT_SIZE);
  cupti_.end_pass.require(&parameters);
}

void CounterSession::set_counting(bool counting) {
  if (std::exchange(counting_, counting) == counting) return;
  auto on =
      for_context<CUpti_Profiler_EnableProfiling_Params>(CUpti_Profiler_EnableProfiling_Params_STRUCT_SIZE);
  auto off =
      for_context<CUpti_Profiler_DisableProfiling_Params>(CUpti_Profiler_DisableProfiling_Params_STRUCT_SIZE);
  if (counting) cupti_.enable_profiling.require(&on);
  else cupti_.disable_profiling.require(&off);
}

CounterSession::Capture CounterSession::end() {
  if (pass_open_) end_pass();
  auto flush =
      for_context<CUpti_Profiler_FlushCounterData_Params>(CUpti_Profiler_FlushCounterData_Params_STRUCT_SIZE);
  cupti_.flush_counters.require(&flush);
  const size_t dropped = std::max<size_t>(flush.numRangesDropped, flush.numTraceBytesDropped != 0);
  return {{reinterpret_cast<const char*>(image_.data()), image_.size()}, dropped};
}

CUpti_Profiler_CounterDataImageOptions CounterSession::image_options(size_t ranges) const {
  auto options =
      sized<CUpti_Profiler_CounterDataImageOptions>(CUpti_Profiler_CounterDataImageOptions_STRUCT_SIZE);
  options.pCounterDataPrefix = bytes_of(plan_.prefix);
  options.counterDataPrefixSize = plan_.prefix.size();
  options.maxNumRanges = options.maxNumRangeTreeNodes = ranges;
  options.maxRangeNameLength = 64;
  return options;
}

size_t CounterSession::image_size(size_t ranges) const {
  const auto options = image_options(ranges);
  auto size = sized<CUpti_Profiler_CounterDataImage_CalculateSize_Params>(
      CUpti_Profiler_CounterDataImage_CalculateSize_Params_STRUCT_SIZE);
  size.pOptions = &options;
  size.sizeofCounterDataImageOptions = options.structSize;
  cupti_.image_size.require(&size);
  return size.counterDataImageSize;
}

void CounterSession::make_image() {
  const auto options = image_options(capacity_);
  empty_image_.resize(image_size(capacity_));
  auto image = sized<CUpti_Profiler_CounterDataImage_Initialize_Params>(
      CUpti_Profiler_CounterDataImage_Initialize_Params_STRUCT_SIZE);
  image.pOptions = &options;
  image.sizeofCounterDataImageOptions = options.structSize;
  image.counterDataImageSize = empty_image_.size();
  image.pCounterDataImage = empty_image_.data();
  cupti_.initialize_image.require(&image);
  image_ = empty_image_;

  auto scratch = sized<CUpti_Profiler_CounterDataImage_CalculateScratchBufferSize_Params>(
      CUpti_Profiler_CounterDataImage_CalculateScratchBufferSize_Params_STRUCT_SIZE);
  scratch.counterDataImageSize = image_.size();
  scratch.pCounterDataImage = image_.data();
  cupti_.scratch_size.require(&scratch);
  scratch_.resize(scratch.counterDataScratchBufferSize);
  clear_image();
}

// In place, since the session keeps both addresses.
void CounterSession::clear_image() {
  std::copy(empty_image_.begin(), empty_image_.end(), image_.begin());
  auto scratch = sized<CUpti_Profiler_CounterDataImage_InitializeScratchBuffer_Params>(
      CUpti_Profiler_CounterDataImage_InitializeScratchBuffer_Params_STRUCT_SIZE);
  scratch.counterDataImageSize = image_.size();
  scratch.pCounterDataImage = image_.data();
  scratch.counterDataScratchBufferSize = scratch_.size();
  scratch.pCounterDataScratchBuffer = scratch_.data();
  cupti_.initialize_scratch.require(&scratch);
}

void CounterSession::set_config(const std::string& config) {
  if (config_ == &config) return;
  auto parameters = for_context<CUpti_Profiler_SetConfig_Params>(CUpti_Profiler_SetConfig_Params_STRUCT_SIZE);
  parameters.pConfig = bytes_of(config);
  parameters.configSize = config.size();
  parameters.minNestingLevel = parameters.numNestingLevels = parameters.targetNestingLevel = 1;
  cupti_.set_config.require(&parameters);
  config_ = &config;
}

}  // namespace lanescope
