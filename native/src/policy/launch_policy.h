// Decides what is done with each launch of one context. It knows nothing of CUDA.
//
// Under `auto` a launch runs alone only if its code cannot wait and the GPU has gone idle by itself, and runs
// again only if all that it can write has been saved. Anything in doubt is left to passive counting.
// The caller serialises all calls.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "policy/budget.h"
#include "policy/kernel_times.h"
#include "policy/launch.h"
#include "policy/orders.h"
#include "policy/steps/scheduler.h"
#include "policy/window.h"

namespace lanescope {

enum class Replay { Auto, Step, Kernel, Application };

// How long to wait for work that finishes by itself.
constexpr double kTrustingSeconds = 60;

struct Passes {
  uint32_t count;  // of counters; the pass that samples lines comes after them
  Tolerance tolerance;
};

// What the policy may ask of the GPU's owner. "This launch" is the one being decided.
class PolicyHost {
 public:
  virtual ~PolicyHost() = default;
  virtual double seconds() = 0;  // on a steady clock
  // Nothing while exact counters are not to be had.
  virtual std::optional<Passes> passes() = 0;
  virtual bool is_partitioned() = 0;  // by MPS or green contexts
  virtual Hazards inspect(const Code& code) = 0;
  virtual bool wait_until_idle(double patience_seconds) = 0;
  // Saves all that this launch's arguments point into, or says why not.
  virtual std::optional<Refusal> save_memory() = 0;
  virtual WindowState window_state() = 0;
  virtual void note_refusal(uint32_t signature, Refusal why) = 0;
  // Ends the pass that these launches were counted in. Only if `idle` may it wait for the GPU.
  virtual std::vector<Sample> end_pass(const std::vector<uint32_t>& launches, bool idle) = 0;
  virtual void keep(const Slot& slot) = 0;
};

struct Decision {
  enum Action {
    Trace,
    Glance,       // hold it until `window` is open
    SampleLines,  // sample the program counter while it runs
    Count,        // run it alone, in `pass`
    Rerun,        // run it alone for every pass, and with `lines` once more to sample it
  };

  Action action = Trace;
  uint32_t pass = 0;
  Window window{};
  double longest_ns = 0;  // that the launch whose lines are sampled can take
  bool lines = false;
  bool introduce = false;  // CUPTI must learn of its code now, if it is ever to be sampled
};

class LaunchPolicy : PassSink {
 public:
  struct Options {
    Replay replay;
    uint32_t application_pass;
    bool in_block;  // under profile(), where the user has pointed at these launches
    bool can_sample;
  };

  LaunchPolicy(PolicyHost& host, KernelTimes& times, const Orders& orders, Options options);

  // For each launch, in this order. A decision other than Trace finds the GPU idle.
  Decision decide(const Launch& launch);
  void after_launch(const Launch& launch);

  // Something that is no kernel, and that may wait for the host, was put into a stream.
  void note_held_stream() { doubt_in_flight_ = true; }
  // Never for longer than the work under way can be trusted to take.
  bool wait_until_idle();

  // The trace is to be flushed, for a decision that needs kernels' times. Asking clears it.
  bool take_wish_for_times() { return std::exchange(wants_times_, false); }
  // The host is to be recorded from the next launch on. Asking clears it.
  std::optional<HostRecording> take_wish_for_host() { return std::exchange(host_wish_, std::nullopt); }
  bool in_pass() const { return scheduler_ && scheduler_->in_pass(); }
  bool budget_is_spent() const { return budget_.exhausted(); }
  // The open pass was lost, and with it what the rounds had learnt.
  void restart_steps() { scheduler_.reset(); }
  void forget_graph(uint64_t graph) { graphs_.erase(graph); }

 private:
  // A signature or a graph.
  struct Seen {
    uint64_t launches = 0;
    double launched_at = 0;
    bool glanced = false;
  };
  struct Known {
    Code code;
    std::optional<Hazards> hazards;
  };

  Decision choose(const Launch& launch, Seen& seen);
  std::optional<Decision> count_in_step(const Launch& launch);
  std::optional<Decision> count_as_told(const Launch& launch, const Seen& seen);
  std::optional<Decision> rerun(const Launch& launch);
  std::optional<Decision> look_passively(const Launch& launch, Seen& seen);
  std::optional<Decision> glance(const Launch& launch, Seen& seen, double allowance_seconds);

  void record_host_early(const Launch& launch, const Seen& seen);
  void note_in_flight(const Launch& launch);
  bool wants_exact(const Launch& launch) const;
  bool lacks_windows(const Launch& launch) const;
  bool is_small_program() const;
  std::optional<Passes> plan_passes();
  const Hazards& hazards_of(uint32_t code);
  std::optional<Refusal> refusal_to_run_alone(uint32_t code);
  void refuse(uint32_t signature, Refusal why);
  bool knows_times(uint32_t signature, size_t launches);
  bool knows_times(const std::vector<Symbol>& step, const std::set<Symbol>& symbols);
  std::set<Symbol> safe_and_affordable(const std::vector<Symbol>& step, const std::set<Symbol>& symbols,
                                       Budget& budget);

  std::vector<Sample> end_pass(const std::vector<uint32_t>& launches) override;
  void keep(const Slot& slot) override { host_.keep(slot); }
  bool is_uniform(Symbol symbol, size_t positions) override;
  bool is_weighty(const Repetition& found) override;
  bool waits_for_main_loop() const override { return budget_.limited(); }
  std::set<Symbol> worth_counting(const Repetition& found, std::set<Symbol> symbols) override;

  PolicyHost& host_;
  KernelTimes& times_;
  const Orders orders_;
  const Options options_;
  Budget budget_, budget_in_place_of_windows_;
  std::optional<StepScheduler> scheduler_;

  std::map<uint32_t, Known> codes_;
  std::map<uint32_t, uint32_t> code_of_;  // by signature
  std::unordered_map<uint32_t, Seen> signatures_;
  std::unordered_map<uint64_t, Seen> graphs_;
  std::set<uint32_t> in_place_of_windows_;         // signatures
  std::set<uint32_t> refused_;                     // signatures
  std::unordered_map<uint32_t, uint32_t> reruns_;  // by function
  uint64_t library_launches_ = 0;

  // What has been launched since the GPU was last seen idle.
  std::set<uint32_t> codes_in_flight_;
  bool doubt_in_flight_ = false;
  double patience_seconds_;

  std::set<std::pair<uint32_t, size_t>> asked_times_;
  bool wants_times_ = false, has_planned_ = false, recorded_host_ = false;
  std::optional<HostRecording> host_wish_;

  // The launch under way, and what each kind of decision has cost the program so far.
  Decision::Action action_ = Decision::Trace;
  double began_ = 0,
         small_rerun_seconds_ = 0;  // the second is what reruns had cost when the program grew large
  std::map<Decision::Action, double> spent_seconds_;
};

}  // namespace lanescope
