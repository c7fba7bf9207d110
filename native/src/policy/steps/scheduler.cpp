#include "policy/steps/scheduler.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "policy/log.h"

namespace lanescope {
namespace {

// Counting a launch costs about a millisecond, and these bound how many a run can pay for.
constexpr size_t kMostSurveyed = 1024;
constexpr size_t kFewEnoughToCountAll = 32, kFewEnoughToSurveyAll = 128;
constexpr uint32_t kMostRoundsPerSymbol = 8;
// After this many broken repetitions in a row, a round waits to see a whole one.
constexpr uint32_t kMostFailures = 2;

// More than a model has layers, if it has few launches in each.
constexpr size_t kRepetitionsOfMainLoop = 32;

// A loop over a model's parameters: several launches for each layer, of next to no time, and soon over.
constexpr size_t kShortestSetUpStep = 4, kLongestSetUpStep = 32, kRepetitionsOfLastingLoop = 16;
constexpr double kLongestSetUpStepNs = 500e3;

constexpr size_t kMostRounds = 16, kMostThreads = 64;
// By then the threads' merged sequence would have repeated, if it ever does.
constexpr size_t kRepetitionsWithinThread = 4;

// Shared, since the contexts of a process share its spool.
std::atomic<uint32_t> last_round_id;

// How many repetitions to search for a longer period in the work.
size_t rows_to_probe(size_t period) { return period <= 8 ? 12 : period <= kMostSurveyed / 4 ? 4 : 0; }

template <typename Samples>
double mean_work(const Samples& samples) {
  double sum = 0;
  for (const Sample& sample : samples) sum += sample.instructions;
  return sum / samples.size();
}

bool has_repeated(const Repetition& found, size_t times) {
  return found.span >= std::min(times * found.step.size(), kMostSurveyed);
}

}  // namespace

bool is_main_loop(const Repetition& found) { return has_repeated(found, kRepetitionsOfMainLoop); }

StepScheduler::StepScheduler(PassSink& sink, uint32_t passes, Tolerance tolerance)
    : sink_(sink), passes_(passes), tolerance_(tolerance) {}

StepScheduler::SymbolState& StepScheduler::state_of(Symbol symbol) {
  if (symbol >= symbols_.size()) symbols_.resize(symbol + 1);
  return symbols_[symbol];
}

std::optional<uint32_t> StepScheduler::before_launch(const StepLaunch& launch) {
  current_ = launch;
  ++launches_;
  SymbolState& state = state_of(launch.symbol);
  state.countable = launch.countable;
  ++state.launches;
  if (launch.countable && !state.claim && !(state.launches & (state.launches - 1))) last_novelty_ = launches_;

  const RoundPtr* starter = nullptr;
  std::optional<Follower::Move> owners_move, starters_move;
  for (const RoundPtr& round : rounds_) {
    if (round->thread != kAllThreads && round->thread != launch.thread) continue;
    const Follower::Move move = round->follower.follow(launch.symbol);
    if (move.broke) note_break(*round);
    if (round == owner_ && move.broke) {
      log_decision("the step broke off in pass %u, which will be counted again", round->turn + 1);
      ++round->failures;
      end_pass();
    }
    if (round == owner_) owners_move = move;
    const bool can_start = move.position == 0u && !round->finished() && round->failures < kMostFailures;
    if (can_start && (!starter || round->period() > (*starter)->period()))
      starter = &round, starters_move = move;
    if (move.completed) {
      round->followed += round->period();
      round->last_completed = launches_;
      round->failures = 0;
      // It was only interrupted, as by an evaluation.
      set_up_loops_ -= std::exchange(round->taken_for_set_up, false);
    }
  }
  if (!owner_ && starter) owner_ = *starter, owners_move = starters_move;

  owner_completed_ = owners_move && owners_move->completed;
  if (!owners_move || !owner_->wanted.count(*owners_move->position)) return std::nullopt;
  counted_positions_.push_back(*owners_move->position);
  counted_launches_.push_back(launch.id);
  return std::min(owner_->turn, passes_ - 1);
}

void StepScheduler::after_launch() {
  if (owner_completed_) commit();
  look_for_step(histories_[kAllThreads], kAllThreads);
  if (histories_.size() <= kMostThreads || histories_.count(current_.thread)) {
    look_for_step(histories_[current_.thread], current_.thread);
  }
}

std::vector<Sample> StepScheduler::end_pass() {
  std::vector<Sample> samples;
  if (!counted_launches_.empty()) samples = sink_.end_pass(counted_launches_);
  counted_positions_.clear();
  counted_launches_.clear();
  owner_ = nullptr;
  return samples;
}

void StepScheduler::commit() {
  const RoundPtr round = owner_;
  const std::vector<size_t> positions = counted_positions_;
  const std::vector<uint32_t> launches = counted_launches_;
  const std::vector<Sample> samples = end_pass();
  if (round->probed_rows) return finish_probe(*round, samples);
  if (round->turn == 0) survey(*round, samples);

  for (size_t i = 0; i < positions.size(); ++i) {
    const auto surveyed = round->wanted.find(positions[i]);
    if (surveyed == round->wanted.end()) continue;
    if (round->turn < passes_)
      sink_.keep({round->id, round->weight, uint32_t(positions[i]), round->turn, launches[i]});
    if (!same_work(surveyed->second.instructions, samples[i].instructions, tolerance_)) {
      round->unsteady.insert(round->follower.step()[positions[i]]);
    }
  }
  // A single pass is counted twice, to learn whether one repetition stands for the others.
  if (++round->turn >= std::max(passes_, 2u)) finish(*round);
}

void StepScheduler::survey(Round& round, const std::vector<Sample>& samples) {
  std::map<Symbol, std::pair<std::vector<size_t>, std::vector<Sample>>> by_symbol;
  auto sample = samples.begin();
  for (const auto& entry : round.wanted) {
    auto& [positions, seen] = by_symbol[round.follower.step()[entry.first]];
    positions.push_back(entry.first);
    seen.push_back(*sample++);
  }
  round.surveyed_ns = 0;
  for (const Sample& each : samples) round.surveyed_ns += each.nanoseconds;
  round.wanted.clear();
  for (const auto& [symbol, launches] : by_symbol) {
    const auto& [positions, seen] = launches;
    const double settled = state_of(symbol).settled_work;
    if (!std::isnan(settled) && same_work(settled, mean_work(seen), tolerance_)) continue;
    const bool all = samples.size() <= kFewEnoughToCountAll;
    for (size_t i : all ? scattered(seen.size(), seen.size()) : representatives(seen))
      round.wanted[positions[i]] = seen[i];
  }
}

void StepScheduler::finish(Round& round) {
  std::map<Symbol, std::vector<Sample>> by_symbol;
  for (const auto& [position, sample] : round.wanted)
    by_symbol[round.follower.step()[position]].push_back(sample);
  for (const auto& [symbol, samples] : by_symbol) {
    state_of(symbol).settled_work = round.unsteady.count(symbol) ? NAN : mean_work(samples);
  }
  round.wanted.clear();
  last_novelty_ = launches_;

  // Launches that look alike may take turns at different work, as two GEMMs with different K do.
  const size_t rows = rows_to_probe(round.period());
  if (round.unsteady.empty() || !round.may_probe || !rows) return;
  Round& probe = open_multiple(round, round.period(), rows, round.unsteady);
  probe.probed_rows = rows;
  probe.unsteady = round.unsteady;
}

void StepScheduler::finish_probe(Round& probe, const std::vector<Sample>& samples) {
  probe.wanted.clear();
  if (const size_t rows = work_period(samples, probe.probed_rows, tolerance_)) {
    open_multiple(probe, probe.period() / probe.probed_rows, rows, probe.unsteady).may_probe = false;
  }
}

StepScheduler::Round& StepScheduler::open_multiple(const Round& base, size_t period, size_t rows,
                                                   const std::set<Symbol>& symbols) {
  Repetition multiple{{}, base.weight + 1};
  for (size_t i = 0; i < period * rows; ++i) multiple.step.push_back(base.follower.step()[i % period]);
  Round& round = open_round(std::move(multiple), base.thread, symbols);
  round.followed = base.followed;
  return round;
}

void StepScheduler::look_for_step(History& history, uint32_t thread) {
  history.add(current_.symbol);
  if (thread != kAllThreads && histories_.size() <= 2) return;
  // Looks grow rarer while nothing new happens, so a long run pays almost nothing.
  std::optional<Repetition> found = history.look_back((launches_ - last_novelty_) / 32);
  if (!found || (thread != kAllThreads && found->span < kRepetitionsWithinThread * found->step.size()))
    return;
  std::set<Symbol> symbols = unmeasured_symbols(*found);
  if (symbols.empty() || !has_lasted(*found, symbols)) return;
  symbols = sink_.worth_counting(*found, std::move(symbols));
  if (!symbols.empty()) open_round(std::move(*found), thread, symbols);
}

void StepScheduler::note_break(Round& round) {
  if (!round.finished() && !std::exchange(round.interrupted, true)) ++interrupted_rounds_;
  if (std::exchange(round.ever_broke, true)) return;
  round.taken_for_set_up = round.period() >= kShortestSetUpStep && round.surveyed_ns < kLongestSetUpStepNs &&
                           round.followed < kRepetitionsOfLastingLoop * round.period();
  set_up_loops_ += round.taken_for_set_up;
}

// A round costs half a second, and a loop is likely to go on for about as long as it has lasted. Two
// repetitions will do, unless this program has shown that its short loops are not worth their passes.
bool StepScheduler::has_lasted(const Repetition& found, const std::set<Symbol>& symbols) {
  const size_t period = found.step.size();
  const auto repeated = [&](size_t times) { return has_repeated(found, times); };
  if (sink_.waits_for_main_loop()) return is_main_loop(found);

  // Loops over layers end before their passes do. One that makes up most of the program so far is no such.
  const size_t wanted =
      std::min<size_t>(2 + kRepetitionsOfLastingLoop / 2 * interrupted_rounds_, kRepetitionsOfLastingLoop);
  if (!repeated(wanted) && found.span < launches_ / 2) return false;
  if (repeated(kRepetitionsOfLastingLoop)) return true;

  // A rerun has measured one launch of each kernel. Only several positions of one would add much to that.
  if (std::all_of(symbols.begin(), symbols.end(), [&](Symbol symbol) { return symbols_[symbol].replayed; })) {
    const size_t positions = std::count_if(found.step.begin(), found.step.end(),
                                           [&](Symbol symbol) { return symbols.count(symbol); });
    if (positions == symbols.size() || !repeated(4)) return false;
  }
  // A program that has one loop in its set-up has more.
  return !set_up_loops_ || period > kLongestSetUpStep || sink_.is_weighty(found);
}

std::set<Symbol> StepScheduler::unmeasured_symbols(const Repetition& found) {
  const size_t period = found.step.size();
  std::set<Symbol> symbols;
  for (Symbol symbol : found.step) {
    const SymbolState& state = symbols_[symbol];
    if (!state.countable || state.rounds >= kMostRoundsPerSymbol) continue;
    if (const Round* claim = state.claim.get()) {
      const uint64_t idle = launches_ - claim->last_completed;
      // What was measured may have been an inner loop, such as the layers, or a warm-up.
      const bool encloses = period >= 2 * claim->period();
      const bool outlasts = found.span >= 2 * (claim->followed + claim->period());
      const bool stalled = !claim->finished() && idle > std::max(found.span, 2 * claim->period());
      // Or it is the main loop, and this only adds an evaluation every few steps: let it finish first.
      if (encloses && !outlasts && !claim->finished() && idle <= period) return {};
      if (!encloses && !outlasts && !stalled) continue;
    }
    symbols.insert(symbol);
  }
  return symbols;
}

StepScheduler::Round& StepScheduler::open_round(Repetition found, uint32_t thread,
                                                const std::set<Symbol>& symbols) {
  const auto round = std::make_shared<Round>(Round{Follower(std::move(found.step)), ++last_round_id,
                                                   uint32_t(found.span), thread, found.span, launches_});
  std::map<Symbol, std::vector<size_t>> positions;
  size_t total = 0;
  for (size_t position = 0; position < round->period(); ++position) {
    const Symbol symbol = round->follower.step()[position];
    if (symbols.count(symbol)) positions[symbol].push_back(position), ++total;
  }
  for (const auto& [symbol, own] : positions) {
    const bool uniform = total > kFewEnoughToSurveyAll && sink_.is_uniform(symbol, own.size());
    const size_t share = uniform ? 1 : std::max<size_t>(1, own.size() * kMostSurveyed / total);
    for (size_t index : scattered(own.size(), share)) round->wanted[own[index]] = {};
    symbols_[symbol].claim = round;
    ++symbols_[symbol].rounds;
  }
  log_decision("a step of %zu launches has repeated %zu times: counting %zu of them, in %u passes",
               round->period(), found.span / round->period(), round->wanted.size(), passes_);
  rounds_.push_back(round);
  last_novelty_ = launches_;
  drop_needless_rounds();
  return *round;
}

void StepScheduler::drop_needless_rounds() {
  const auto drop = [&](std::vector<RoundPtr>::iterator round) {
    if (*round == owner_) end_pass();
    return rounds_.erase(round);
  };
  for (auto round = rounds_.begin(); round != rounds_.end();) {
    const std::vector<Symbol>& step = (*round)->follower.step();
    const bool claims =
        std::any_of(step.begin(), step.end(), [&](Symbol s) { return symbols_[s].claim == *round; });
    round = claims ? round + 1 : drop(round);
  }
  const auto idler = [](const RoundPtr& a, const RoundPtr& b) {
    return a->last_completed < b->last_completed;
  };
  if (rounds_.size() > kMostRounds) drop(std::min_element(rounds_.begin(), rounds_.end(), idler));
}

}  // namespace lanescope
