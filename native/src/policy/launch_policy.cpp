#include "policy/launch_policy.h"

#include <algorithm>

#include "policy/authorship.h"
#include "policy/log.h"

namespace lanescope {
namespace {

// Up to this many launches of libraries' kernels, a program may end before it has a steady state, so its
// launches are measured as they come.
constexpr uint64_t kSmallProgramLaunches = 256;

// The seconds that each kind of decision may cost the program in all.
constexpr double kRerunSeconds = 1.5, kSmallProgramRerunSeconds = 20, kRerunLinesSeconds = 12;
constexpr double kGlanceSeconds = 0.25, kWantedGlanceSeconds = 8, kSampleLinesSeconds = 1.5;
// Where the counters cannot be sampled, this pays for exact counts of the main loop's other kernels.
constexpr double kSecondsInPlaceOfWindows = 1.5;
// Where shapes change from step to step, only the layers repeat. They count as the main loop once a kernel of
// theirs has been launched this often.
constexpr uint64_t kLaunchesInLastingLayers = 512;
// A function may have a new shape, or a new build, in every step.
constexpr uint32_t kMostRerunsOfFunction = 12;
// Reruns take kernels as they come, so they get only this share of a budget, and none of a small one.
constexpr double kRerunShareOfBudget = 0.25, kLeastBudgetForReruns = 4;

// How long to wait at first for work that may be waiting for the program. Each wait that fails halves it, so
// that a program which always waits loses little.
constexpr double kDoubtingSeconds = 0.1, kDoubtingWhenToldSeconds = 1;
constexpr double kShortestWaitSeconds = 1e-4;

// The first two launches warm up. A window opens at the third, and lines are sampled at the fifth.
constexpr uint64_t kGlanceAtLaunch = 3, kSampleLinesAtLaunch = 5, kPatientGlanceAtLaunch = 8;
constexpr double kGlanceIntervalNs = 10e3, kShortestGlancedNs = 5e3, kSamplesInLongKernel = 400;

// A driver queues about a thousand launches, which of kernels this long are a tenth of a second's work.
constexpr double kOutrunKernelNs = 100e3;
constexpr HostRecording kEarlyHostRecording{48, 0, 1e9};

constexpr uint32_t kLaunchesSampledPerSignature = 3;
constexpr size_t kLongStep = 128;
// A round of passes costs about a second, so the user's kernels must take this share of a framework's step.
constexpr double kLeastShareOfStep = 0.02;
// The GPU time that a short loop must have taken to be measured, once set-up loops have been seen.
constexpr double kWeightyLoopNs = 50e6, kWeightyLayersNs = 2e6;

// Countable launches have the odd symbols. The others' shapes must not keep the rest from repeating.
Symbol countable_symbol(uint32_t signature) { return 2 * signature + 1; }
Symbol other_symbol(uint32_t code) { return 2 * code; }
bool is_countable(Symbol symbol) { return symbol % 2; }
uint32_t signature_of(Symbol symbol) { return symbol / 2; }

bool may_count(const Launch& launch) {
  return launch.selected && launch.signature && !launch.code.collective;
}

// How often each of the symbols comes in the step.
std::map<Symbol, size_t> positions_in(const std::vector<Symbol>& step, const std::set<Symbol>& symbols) {
  std::map<Symbol, size_t> positions;
  for (Symbol symbol : step) {
    if (symbols.count(symbol)) ++positions[symbol];
  }
  return positions;
}

bool is_trusted(const Code& code) {
  const Author author = code.author;
  return !code.collective &&
         (author == Author::Framework || author == Author::Vendor || author == Author::Compiler);
}

const char* words_for(Refusal why) {
  switch (why) {
    case Refusal::MayWait: return "its code may wait for the host or another launch";
    case Refusal::CodeUnknown: return "its code was not seen";
    case Refusal::WritesBeyondArguments: return "it may write to memory that its arguments do not show";
    case Refusal::ReachesHostMemory: return "it can reach memory that the host may write";
    case Refusal::MemoryIsShared: return "another GPU or process may write to its memory";
    case Refusal::TooMuchMemory: return "there is no room for a copy of its memory";
    case Refusal::GpuNotIdle: return "earlier work had not finished";
    case Refusal::GpuPartitioned: return "the GPU is shared through MPS or green contexts";
    case Refusal::OutOfTime: return "the time for reruns is spent";
  }
  return "";
}

}  // namespace

LaunchPolicy::LaunchPolicy(PolicyHost& host, KernelTimes& times, const Orders& orders, Options options)
    : host_(host),
      times_(times),
      orders_(orders),
      options_(options),
      budget_(orders.budget_seconds),
      budget_in_place_of_windows_(kSecondsInPlaceOfWindows),
      patience_seconds_(options.replay == Replay::Auto ? kDoubtingSeconds : kDoubtingWhenToldSeconds) {}

Decision LaunchPolicy::decide(const Launch& launch) {
  began_ = host_.seconds();
  library_launches_ += launch.code.author != Author::User;
  Seen& seen = launch.graph ? graphs_[launch.graph] : signatures_[launch.signature];
  if (!seen.launches && launch.signature) {
    codes_.try_emplace(launch.code.id, Known{launch.code, {}});
    code_of_[launch.signature] = launch.code.id;
    if (lacks_windows(launch)) in_place_of_windows_.insert(launch.signature);
  }
  seen.launches += launch.selected;

  Decision decision = budget_.exhausted() ? Decision{} : choose(launch, seen);
  const bool first = launch.graph ? seen.launches == 1 : launch.first_launch;
  const bool may_be_sampled = launch.code.has_lines || wants_exact(launch) || decision.lines;
  decision.introduce =
      first && orders_.lines && may_be_sampled && launch.code.wanted && !launch.code.collective;
  record_host_early(launch, seen);
  action_ = decision.action;
  seen.launched_at = host_.seconds();
  return decision;
}

void LaunchPolicy::after_launch(const Launch& launch) {
  const bool was_in_pass = in_pass();
  note_in_flight(launch);
  if (scheduler_ && !budget_.exhausted()) scheduler_->after_launch();
  // A launch that is only traced gets here before it is made, so a wait just now did not see it.
  note_in_flight(launch);
  if (action_ == Decision::Trace && was_in_pass == in_pass()) return;
  const double seconds = host_.seconds() - began_;
  spent_seconds_[std::exchange(action_, Decision::Trace)] += seconds;
  budget_.spend(seconds);
}

// The window planner follows the trace. A short loop of long kernels has all been queued by the time that the
// trace shows it to be steady.
void LaunchPolicy::record_host_early(const Launch& launch, const Seen& seen) {
  if (recorded_host_ || !orders_.host_steps || !is_small_program() || seen.launches < kGlanceAtLaunch) return;
  if (!launch.signature || launch.code.author == Author::User || only_fills(launch.code.name)) return;
  if (times_.mean_ns(launch.signature) < kOutrunKernelNs) return;
  log_decision("%.80s: the host can run far ahead of it, so it is recorded now", launch.code.name);
  recorded_host_ = true;
  host_wish_ = kEarlyHostRecording;
}

void LaunchPolicy::note_in_flight(const Launch& launch) {
  if (!launch.signature) doubt_in_flight_ = true;
  else if (!is_trusted(launch.code)) codes_in_flight_.insert(launch.code.id);
}

Decision LaunchPolicy::choose(const Launch& launch, Seen& seen) {
  const Replay replay = options_.replay;
  std::optional<Decision> decision =
      replay == Replay::Auto || replay == Replay::Step ? count_in_step(launch) : count_as_told(launch, seen);
  if (decision || in_pass() || !launch.selected || launch.code.collective)
    return decision.value_or(Decision{});
  if (replay == Replay::Auto && seen.launches == 1) decision = rerun(launch);
  if (!decision && (replay == Replay::Auto || launch.graph)) decision = look_passively(launch, seen);
  return decision.value_or(Decision{});
}

bool LaunchPolicy::wants_exact(const Launch& launch) const {
  const bool worth_it =
      options_.replay != Replay::Auto || orders_.all_exact || launch.code.author == Author::User;
  return worth_it && may_count(launch);
}

// Only a window would have measured it, and there can be none.
bool LaunchPolicy::lacks_windows(const Launch& launch) const {
  return orders_.passive && !options_.can_sample && may_count(launch) && !wants_exact(launch) &&
         !only_fills(launch.code.name);
}

bool LaunchPolicy::is_small_program() const { return library_launches_ <= kSmallProgramLaunches; }

std::optional<Decision> LaunchPolicy::count_in_step(const Launch& launch) {
  const bool in_place_of_window = in_place_of_windows_.count(launch.signature);
  const bool countable = (wants_exact(launch) || in_place_of_window) && !launch.fleeting;
  if (!scheduler_) {
    const std::optional<Passes> passes = countable ? plan_passes() : std::nullopt;
    if (!passes) return std::nullopt;
    budget_.spend(host_.seconds() - std::exchange(began_, host_.seconds()));
    scheduler_.emplace(static_cast<PassSink&>(*this), passes->count + orders_.lines, passes->tolerance);
  }
  const Symbol symbol = countable ? countable_symbol(launch.signature) : other_symbol(launch.code.id);
  const auto pass = scheduler_->before_launch({symbol, countable, launch.thread, launch.correlation});
  const std::optional<Passes> passes = pass ? host_.passes() : std::nullopt;
  // Their code is not kept, so the pass that samples lines has nothing to give them.
  if (!passes || (in_place_of_window && *pass == passes->count)) return std::nullopt;
  if (wait_until_idle()) return Decision{Decision::Count, *pass};
  refuse(launch.signature, Refusal::GpuNotIdle);
  return std::nullopt;
}

std::optional<Decision> LaunchPolicy::count_as_told(const Launch& launch, const Seen& seen) {
  const std::optional<Passes> passes = wants_exact(launch) ? host_.passes() : std::nullopt;
  if (!passes) return std::nullopt;
  Decision decision{Decision::Count, options_.application_pass};
  if (options_.replay == Replay::Kernel) {
    decision.action = Decision::Rerun;
    decision.lines = orders_.lines && seen.launches == 1 && !budget_.limited();
  } else if (orders_.lines) {
    if (seen.launches > kLaunchesSampledPerSignature) return std::nullopt;
    decision.pass = passes->count;
  } else if (decision.pass >= passes->count) {
    // Another chip in the machine needs more passes than this one.
    return std::nullopt;
  }
  return wait_until_idle() ? std::optional(decision) : std::nullopt;
}

std::optional<Decision> LaunchPolicy::rerun(const Launch& launch) {
  const bool pointed_at = options_.in_block && launch.signature && is_small_program();
  if (!wants_exact(launch) && !pointed_at) return std::nullopt;
  const bool own = launch.code.author == Author::User, small = is_small_program();
  if (small) small_rerun_seconds_ = spent_seconds_[Decision::Rerun];
  const double spent =
      spent_seconds_[Decision::Rerun] - (small || budget_.limited() ? 0 : small_rerun_seconds_);
  double allowance = small && (own || orders_.all_exact) ? kSmallProgramRerunSeconds : kRerunSeconds;
  if (budget_.limited())
    allowance = budget_.limit() < kLeastBudgetForReruns ? 0 : kRerunShareOfBudget * budget_.limit();

  // In order of what each costs to find out.
  const auto refusal = [&]() -> std::optional<Refusal> {
    if (spent >= allowance) return Refusal::OutOfTime;
    if (!orders_.all_exact && reruns_[launch.code.function] >= kMostRerunsOfFunction)
      return Refusal::OutOfTime;
    if (!wait_until_idle()) return Refusal::GpuNotIdle;
    if (const auto alone = refusal_to_run_alone(launch.code.id)) return alone;
    if (hazards_of(launch.code.id).writes_beyond_arguments) return Refusal::WritesBeyondArguments;
    return host_.save_memory();
  };
  if (!plan_passes()) return std::nullopt;
  if (const std::optional<Refusal> why = refusal()) {
    refuse(launch.signature, *why);
    return std::nullopt;
  }
  ++reruns_[launch.code.function];
  if (scheduler_) scheduler_->note_replayed(countable_symbol(launch.signature));
  Decision decision{Decision::Rerun};
  // In a large program the kernel is likely to come again, and is then sampled for less.
  const bool has_use_for_lines = orders_.all_exact ? small || launch.code.has_lines : small && own;
  decision.lines = orders_.lines && has_use_for_lines && !budget_.limited() && spent < kRerunLinesSeconds;
  log_decision("%.80s: rerunning its first launch%s", launch.code.name,
               decision.lines ? ", and sampling it" : "");
  return decision;
}

// The window planner waits for a steady state. This is for launches that may be over before there is one.
std::optional<Decision> LaunchPolicy::look_passively(const Launch& launch, Seen& seen) {
  if (!launch.graph && !launch.signature) return std::nullopt;
  const bool pointed_at = wants_exact(launch) || options_.in_block;
  const bool left_out = !launch.graph && pointed_at && (refused_.count(launch.signature) || !plan_passes());
  const bool has_had_its_share = reruns_[launch.code.function] >= kMostRerunsOfFunction;
  if (left_out && seen.launches == 1 && is_small_program() && !has_had_its_share)
    return glance(launch, seen, kWantedGlanceSeconds);
  if (!is_small_program() || (!launch.graph && pointed_at && !left_out)) return std::nullopt;

  if (!seen.glanced && seen.launches >= kGlanceAtLaunch && orders_.passive && !only_fills(launch.code.name)) {
    if (launch.graph) return glance(launch, seen, kWantedGlanceSeconds);
    // A model's layers launch the same kernel a few times too, and are not worth waiting for a busy sampler.
    const bool may_wait =
        seen.launches >= kPatientGlanceAtLaunch || host_.window_state() != WindowState::Busy;
    if (!may_wait || spent_seconds_[Decision::Glance] >= kGlanceSeconds || !knows_times(launch.signature, 1))
      return std::nullopt;
    if (times_.mean_ns(launch.signature) >= kShortestGlancedNs) return glance(launch, seen, kGlanceSeconds);
    seen.glanced = true;
  }
  const bool wants_lines = orders_.lines && launch.code.has_lines && (launch.graph || left_out);
  if (!wants_lines || seen.launches != kSampleLinesAtLaunch) return std::nullopt;
  // A kernel that steps can count gets its lines from them.
  if (wants_exact(launch) && plan_passes() && !refusal_to_run_alone(launch.code.id)) return std::nullopt;
  if (spent_seconds_[Decision::SampleLines] >= kSampleLinesSeconds || !wait_until_idle()) return std::nullopt;
  log_decision("%.80s: sampling the lines of launch %d", launch.code.name, int(kSampleLinesAtLaunch));
  Decision decision{Decision::SampleLines};
  decision.longest_ns = 1e9 * (host_.seconds() - seen.launched_at);
  return decision;
}

std::optional<Decision> LaunchPolicy::glance(const Launch& launch, Seen& seen, double allowance_seconds) {
  seen.glanced = true;
  if (!orders_.passive || spent_seconds_[Decision::Glance] >= allowance_seconds) return std::nullopt;
  // It would cost more than a small budget allows, and take the counters from the rounds that it pays for.
  if (budget_.limited() && !launch.graph) return std::nullopt;
  if (!wait_until_idle() || host_.window_state() == WindowState::Open) return std::nullopt;
  Decision decision{Decision::Glance};
  const double known_ns = launch.signature ? times_.mean_ns(launch.signature) : 0;
  decision.window = {CounterList::Detail, std::max(kGlanceIntervalNs, known_ns / kSamplesInLongKernel)};
  log_decision("%.80s: opening a window before launch %d", launch.code.name, int(seen.launches));
  return decision;
}

// Planning and reading code each hold the launch up for a third of a second, the first time. Work that is
// waiting for this launch might give up meanwhile, so both are done only while the GPU is idle.
std::optional<Passes> LaunchPolicy::plan_passes() {
  has_planned_ = has_planned_ || options_.replay != Replay::Auto || wait_until_idle();
  return has_planned_ ? host_.passes() : std::nullopt;
}

const Hazards& LaunchPolicy::hazards_of(uint32_t code) {
  Known& known = codes_.at(code);
  if (!known.hazards)
    known.hazards = is_trusted(known.code) ? Hazards{false, false, false} : host_.inspect(known.code);
  return *known.hazards;
}

std::optional<Refusal> LaunchPolicy::refusal_to_run_alone(uint32_t code) {
  if (options_.replay != Replay::Auto) return std::nullopt;
  if (host_.is_partitioned()) return Refusal::GpuPartitioned;
  const Known& known = codes_.at(code);
  if (!known.hazards && !is_trusted(known.code) && !wait_until_idle()) return Refusal::GpuNotIdle;
  const Hazards& hazards = hazards_of(code);
  if (hazards.code_unknown) return Refusal::CodeUnknown;
  return hazards.may_wait ? std::optional(Refusal::MayWait) : std::nullopt;
}

void LaunchPolicy::refuse(uint32_t signature, Refusal why) {
  if (!refused_.insert(signature).second) return;
  log_decision("%.80s: not run alone, since %s", codes_.at(code_of_.at(signature)).code.name, words_for(why));
  host_.note_refusal(signature, why);
}

bool LaunchPolicy::wait_until_idle() {
  const auto may_wait = [&](uint32_t id) {
    const Known& known = codes_.at(id);
    // With --replay the user vouches for all but collectives.
    if (options_.replay != Replay::Auto) return known.code.collective;
    return !known.hazards || known.hazards->may_wait;
  };
  const bool doubt =
      doubt_in_flight_ || std::any_of(codes_in_flight_.begin(), codes_in_flight_.end(), may_wait);
  const double began = host_.seconds();
  const bool idle = host_.wait_until_idle(doubt ? patience_seconds_ : kTrustingSeconds);
  if (idle) {
    // The wait was for the program's own work, so it is no cost of counting.
    began_ += host_.seconds() - began;
    codes_in_flight_.clear();
    doubt_in_flight_ = false;
    return true;
  }
  if (patience_seconds_ > kShortestWaitSeconds)
    log_decision("the GPU was not idle after %.1f ms, and may be waiting for the program",
                 1e3 * patience_seconds_);
  patience_seconds_ = std::max(patience_seconds_ / 2, kShortestWaitSeconds);
  doubt_in_flight_ = true;
  return false;
}

// False while it is worth waiting for a flush of the trace, which is asked for once.
bool LaunchPolicy::knows_times(uint32_t signature, size_t launches) {
  if (times_.launches(signature) >= launches || !asked_times_.emplace(signature, launches).second)
    return true;
  return !(wants_times_ = wants_times_ || wait_until_idle());
}

bool LaunchPolicy::knows_times(const std::vector<Symbol>& step, const std::set<Symbol>& symbols) {
  bool known = true;
  for (const auto& [symbol, positions] : positions_in(step, symbols))
    known &= knows_times(signature_of(symbol), positions);
  return known;
}

std::vector<Sample> LaunchPolicy::end_pass(const std::vector<uint32_t>& launches) {
  return host_.end_pass(launches, wait_until_idle());
}

bool LaunchPolicy::is_uniform(Symbol symbol, size_t positions) {
  return times_.is_uniform(signature_of(symbol), positions);
}

bool LaunchPolicy::is_weighty(const Repetition& found) {
  double step_ns = 0;
  for (Symbol symbol : found.step) {
    if (is_countable(symbol) && knows_times(signature_of(symbol), 1))
      step_ns += times_.mean_ns(signature_of(symbol));
  }
  // Under `auto` the layers of a model may be all the repetition that there is.
  const double least_ns = options_.replay == Replay::Auto ? kWeightyLayersNs : kWeightyLoopNs;
  return step_ns * found.span / found.step.size() >= least_ns;
}

std::set<Symbol> LaunchPolicy::worth_counting(const Repetition& found, std::set<Symbol> symbols) {
  const bool lasts = is_main_loop(found) || std::any_of(symbols.begin(), symbols.end(), [&](Symbol symbol) {
                       return signatures_[signature_of(symbol)].launches >= kLaunchesInLastingLayers;
                     });
  std::set<Symbol> wanted, others;
  for (Symbol symbol : symbols) {
    if (!in_place_of_windows_.count(signature_of(symbol))) wanted.insert(symbol);
    else if (lasts) others.insert(symbol);
  }
  if (options_.replay == Replay::Auto && !orders_.all_exact && !is_small_program()) {
    if (!knows_times(found.step, wanted)) return {};
    double own_ns = 0;
    for (Symbol symbol : wanted) own_ns += times_.total_ns(signature_of(symbol));
    if (own_ns < kLeastShareOfStep * times_.total_ns()) wanted.clear();
  }
  symbols = safe_and_affordable(found.step, wanted, budget_);
  symbols.merge(safe_and_affordable(found.step, others, budget_in_place_of_windows_));
  return symbols;
}

std::set<Symbol> LaunchPolicy::safe_and_affordable(const std::vector<Symbol>& step,
                                                   const std::set<Symbol>& symbols, Budget& budget) {
  const bool needs_times = budget.limited() || step.size() > kLongStep;
  if (symbols.empty() || (needs_times && !knows_times(step, symbols))) return {};
  std::set<Symbol> safe;
  std::vector<Budget::Candidate> candidates;
  for (const auto& [symbol, positions] : positions_in(step, symbols)) {
    const uint32_t signature = signature_of(symbol);
    if (const auto why = refusal_to_run_alone(code_of_.at(signature))) {
      refuse(signature, *why);
      continue;
    }
    const bool uniform = step.size() > kLongStep && is_uniform(symbol, positions);
    candidates.push_back({symbol, positions, uniform, times_.mean_ns(signature)});
    safe.insert(symbol);
  }
  const std::optional<Passes> passes = host_.passes();
  if (!passes) return {};
  return budget.limited() ? budget.choose(std::move(candidates), passes->count + orders_.lines) : safe;
}

}  // namespace lanescope
