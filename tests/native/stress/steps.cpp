// What the scheduler asks of its sink, and the budget. test_step_scheduler.py has the finding of steps.
#include "policy/budget.h"
#include "policy/steps/scheduler.h"
#include "stress.h"

using namespace lanescope;

namespace {

using Symbols = std::set<Symbol>;
using Sequence = std::vector<Symbol>;
constexpr uint32_t kPasses = 3;

// Only odd symbols can be counted, and each always does the same work.
struct Counters : PassSink {
  Symbols uniform;
  bool waits = false, weighty = false;
  std::function<Symbols(Symbols)> pays_for = [](Symbols all) { return all; };

  StepScheduler scheduler{*this, kPasses, {0.01, 0}};
  Sequence launched;
  std::map<uint32_t, uint32_t> counted;  // the pass, by launch
  std::vector<uint32_t> in_open_pass;
  std::vector<Slot> slots;

  void run(const Sequence& step, size_t repetitions, uint32_t thread = 1) {
    for (size_t index = 0; index < repetitions * step.size(); ++index) {
      const uint32_t id = launched.size();
      const Symbol symbol = launched.emplace_back(step[index % step.size()]);
      if (const auto pass = scheduler.before_launch({symbol, symbol % 2 == 1, thread, id})) {
        EXPECT(symbol % 2 == 1 && *pass < kPasses);
        EXPECT(in_open_pass.empty() || counted[in_open_pass[0]] == *pass);
        counted[id] = *pass;
        in_open_pass.push_back(id);
      }
      scheduler.after_launch();
    }
  }

  size_t surveyed(Symbol symbol) const {
    size_t count = 0;
    for (const auto& [launch, pass] : counted) count += launched[launch] == symbol && pass == 0;
    return count;
  }

  Symbols measured() const {
    Symbols symbols;
    for (const Slot& slot : slots) {
      if (slot.pass == kPasses - 1) symbols.insert(launched[slot.launch]);
    }
    return symbols;
  }

  std::vector<Sample> end_pass(const std::vector<uint32_t>& launches) override {
    EXPECT(launches == in_open_pass);
    in_open_pass.clear();
    std::vector<Sample> samples;
    for (uint32_t launch : launches) samples.push_back({100.0 * launched[launch], 1000});
    return samples;
  }

  void keep(const Slot& slot) override {
    EXPECT(counted.at(slot.launch) == slot.pass);
    slots.push_back(slot);
  }

  bool is_uniform(Symbol symbol, size_t) override { return uniform.count(symbol); }
  bool is_weighty(const Repetition&) override { return weighty; }
  bool waits_for_main_loop() const override { return waits; }
  Symbols worth_counting(const Repetition&, Symbols symbols) override { return pays_for(symbols); }
};

Sequence model_of(size_t layers) {
  Sequence step{7};
  while (layers--) step.insert(step.end(), {1, 3, 2, 5});
  return step;
}

}  // namespace

SCENARIO(uniform_kernels_are_surveyed_once) {
  for (const size_t layers : {20, 60}) {
    Counters counters;
    counters.uniform = {1, 3};
    // Until the whole step is known, so that no round goes to the layers.
    counters.pays_for = [](Symbols all) { return all.count(7) ? all : Symbols(); };
    counters.run(model_of(layers), 8);
    EXPECT(counters.measured() == Symbols{1, 3, 5, 7} && counters.surveyed(5) == layers);
    // A short step is surveyed whole regardless.
    EXPECT(counters.surveyed(1) == (layers == 20 ? layers : 1));
  }
}

SCENARIO(only_affordable_kernels_are_counted) {
  Counters counters;
  Symbols paid;
  counters.pays_for = [&](Symbols asked) {
    Symbols both;
    for (Symbol symbol : paid) both.insert(asked.extract(symbol));
    return both;
  };
  counters.run({1, 3, 2, 5}, 50);
  EXPECT(counters.counted.empty());
  paid = {3};
  counters.run({1, 3, 2, 5}, 50);
  EXPECT(counters.measured() == paid && counters.surveyed(1) + counters.surveyed(5) == 0);
  paid = {1, 5};
  counters.run({1, 3, 2, 5}, 50);
  EXPECT(counters.measured() == Symbols{1, 3, 5});
}

SCENARIO(a_budget_waits_for_the_main_loop) {
  Counters eager, patient;
  patient.waits = true;
  eager.run(model_of(24), 1);
  patient.run(model_of(24), 2);
  EXPECT(!eager.counted.empty() && patient.counted.empty());
  patient.run(model_of(24), 30);
  EXPECT(patient.measured() == Symbols{1, 3, 5, 7});
  for (const Slot& slot : patient.slots) EXPECT(slot.round == patient.slots[0].round);
}

// Each context has a scheduler, and they share one spool.
SCENARIO(random_programs_in_several_contexts) {
  std::deque<Counters> contexts(3);
  on_threads(contexts.size(), [&](unsigned seed) {
    std::mt19937 random(seed);
    Counters& counters = contexts[seed];
    counters.uniform = {1, 5, 9};
    counters.pays_for = [&](Symbols all) { return random() % 4 ? all : Symbols{*all.begin()}; };
    for (uint32_t loop = 0; loop < 40; ++loop) {
      Sequence step(1 + random() % (loop % 10 ? 8 : 300));
      for (Symbol& symbol : step) symbol = random() % (10 + 4 * loop);
      counters.waits = random() % 4 == 0;
      counters.weighty = loop % 4;
      counters.run(step, 1 + random() % 24, 1 + random() % 200);
    }
  });

  std::map<uint32_t, const Counters*> owners;
  std::map<std::pair<uint32_t, uint32_t>, Symbol> positions;
  for (const Counters& counters : contexts) {
    EXPECT(counters.slots.size() > 100);
    for (const Slot& slot : counters.slots) {
      const Symbol symbol = counters.launched[slot.launch];
      EXPECT(owners.emplace(slot.round, &counters).first->second == &counters);
      EXPECT(positions.insert({{slot.round, slot.position}, symbol}).first->second == symbol);
    }
  }
}

SCENARIO(budgets_go_to_the_most_time) {
  // Three passes of the first three take 0.3, 3 and 0.6 s. The others cost little for each counted launch.
  const std::vector<Budget::Candidate> candidates = {{1, 1, false, 1e8},
                                                     {3, 10, false, 1e8},
                                                     {5, 2, false, 1e8},
                                                     {7, 9000, true, 1e3},
                                                     {9, 9000, false, 1e3}};
  EXPECT(Budget(0.1).choose(candidates, kPasses).empty());
  EXPECT(Budget(1.2).choose(candidates, kPasses) == Symbols{5, 7});
  EXPECT(Budget(3.7).choose(candidates, kPasses) == Symbols{3, 7});
  EXPECT(Budget(1000).choose(candidates, kPasses).size() == candidates.size());

  Budget promised(3.7), spent(3.7), none(0);
  EXPECT(!promised.choose(candidates, kPasses).empty() && promised.choose(candidates, kPasses).empty());
  spent.spend(2.5);
  EXPECT(!spent.exhausted() && spent.choose(candidates, kPasses) == Symbols{5, 7});
  spent.spend(2);
  none.spend(1e6);
  EXPECT(spent.exhausted() && !none.limited() && !none.exhausted());
}
