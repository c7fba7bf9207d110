// Chooses which of one context's launches to count or sample, by the kind of replay.
#pragma once

#include <mutex>

#include "cuda/captures.h"
#include "cuda/repeated_output.h"
#include "cuda/running_collectives.h"
#include "sampling/context_sampling.h"
#include "steps/budget.h"
#include "steps/scheduler.h"

namespace lanescope {

struct WatchedLaunch {
  LaunchCall call;
  Signature signature;
  uint32_t correlation;
  bool selected;  // by the user's filters
};

class ContextCounters : PassSink {
 public:
  ContextCounters(Services& services, CUcontext context, uint32_t device);

  // Held from before a launch until after it, so that no other thread's launch is taken for it.
  std::timed_mutex mutex;

  // For each launch in this order. The second is for one that the first says to count, once tracing is
  // paused, and may still decline.
  bool before_launch(const WatchedLaunch& launch);
  bool start_counting(const WatchedLaunch& launch);
  void launch_returned(const WatchedLaunch& launch);
  void after_launch(const WatchedLaunch& launch, bool launched);

  void note_collective(CUstream stream) { collectives_.launched(stream); }

  // A round is planned by its kernels' times, which only a flush of the trace can tell.
  bool awaits_trace() const { return awaits_times_ || trace_state_ == TraceState::Awaited; }
  void trace_flushed();

  void forget_graph(CUgraphExec graph) { sampling_.forget_graph(graph); }
  // Other processes cannot have the counters while this one holds them.
  bool holds_counters_idly() const;
  void release();
  void close();
  // Gives up counting, for a while if the counters are only busy. The program and the trace go on.
  void fail(const std::exception& error);

 private:
  enum class TraceState { Stale, Awaited, Flushed };

  void prepare();
  std::optional<uint32_t> choose_pass(const WatchedLaunch& launch);
  std::optional<uint32_t> choose_for_application(const Signature& signature);
  bool count_by_reruns(const WatchedLaunch& launch);
  bool replay_is_cheap();
  bool wait_until_idle();
  void introduce(const WatchedLaunch& launch);
  void before_graph(const WatchedLaunch& launch);
  void sample_launch();
  void end_sampling_pass();
  uint32_t sampling_pass() const { return captures_->plan().passes.size(); }

  std::vector<Sample> end_pass(const std::vector<uint32_t>& launches) override;
  void keep(const Slot& slot) override;
  bool is_uniform(Symbol symbol, size_t positions) override;
  bool is_weighty(const Repetition& found) override;
  bool waits_for_main_loop() const override { return budget_.limited(); }
  std::set<Symbol> affordable(const std::vector<Symbol>& step, std::set<Symbol> symbols) override;

  Services& services_;
  const CUcontext context_;
  const uint32_t device_;
  std::optional<Captures> captures_;
  std::optional<StepScheduler> scheduler_;
  ContextSampling sampling_;
  RunningCollectives collectives_;
  bool closed_ = false;

  std::optional<uint32_t> chosen_pass_;  // for the launch under way
  bool counting_ = false, pass_is_over_ = false;
  Clock::time_point work_began_, last_used_;

  uint64_t sampling_began_ns_ = 0;
  double longest_ns_ = 0, total_ns_ = 0;           // of the launches of the last pass
  std::map<uint32_t, uint32_t> sampled_launches_;  // by signature, under application replay

  Budget budget_;
  TraceState trace_state_ = TraceState::Stale;
  std::set<Symbol> awaited_symbols_;  // a flush has been asked for, to learn their times
  bool awaits_times_ = false;

  uint32_t busy_refusals_ = 0;
  std::optional<Clock::time_point> retry_at_;

  std::optional<RepeatedOutput> replay_output_;
  double replay_seconds_ = 0;
  uint32_t replays_ = 0;
  bool replay_ruled_out_ = false;
};

}  // namespace lanescope
