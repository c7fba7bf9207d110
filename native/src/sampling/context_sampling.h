// When one context is sampled: in a pass of its own, by a rehearsal, or around the launches of a graph.
// Sampling is an extra, so a failure is reported once, ends it, and leaves the counters running.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "cuda/launch_call.h"
#include "cuda/signatures.h"
#include "sampling/activity_sampler.h"
#include "sampling/pc_sampler.h"

namespace lanescope {

class ContextSampling {
 public:
  // `free_hardware` closes any counter session, since only one thing can use the counters at a time.
  ContextSampling(Services& services, CUcontext context, uint32_t device,
                  std::function<void()> free_hardware);

  // Before a launch, if it is the first of its function or graph. An introduction that lingers waits for the
  // context.
  void introduce(const LaunchCall& call);
  bool is_lingering() const { return lingering_.has_value(); }
  void stop_lingering();

  // These four need an idle context.
  void note_footprint(const LaunchCall& call, uint32_t correlation);
  void sample_launch(double longest_ns, double total_ns);
  // With tracing paused. Gives how many times it ran the kernel.
  size_t rehearse(const LaunchCall& call, const Signature& signature, uint32_t correlation);
  // Says whether this is the first of the graph's launches to be taken.
  bool sample_graph(CUgraphExec graph);

  // Counts the graph's launches, and says whether this one is worth sampling.
  bool wants_graph(CUgraphExec graph);
  void forget_graph(CUgraphExec graph) { graphs_.erase(graph); }
  bool knows_graph(CUgraphExec graph) const { return graphs_.count(graph); }

  // Follows any of the above, once the launch call has returned.
  void after_launch(uint32_t correlation);
  void end_pass() { pcs_.reset(); }
  bool in_pass() const { return pcs_.has_value(); }
  int open_samplers() const { return in_pass() + is_lingering(); }

 private:
  struct Graph {
    enum Stage { Timing, Activity, Pcs, Done };
    uint64_t launches = 0;
    int stage = Timing;
    double ns = 0;
  };

  template <typename Action>
  void attempt(Action action);
  void end_introduction();
  bool may_rehearse(const char* symbol) const;
  bool worth_sampling(const char* symbol, double ns) const;
  void finish_graph(uint32_t correlation);

  Services& services_;
  const CUcontext context_;
  const uint32_t device_;
  const std::function<void()> free_hardware_;
  bool failed_, sampling_launch_ = false;
  std::optional<PcSamplingEnabled> introduction_;
  std::optional<PcSampler> pcs_, lingering_;
  std::optional<ActivitySampler> activity_;

  std::set<uint32_t> rehearsed_;  // signatures
  double rehearsal_seconds_ = 0, longest_rehearsed_ns_ = 0;

  std::map<CUgraphExec, Graph> graphs_;
  Graph* graph_ = nullptr;  // the one being sampled
  Clock::time_point graph_began_;
  uint64_t graph_began_ns_ = 0;
  double graph_seconds_ = 0;
};

}  // namespace lanescope
