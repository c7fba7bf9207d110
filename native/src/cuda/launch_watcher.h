// Runs around each launch call: ties it to its range, applies the filters, and hands it to its context's
// runner.
#pragma once

#include <atomic>
#include <shared_mutex>

#include "cuda/context_runner.h"
#include "cuda/host_window.h"
#include "cuda/tracer.h"
#include "launch_filter.h"

namespace lanescope {

class LaunchWatcher {
 public:
  LaunchWatcher(Services& services, HostWindow& host, Ranges& ranges);

  void enter(CUpti_CallbackId id, const CUpti_CallbackData& call, std::shared_ptr<void> keep_alive);
  // Static, so that locks are released even if the collector has stopped since.
  // False for a launch that was not being watched.
  static bool leave(const CUpti_CallbackData& call) noexcept;
  // The launch that this thread is making has been captured as this node.
  void note_captured_node(uint64_t node);

  // While any stream is being captured into a graph, a synchronisation would ruin the graph.
  void capture_begins();
  void capture_ended();
  bool is_capturing() const { return captures_ > 0; }

  // Does nothing if counting keeps CUPTI busy.
  void flush_trace();
  void tick();
  // Another graph may get the handle of one that is destroyed.
  void forget_graph(CUgraphExec graph);

  // Waits for the launches under way, whose ends would not be reported after a stop. From then on it rests:
  // it takes only launches that are captured into a graph.
  void finish_launches();
  void wake() { resting_ = false; }
  bool is_resting() const { return resting_; }
  // These three end a recording while the program runs on.
  void stop_sampling();
  bool wait_for_queued();  // false if it gave up
  void retire_runners();
  // For a GPU that never finishes, since closing would wait for it.
  void abandon_runners();
  void close_runner(CUcontext context);
  std::vector<CUcontext> contexts();

  LaunchFilter filter;
  Signatures signatures;

 private:
  struct InFlight;
  using Runners = std::map<CUcontext, std::shared_ptr<ContextRunner>>;

  void hand_to_runner(InFlight& flight, const Launch& launch, const LaunchCall& call);
  void finish(InFlight& flight, const CUpti_CallbackData& call);
  void end_turn(InFlight& flight);
  template <typename Action>
  void in_each_turn(Action action);
  Runners all_runners();
  std::shared_ptr<ContextRunner> runner_of(CUcontext context, uint32_t device);

  static thread_local InFlight* in_flight_;

  Services& services_;
  HostWindow& host_;
  Ranges& ranges_;
  std::atomic<int> captures_ = 0;
  std::atomic<bool> captured_collective_ = false, resting_;
  std::mutex runners_mutex_;
  Runners runners_;
  // Shared by whatever may call the profiler, and held alone to flush the trace.
  std::shared_timed_mutex counting_gate_;
};

}  // namespace lanescope
