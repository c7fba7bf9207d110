// Runs around each launch call: ties it to its range, applies the filters, and has it counted.
#pragma once

#include <atomic>
#include <shared_mutex>

#include "cuda/context_counters.h"
#include "cuda/signatures.h"
#include "cuda/tracer.h"
#include "launch_filter.h"

namespace lanescope {

class LaunchWatcher {
 public:
  LaunchWatcher(Services& services, Tracer& tracer, Ranges& ranges);

  void enter(CUpti_CallbackId id, const CUpti_CallbackData& call, std::shared_ptr<void> keep_alive);
  // Static, so that locks are released even if the collector has stopped since.
  // False for a launch that was not being watched.
  static bool leave(const CUpti_CallbackData& call) noexcept;

  // While any stream is being captured into a graph, a synchronisation would ruin the graph.
  void capture_begins();
  void capture_ended();
  bool is_capturing() const { return captures_ > 0; }

  // Does nothing if counting keeps CUPTI busy.
  void flush_trace();

  void release_idle_counters();
  // Another graph may get the handle of one that is destroyed.
  void forget_graph(CUcontext context, CUgraphExec graph);

  // Waits for the launches under way, whose ends would not be reported after a stop, and takes no more.
  void finish_launches();
  // For a GPU that never finishes, since closing would wait for it.
  void abandon_counters();
  void close_counters(CUcontext context);
  std::vector<CUcontext> counted_contexts();

  LaunchFilter filter;
  Signatures signatures;

 private:
  struct InFlight;
  using Contexts = std::map<CUcontext, std::shared_ptr<ContextCounters>>;

  void start_counting(InFlight& launch);
  void finish(InFlight& launch, bool launched);
  Contexts all_counters();
  bool is_captured(CUstream stream) const;
  std::shared_ptr<ContextCounters> counters_of(CUcontext context, uint32_t device);

  static thread_local InFlight* in_flight_;

  Services& services_;
  Tracer& tracer_;
  Ranges& ranges_;
  std::atomic<int> captures_ = 0;
  std::atomic<bool> captured_collective_ = false, stopping_ = false;
  std::mutex contexts_mutex_;
  Contexts contexts_;
  // A counted launch pauses tracing for the whole process, so it holds this alone.
  std::shared_mutex tracing_gate_;
  // Shared by whatever may call the profiler, and held alone to flush the trace.
  std::shared_timed_mutex counting_gate_;
};

}  // namespace lanescope
