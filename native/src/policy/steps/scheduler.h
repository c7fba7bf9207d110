// Step replay: decides which launches of a repeating sequence to count, and in which pass.
//
// Each repeating sequence becomes a round. A round's first repetition surveys its launches; each later
// one counts the next pass, for just enough positions to stand for the rest. A repetition that departs
// from the sequence is thrown away, and its pass is tried again.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "policy/steps/follower.h"
#include "policy/steps/history.h"
#include "policy/steps/samples.h"

namespace lanescope {

struct StepLaunch {
  Symbol symbol;
  bool countable;  // the same for every launch of a symbol
  uint32_t thread;
  uint32_t id;
};

// Slots of one round and position merge. Of the rounds that measured a kernel, the weightiest knows it best.
struct Slot {
  uint32_t round, weight, position, pass, launch;
};

// Whether it has gone on for longer than a loop over a model's layers does.
bool is_main_loop(const Repetition& found);

class PassSink {
 public:
  virtual ~PassSink() = default;
  // Ends the pass that these launches were counted in, and tells what each did.
  virtual std::vector<Sample> end_pass(const std::vector<uint32_t>& launches) = 0;
  virtual void keep(const Slot& slot) = 0;
  // Whether a symbol's launches, of which a step has this many, are known to be alike without a survey.
  virtual bool is_uniform(Symbol, size_t /*positions*/) { return false; }
  // Whether a short loop, in a program that has such loops in its set-up, is worth a round nonetheless.
  virtual bool is_weighty(const Repetition&) { return false; }
  // Under a budget, nothing may be spent on an inner loop.
  virtual bool waits_for_main_loop() const { return false; }
  // Those of a step's symbols that are safe to count, and pay for it.
  virtual std::set<Symbol> worth_counting(const Repetition&, std::set<Symbol> symbols) { return symbols; }
};

class StepScheduler {
 public:
  StepScheduler(PassSink& sink, uint32_t passes, Tolerance tolerance);

  // The pass to count this launch in, if any. after_launch must come next.
  std::optional<uint32_t> before_launch(const StepLaunch& launch);
  void after_launch();

  // The symbol has values from kernel replay, so only a lasting loop is worth a round.
  void note_replayed(Symbol symbol) { state_of(symbol).replayed = true; }

  bool in_pass() const { return owner_ != nullptr; }

 private:
  static constexpr uint32_t kAllThreads = 0;

  struct Round {
    Follower follower;
    uint32_t id, weight, thread;
    uint64_t followed;                     // launches that fell in its repetitions
    uint64_t last_completed;               // by the scheduler's count of launches
    std::map<size_t, Sample> wanted = {};  // by position, with what the survey saw
    std::set<Symbol> unsteady = {};        // those whose work differed between passes
    double surveyed_ns = NAN;
    size_t probed_rows = 0;  // not 0 for a round that only looks for a longer period in the work
    bool may_probe = true, interrupted = false, ever_broke = false, taken_for_set_up = false;
    uint32_t turn = 0, failures = 0;

    size_t period() const { return follower.step().size(); }
    bool finished() const { return wanted.empty(); }
  };
  using RoundPtr = std::shared_ptr<Round>;

  struct SymbolState {
    RoundPtr claim;  // the latest round that wanted it
    uint64_t launches = 0;
    uint32_t rounds = 0;
    double settled_work = NAN;  // mean instructions, by the last round that finished cleanly
    bool countable = false, replayed = false;
  };

  SymbolState& state_of(Symbol symbol);
  std::vector<Sample> end_pass();
  void commit();
  void survey(Round& round, const std::vector<Sample>& samples);
  void finish(Round& round);
  void finish_probe(Round& probe, const std::vector<Sample>& samples);
  void look_for_step(History& history, uint32_t thread);
  void note_break(Round& round);
  std::set<Symbol> unmeasured_symbols(const Repetition& found);
  bool has_lasted(const Repetition& found, const std::set<Symbol>& symbols);
  Round& open_round(Repetition found, uint32_t thread, const std::set<Symbol>& symbols);
  Round& open_multiple(const Round& base, size_t period, size_t rows, const std::set<Symbol>& symbols);
  void drop_needless_rounds();

  PassSink& sink_;
  const uint32_t passes_;
  const Tolerance tolerance_;

  std::vector<SymbolState> symbols_;
  std::map<uint32_t, History> histories_;  // by thread
  std::vector<RoundPtr> rounds_;
  uint64_t launches_ = 0, last_novelty_ = 0;
  uint32_t interrupted_rounds_ = 0, set_up_loops_ = 0;

  StepLaunch current_{};
  RoundPtr owner_;  // the round whose repetition is being counted
  bool owner_completed_ = false;
  std::vector<size_t> counted_positions_;
  std::vector<uint32_t> counted_launches_;
};

}  // namespace lanescope
