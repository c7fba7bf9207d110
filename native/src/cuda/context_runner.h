// Does what the policies say for one context: around each of its launches, and at each tick.
//
// The launch watcher makes one at a context's first launch, and closes it with the context. Launching threads
// and the ticker take turns at it through `turn`.
#pragma once

#include <mutex>

#include "cuda/idle_wait.h"
#include "cuda/line_sampling.h"
#include "cuda/repeated_output.h"
#include "cuda/signatures.h"
#include "policy/launch_policy.h"

namespace lanescope {

class ContextRunner : PolicyHost {
 public:
  enum class Handling {
    Untouched,  // the turn is over, and nothing more is to be called for it
    Watched,    // `finish_launch` must follow, within the same turn
    Counted,    // the same, and it is not traced
  };

  ContextRunner(Services& services, Signatures& signatures, CUcontext context, uint32_t device);

  std::timed_mutex turn;

  // None of these throws: a failure ends counting, for a while if the counters are only busy, and the program
  // and the trace go on.
  Handling begin_launch(const Launch& launch, const LaunchCall& call);
  void finish_launch(bool launched);
  // Lets go of what is no longer used. Says what could be done now.
  Opportunity tidy_up();
  void follow(const Plan& plan);
  void close();

  uint32_t device() const { return device_; }
  bool runs_alone() const { return alone_.owns_lock(); }
  bool take_wish_for_times() { return policy_.take_wish_for_times(); }
  std::optional<HostRecording> take_wish_for_host() { return policy_.take_wish_for_host(); }
  void forget_graph(CUgraphExec graph) { policy_.forget_graph(reinterpret_cast<uint64_t>(graph)); }
  void before_capture();
  // For the work that is queued now, while the program goes on queuing more. An old driver is not asked.
  bool wait_for_queued(double patience_seconds) {
    return !idle_wait_.can_give_up() || idle_wait_.for_queued(patience_seconds);
  }

 private:
  // What lasts from the start of a launch call to its end.
  struct UnderWay {
    UnderWay(const Launch& described, const LaunchCall& decoded) : launch(described), call(decoded) {}

    const Launch launch;
    const LaunchCall call;
    const uint64_t began_ns = now_ns();
    bool watched = false, counting = false, reran = false, tracing_paused = false;
    std::unique_lock<MemoryGate> memory_gate;
    std::unique_ptr<SavedMemory> saved;
    std::optional<RepeatedOutput> output;
  };

  template <typename Action>
  void guarded(Action action);
  void fail(const std::exception& error);
  void carry_out(const Decision& decision);
  void count(uint32_t pass);
  void rerun(bool lines);
  void pause_tracing();
  void start_windows();
  bool is_free_for_windows();
  bool make_changeable();
  void end_finished_stretch();
  void end_turn(uint64_t began_ns);
  bool may_wait_without_limit(double patience_seconds);
  Reach note_reach();
  uint32_t lines_pass() { return hardware_.captures().plan().passes.size(); }

  double seconds() override { return seconds_since(Clock::time_point()); }
  std::optional<Passes> passes() override;
  bool is_partitioned() override;
  Hazards inspect(const Code& code) override { return signatures_.inspect(code); }
  bool wait_until_idle(double patience_seconds) override;
  std::optional<Refusal> save_memory() override;
  WindowState window_state() override {
    return hardware_.has_passive() ? hardware_.passive().window_state() : WindowState::Free;
  }
  void note_refusal(uint32_t signature, Refusal why) override;
  std::vector<Sample> end_pass(const std::vector<uint32_t>& launches, bool idle) override;
  void keep(const Slot& slot) override;

  Services& services_;
  Signatures& signatures_;
  const CUcontext context_;
  const uint32_t device_;
  LaunchPolicy policy_;
  Hardware hardware_;
  LineSampling lines_;
  IdleWait idle_wait_;

  // The launch gate, from a wait for idleness to the end of the turn.
  std::unique_lock<std::shared_timed_mutex> alone_;
  std::optional<UnderWay> under_way_;
  uint32_t last_correlation_ = 0;
  uint64_t streams_held_ = 0;
  Clock::time_point last_used_;
  bool closed_ = false, blamed_driver_ = false;

  // Exact counting. It is off until `retry_at_`, which after a lasting refusal is never.
  Clock::time_point retry_at_;
  uint32_t refusals_ = 0;
  bool pass_is_over_ = false;     // but could not be ended yet
  double longest_ns_, total_ns_;  // of the launches of the last pass
};

}  // namespace lanescope
