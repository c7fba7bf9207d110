// Kernels, copies, fills and API calls, from CUPTI's activity records to the spool.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <vector>

#include "cuda/services.h"
#include "cuda/trace_bounds.h"

namespace lanescope {

class Tracer {
 public:
  explicit Tracer(Services& services);

  // Takes them from any other tool in the process.
  void claim_records();
  // These two, `finish` and `end_without_forcing` need the tracing gate closed. The second is for a call of
  // the program's.
  void set_recording(bool recording);
  void set_recording_from(uint32_t correlation, bool recording);
  bool is_recording() const { return recording_; }
  // Tracing patches instructions into each kernel, which the counters would include.
  void set_kernels_paused(bool paused);
  // CUPTI refuses to trace again while any context samples its program counters.
  void resume_if_owed();
  void resume_kernels() noexcept;  // after a failure

  // The next launch under this call is the collector's own, and is left out.
  void skip_launch(uint32_t correlation);
  // The same for all calls of a thread of the collector's.
  void ignore_this_thread();

  void note_launch(uint32_t correlation, bool of_graph);
  // Tracing must go on until the queued work has been read, but the program's next launch is past the end.
  void leave_out_later_launches() { bounds_.leave_out_later_launches(); }

  void stop_tracing_calls();
  void flush();   // what has finished
  void finish();  // everything, finished or not
  // An untraced launch of a graph writes its end over that of the last traced one, until that has been read.
  // And CUPTI 12 cannot stop while a launch is under way.
  bool must_trace_on() const { return must_trace_on_; }
  // Once it has been forced to give a graph's unfinished records, CUPTI 13.0 leaks memory and slows down
  // whenever it traces. So a program that runs on has its trace ended first, and finished only when the GPU
  // has caught up.
  void end_without_forcing();
  void abandon_unfinished();  // if it does not catch up
  // A launch that was under way may have kept the trace from ending. The next one tries again.
  void end_if_overrunning();

  // False if CUPTI will write to the buffer again.
  bool read(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size);

 private:
  void enable(CUpti_ActivityKind kind, bool enabled);
  void update_kernels();
  bool is_skipped(uint32_t correlation);
  template <typename Record>
  bool keep(const Record& record);
  void read_record(const CUpti_Activity& record);
  void read_kernel(const CUpti_ActivityKernel10& kernel);
  void read_call(const CUpti_ActivityAPI& call, CUpti_CallbackDomain domain);

  Services& services_;
  const Cupti& cupti_;
  Spool& spool_;
  std::vector<CUpti_ActivityKind> call_kinds_;
  std::mutex mutex_;
  bool paused_ = false, tracing_work_ = false, tracing_kernels_ = false;
  std::atomic<bool> recording_ = false, owed_ = false, skips_any_ = false, must_trace_on_ = false;
  TraceBounds bounds_;
  std::mutex skipped_mutex_;
  std::multiset<uint32_t> skipped_;
  std::set<uint32_t> ignored_threads_;
};

}  // namespace lanescope
