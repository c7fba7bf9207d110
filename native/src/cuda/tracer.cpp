#include "cuda/tracer.h"

#include <cstdlib>
#include <utility>

#include "cuda/attachment.h"
#include "interface.h"
#include "markers/ranges.h"

namespace lanescope {
namespace {

// CUPTI holds a buffer back while any of its kernels runs, so small ones keep the spool up to date.
// This size also stays below malloc's threshold for mapping fresh pages.
constexpr size_t kBufferBytes = 96 << 10;

constexpr CUpti_ActivityKind kTransferKinds[] = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                                 CUPTI_ACTIVITY_KIND_MEMSET};

// CUPTI may give more records of a recording that is over, which are dropped. That can outlast a collector.
std::atomic<bool> overruns = false;

void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
  *size = *buffer ? kBufferBytes : 0;
  *most_records = 0;
}

void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t, size_t filled) {
  bool is_done = true;
  with_attachment(running_collector(), [&](Attachment& attachment) {
    is_done = attachment.tracer().read(context, stream, buffer, filled);
  });
  if (is_done) std::free(buffer);
}

template <typename Record>
TransferRecord transfer(const Record& record, uint32_t kind, bool pageable = false) {
  return {record.start,         record.end, record.bytes,           kind, record.deviceId, record.streamId,
          record.correlationId, pageable,   record.graphNodeId != 0};
}

template <typename Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

// A forced flush hands these over too, and CUPTI writes their ends into the buffer when the calls return.
bool is_open_call(const CUpti_Activity& record) {
  return (record.kind == CUPTI_ACTIVITY_KIND_RUNTIME || record.kind == CUPTI_ACTIVITY_KIND_DRIVER) &&
         !as<CUpti_ActivityAPI>(record).end;
}

}  // namespace

Tracer::Tracer(Services& services) : services_(services), cupti_(services.cupti), spool_(services.spool) {
  if (services.settings.api_trace) call_kinds_ = {CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER};
}

void Tracer::claim_records() {
  if (!call_kinds_.empty()) cupti_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  cupti_.register_buffers.require(lend_buffer, take_buffer);
}

void Tracer::enable(CUpti_ActivityKind kind, bool enabled) {
  if (enabled) cupti_.enable_activity.require(kind);
  else cupti_.disable_activity.require(kind);
}

void Tracer::set_recording(bool recording) {
  if (recording && overruns) {
    // What the last capture abandoned may be queued still. Only standby has seen each launch since.
    const bool saw_launches = services_.settings.standby;
    cupti_.flush_activity(saw_launches ? 0 : CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (saw_launches) bounds_.leave_out_earlier_launches();
    overruns = false;
  }
  std::lock_guard lock(mutex_);
  const bool changes = recording_.exchange(recording) != recording;
  const bool is_held = services_.quirks.graph_launches_hold_trace && Services::tracing_gate().has_callers();
  if (tracing_work_ && is_held) must_trace_on_ = true;
  const bool traces_work = recording || must_trace_on_;
  if (std::exchange(tracing_work_, traces_work) != traces_work) {
    update_kernels();
    for (CUpti_ActivityKind kind : kTransferKinds) enable(kind, traces_work);
  }
  if (!changes) return;
  for (CUpti_ActivityKind kind : call_kinds_) enable(kind, recording);
}

void Tracer::set_recording_from(uint32_t correlation, bool recording) {
  set_recording(recording);
  if (must_trace_on_) bounds_.leave_out_from(correlation, !recording);
}

void Tracer::note_launch(uint32_t correlation, bool of_graph) {
  if (of_graph && recording_) must_trace_on_ = true;
  bounds_.note_launch(correlation);
}

void Tracer::set_kernels_paused(bool paused) {
  std::lock_guard lock(mutex_);
  paused_ = paused;
  update_kernels();
}

void Tracer::resume_kernels() noexcept {
  try {
    set_kernels_paused(false);
  } catch (const std::exception& error) {
    spool_.report(Problem::NoTrace, status_of(error), error.what());
  }
}

void Tracer::resume_if_owed() {
  if (!owed_) return;
  std::lock_guard lock(mutex_);
  update_kernels();
}

void Tracer::update_kernels() {
  const bool wanted = tracing_work_ && !paused_;
  owed_ = false;
  if (wanted == tracing_kernels_) return;
  const auto& change = wanted ? cupti_.enable_activity : cupti_.disable_activity;
  const CUptiResult status = change(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if ((owed_ = wanted && status == CUPTI_ERROR_NOT_COMPATIBLE)) return;
  change.check(status);
  tracing_kernels_ = wanted;
}

void Tracer::skip_launch(uint32_t correlation) {
  std::lock_guard tracing(mutex_), lock(skipped_mutex_);
  if (!tracing_kernels_) return;
  skipped_.insert(correlation);
  skips_any_ = true;
}

void Tracer::ignore_this_thread() {
  std::lock_guard lock(skipped_mutex_);
  ignored_threads_.insert(this_thread_id());
}

bool Tracer::is_skipped(uint32_t correlation) {
  if (!skips_any_) return false;
  std::lock_guard lock(skipped_mutex_);
  return !skipped_.extract(correlation).empty();
}

void Tracer::stop_tracing_calls() {
  std::lock_guard lock(mutex_);
  for (CUpti_ActivityKind kind : std::exchange(call_kinds_, {})) {
    if (recording_) enable(kind, false);
  }
}

void Tracer::flush() { cupti_.flush_activity(0); }

void Tracer::end_without_forcing() {
  // Before an untraced launch can write over what has finished.
  flush();
  must_trace_on_ = false;
  set_recording(false);
  bounds_.leave_out_ends_after(now_ns());
}

void Tracer::abandon_unfinished() {
  flush();
  overruns = true;
  bounds_.clear();
}

void Tracer::finish() {
  // A job runs on after its capture, and what it has not finished by then is no part of it.
  if (services_.settings.standby) bounds_.leave_out_unfinished();
  // First, in case what follows fails.
  cupti_.flush_activity(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  must_trace_on_ = false;
  set_recording(false);
  // Other threads' copies would turn up in the next recording.
  cupti_.flush_activity(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  overruns = must_trace_on_.load();
  bounds_.clear();
}

void Tracer::end_if_overrunning() {
  if (!overruns || !must_trace_on_) return;
  const std::unique_lock held(Services::tracing_gate(), std::try_to_lock);
  if (!held || !overruns) return;
  must_trace_on_ = false;
  set_recording(false);
}

bool Tracer::read(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size) {
  bool is_done = true;
  for (CUpti_Activity* record = nullptr; cupti_.next_record(buffer, size, &record) == CUPTI_SUCCESS;) {
    if (is_open_call(*record)) is_done = false;
    else read_record(*record);
  }
  size_t dropped = 0;
  if (cupti_.dropped_records(context, stream, &dropped) == CUPTI_SUCCESS && dropped) {
    spool_.report(Problem::DroppedRecords, dropped, "");
  }
  return is_done;
}

template <typename Record>
bool Tracer::keep(const Record& record) {
  if (overruns || !bounds_.holds(record.correlation, record.end)) return false;
  spool_.write(record);
  return true;
}

// Each version of a record extends the one before, and only fields that CUDA 12 has are read.
void Tracer::read_record(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return read_kernel(as<CUpti_ActivityKernel10>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      const auto& copy = as<CUpti_ActivityMemcpy6>(record);
      const bool pageable = copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                            copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
      return void(keep(transfer(copy, copy.copyKind, pageable)));
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return void(keep(transfer(as<CUpti_ActivityMemcpyPtoP4>(record), CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return void(keep(transfer(as<CUpti_ActivityMemset4>(record), TransferRecord::kFill)));
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return read_call(as<CUpti_ActivityAPI>(record), CUPTI_CB_DOMAIN_RUNTIME_API);
    case CUPTI_ACTIVITY_KIND_DRIVER:
      return read_call(as<CUpti_ActivityAPI>(record), CUPTI_CB_DOMAIN_DRIVER_API);
    default: return;
  }
}

void Tracer::read_kernel(const CUpti_ActivityKernel10& kernel) {
  if (is_skipped(kernel.correlationId)) return;
  const KernelShape shape{spool_.text_id(kernel.name ? kernel.name : ""),
                          kernel.deviceId,
                          {uint32_t(kernel.gridX), uint32_t(kernel.gridY), uint32_t(kernel.gridZ)},
                          {uint32_t(kernel.blockX), uint32_t(kernel.blockY), uint32_t(kernel.blockZ)},
                          uint32_t(kernel.dynamicSharedMemory),
                          uint32_t(kernel.staticSharedMemory),
                          kernel.registersPerThread,
                          kernel.localMemoryPerThread};
  const KernelRecord traced{kernel.start,         kernel.end,      kernel.graphNodeId,
                            kernel.correlationId, kernel.streamId, shape};
  if (!keep(traced) || !services_.settings.counts() || !kernel.start || kernel.end <= kernel.start) return;
  services_.times.add(traced);
  services_.planner(kernel.deviceId)
      ->add({shape.name, key_of(shape), kernel.start, double(kernel.end - kernel.start),
             kernel.graphNodeId != 0});
}

void Tracer::read_call(const CUpti_ActivityAPI& call, CUpti_CallbackDomain domain) {
  if (std::lock_guard lock(skipped_mutex_); ignored_threads_.count(call.threadId)) return;
  const char* name = nullptr;
  if (cupti_.callback_name(domain, call.cbid, &name) != CUPTI_SUCCESS || !name) name = "(unknown call)";
  spool_.write(CallRecord{call.start, call.end, spool_.text_id(name), call.threadId, call.correlationId, 0});
}

}  // namespace lanescope
