#include "cuda/context_counters.h"

#include <utility>

#include "cuda/own_work.h"
#include "markers/ranges.h"
#include "sampling/rehearsal.h"

namespace lanescope {
namespace {

// `auto` replays new kernels for this long, and goes on up to the limit for the first few,
// so that a short program without a loop is measured whole.
constexpr double kReplaySeconds = 1.5, kMostReplaySeconds = 10;
constexpr uint32_t kKernelsAlwaysReplayed = 20;
// Reruns take kernels as they come, so they get only this share of a budget, and none of a small one.
constexpr double kReplayShareOfBudget = 0.25, kLeastBudgetForReplay = 4;
// Replay saves the GPU's memory first, and that is slow unless the copy fits on the GPU or is small.
constexpr size_t kSmallMemoryBytes = size_t(2) << 30;

constexpr double kIdleSecondsBeforeRelease = 1;
constexpr std::chrono::milliseconds kFirstRetry(200);
constexpr uint32_t kMostBusyRefusals = 10;
constexpr uint32_t kLaunchesSampledPerSignature = 3;
constexpr size_t kLongStep = 128;
constexpr double kGraphSamplingSeconds = 0.7;
// The GPU time that a short loop must have taken to be measured, once set-up loops have been seen.
constexpr double kWeightyLayersNs = 2e6, kWeightyLoopNs = 50e6;

// Countable launches have the odd symbols.
Symbol symbol_of(const Signature& signature) { return 2 * signature.id + 1; }
bool is_exact(Symbol symbol) { return symbol % 2; }
uint32_t signature_of(Symbol symbol) { return symbol / 2; }

bool is_countable(const WatchedLaunch& launch) {
  return launch.selected && launch.signature.id && !launch.signature.collective;
}

// The shape of a launch that steps cannot count must not keep the rest from repeating.
StepLaunch as_step_launch(const WatchedLaunch& launch) {
  const bool exact = is_countable(launch) && !launch.signature.fleeting;
  return {exact ? symbol_of(launch.signature) : 2 * launch.signature.code, exact, this_thread_id(),
          launch.correlation};
}

}  // namespace

ContextCounters::ContextCounters(Services& services, CUcontext context, uint32_t device)
    : services_(services),
      context_(context),
      device_(device),
      sampling_(services, context, device,
                [this] {
                  if (captures_) captures_->release();
                }),
      collectives_(services.driver),
      budget_(services.wishes.budget_seconds) {}

bool ContextCounters::before_launch(const WatchedLaunch& launch) {
  chosen_pass_.reset();
  work_began_ = Clock::now();
  if (!closed_ && budget_.exhausted() && collectives_.have_finished()) close();
  if (closed_) return false;
  const Signature& signature = launch.signature;
  if (is_countable(launch)) prepare();

  const std::optional<uint32_t> pass = captures_ && !retry_at_ ? choose_pass(launch) : std::nullopt;
  if (signature.first_launch && signature.wanted && !signature.collective) introduce(launch);
  if (launch.call.graph) before_graph(launch);
  // Tracing could not be resumed after this launch.
  if (pass && *pass != sampling_pass() && PcSampler::open_in_process() > sampling_.open_samplers())
    return false;
  if (!pass || !wait_until_idle()) return false;
  if (*pass != kAllPasses) sampling_.stop_lingering();
  if (services_.quirks.introductions_linger && PcSamplingEnabled::is_stuck())
    throw std::runtime_error(
        "CUPTI could not stop sampling, so counting would end the trace. Use --metrics without --set.");
  chosen_pass_ = pass;
  if (*pass == sampling_pass() || *pass == kAllPasses)
    sampling_.note_footprint(launch.call, launch.correlation);
  if (*pass != sampling_pass()) return true;

  sample_launch();
  return false;
}

bool ContextCounters::start_counting(const WatchedLaunch& launch) {
  const uint32_t pass = *chosen_pass_;
  end_sampling_pass();
  if (captures_->open_pass() && (pass_is_over_ || captures_->open_pass() != pass)) captures_->end();
  pass_is_over_ = false;
  if (pass == kAllPasses) {
    replay_output_.emplace(captures_->needs_reruns() ? 1 : captures_->plan().replay_passes);
    const Clock::time_point began = Clock::now();
    if (!budget_.limited())
      replay_output_->add_runs(sampling_.rehearse(launch.call, launch.signature, launch.correlation));
    replay_seconds_ -= seconds_since(began);
    if (captures_->needs_reruns()) return counting_ = count_by_reruns(launch);
  }
  if (!captures_->open_pass()) captures_->begin(pass);
  captures_->set_counting(true);
  return counting_ = true;
}

// The program's own launch then runs on the memory as it was, with no pass open.
bool ContextCounters::count_by_reruns(const WatchedLaunch& launch) {
  const OwnWork alone;
  if (!alone) {
    sampling_.stop_lingering();
    return false;
  }
  Rehearsal rehearsal(services_, context_, launch.call);
  if (sampling_.is_lingering()) rehearsal.run();
  sampling_.stop_lingering();
  captures_->begin(kAllPasses);
  captures_->count_reruns([&] { rehearsal.undo(); }, [&] { rehearsal.run(); });
  replay_output_->add_runs(rehearsal.runs());
  return true;
}

void ContextCounters::launch_returned(const WatchedLaunch& launch) {
  // What the kernel prints comes out only once it is waited for.
  if (replay_output_ && captures_->needs_reruns()) services_.driver.synchronize();
  replay_output_.reset();
  sampling_.after_launch(launch.correlation);
  if (counting_) captures_->set_counting(false);
}

void ContextCounters::after_launch(const WatchedLaunch& launch, bool launched) {
  if (closed_) return;
  if (launched && launch.signature.collective) note_collective(launch.call.stream);
  if (std::exchange(counting_, false)) {
    if (launched) captures_->add(launch.correlation);
    if (chosen_pass_ == kAllPasses || captures_->is_full()) captures_->end();
    if (chosen_pass_ == kAllPasses) replay_seconds_ += seconds_since(work_began_);
  }
  const bool in_pass = scheduler_ && scheduler_->in_pass();
  if (scheduler_) scheduler_->after_launch();
  if (chosen_pass_) last_used_ = Clock::now();
  if (chosen_pass_ || (in_pass && !scheduler_->in_pass())) budget_.spend(seconds_since(work_began_));
}

void ContextCounters::trace_flushed() {
  awaits_times_ = false;
  if (trace_state_ == TraceState::Awaited) trace_state_ = TraceState::Flushed;
}

bool ContextCounters::holds_counters_idly() const {
  const bool holds = sampling_.is_lingering() || (captures_ && captures_->holds_counters());
  return holds && !(scheduler_ && scheduler_->in_pass()) &&
         seconds_since(last_used_) > kIdleSecondsBeforeRelease;
}

void ContextCounters::release() {
  if (!collectives_.have_finished()) return;
  sampling_.stop_lingering();
  if (captures_) captures_->release();
}

void ContextCounters::close() {
  closed_ = true;
  sampling_.stop_lingering();
  end_sampling_pass();
  if (captures_) captures_->release();
}

void ContextCounters::fail(const std::exception& error) {
  const bool busy = status_of(error) == CUPTI_ERROR_HARDWARE_BUSY && ++busy_refusals_ < kMostBusyRefusals;
  if (!closed_)
    services_.spool.report(busy ? Problem::CountersBusy : Problem::NoCounters, status_of(error),
                           error.what());
  counting_ = false;
  chosen_pass_.reset();
  replay_output_.reset();
  if (captures_) captures_->abandon();
  sampling_.stop_lingering();
  if (!busy) return close();
  // Waiting here would stall the rank that has them, at its next collective.
  scheduler_.reset();
  retry_at_ = Clock::now() + kFirstRetry * (1 << (busy_refusals_ - 1));
}

void ContextCounters::prepare() {
  if (retry_at_ && Clock::now() < *retry_at_) return;
  retry_at_.reset();
  if (!captures_) {
    captures_.emplace(services_, context_, device_);
    budget_.spend(seconds_since(work_began_));
  }
  const uint32_t replay = services_.settings.replay;
  if (!scheduler_ && (replay == LANESCOPE_REPLAY_AUTO || replay == LANESCOPE_REPLAY_STEP)) {
    scheduler_.emplace(static_cast<PassSink&>(*this), sampling_pass() + services_.wishes.sample_pcs,
                       captures_->plan().tolerance);
  }
}

std::optional<uint32_t> ContextCounters::choose_pass(const WatchedLaunch& launch) {
  const uint32_t replay = services_.settings.replay;
  if (scheduler_) {
    if (const auto pass = scheduler_->before_launch(as_step_launch(launch))) return pass;
  }
  if (!is_countable(launch) || replay == LANESCOPE_REPLAY_STEP) return std::nullopt;
  if (replay == LANESCOPE_REPLAY_KERNEL) return kAllPasses;
  if (replay == LANESCOPE_REPLAY_APPLICATION) return choose_for_application(launch.signature);
  const Symbol symbol = symbol_of(launch.signature);
  if (scheduler_->in_pass() || scheduler_->was_replayed(symbol) || !replay_is_cheap()) return std::nullopt;
  scheduler_->note_replayed(symbol);
  ++replays_;
  return kAllPasses;
}

std::optional<uint32_t> ContextCounters::choose_for_application(const Signature& signature) {
  if (services_.wishes.sample_pcs) {
    longest_ns_ = total_ns_ = services_.wishes.longest_kernel_ns;
    return ++sampled_launches_[signature.id] <= kLaunchesSampledPerSignature ? std::optional(sampling_pass())
                                                                             : std::nullopt;
  }
  // Another chip in the machine may need more passes than this one.
  const uint32_t pass = services_.settings.pass;
  return pass < sampling_pass() ? std::optional(pass) : std::nullopt;
}

bool ContextCounters::replay_is_cheap() {
  if (replay_ruled_out_ ||
      replay_seconds_ > (replays_ < kKernelsAlwaysReplayed ? kMostReplaySeconds : kReplaySeconds))
    return false;
  if (budget_.limited() &&
      (budget_.limit() < kLeastBudgetForReplay || budget_.spent() > kReplayShareOfBudget * budget_.limit()))
    return false;
  // Putting memory back would undo what others wrote to it meanwhile.
  const bool shared = services_.other_writers.possible() || collectives_.seen_any();
  size_t free = 0, total = 0;
  services_.driver.memory_info.require(&free, &total);
  replay_ruled_out_ =
      shared || (captures_->plan().replay_passes > 1 && total - free > std::max(free, kSmallMemoryBytes));
  if (replay_ruled_out_)
    services_.spool.report(shared ? Problem::ReplayUnsafe : Problem::ReplayTooCostly, 0, "");
  return !replay_ruled_out_;
}

// Work still running on other streams would be counted too. The wait is for the program's own work.
bool ContextCounters::wait_until_idle() {
  const Clock::time_point began = Clock::now();
  if (!collectives_.have_finished()) return false;
  services_.driver.synchronize.require();
  work_began_ += Clock::now() - began;
  return true;
}

void ContextCounters::introduce(const WatchedLaunch& launch) {
  if (services_.quirks.introductions_linger && (launch.signature.collective || !collectives_.have_finished()))
    return;
  sampling_.introduce(launch.call);
  last_used_ = Clock::now();
}

void ContextCounters::before_graph(const WatchedLaunch& launch) {
  const CUgraphExec graph = launch.call.graph;
  if (!sampling_.knows_graph(graph)) introduce(launch);
  if (!sampling_.wants_graph(graph) || !launch.selected || launch.signature.collective) return;
  if (sampling_.in_pass() || (scheduler_ && scheduler_->in_pass())) return;
  if (budget_.limited() && budget_.spent() + kGraphSamplingSeconds > budget_.limit()) return;
  if (!wait_until_idle()) return;
  if (sampling_.sample_graph(graph)) budget_.spend(kGraphSamplingSeconds);
}

void ContextCounters::sample_launch() {
  if (!sampling_began_ns_) sampling_began_ns_ = now_ns();
  sampling_.sample_launch(longest_ns_, total_ns_);
}

void ContextCounters::end_sampling_pass() {
  if (!sampling_began_ns_) return;
  sampling_.end_pass();
  services_.spool.write(DisturbanceRecord{std::exchange(sampling_began_ns_, 0), now_ns(), device_, 0});
}

std::vector<Sample> ContextCounters::end_pass(const std::vector<uint32_t>& launches) {
  // Ending a pass waits for the context, so it is left to the next counted launch if that could hang.
  pass_is_over_ = !collectives_.have_finished();
  if (!pass_is_over_) {
    end_sampling_pass();
    if (captures_->open_pass()) captures_->end();
  }
  const std::vector<Sample> samples = captures_->take_samples(launches);
  double longest = 0, total = 0;
  for (const Sample& sample : samples) {
    if (!std::isnan(sample.nanoseconds))
      longest = std::max(longest, sample.nanoseconds), total += sample.nanoseconds;
  }
  if (total) longest_ns_ = longest, total_ns_ = total;
  return samples;
}

void ContextCounters::keep(const Slot& slot) {
  if (slot.pass == sampling_pass()) return;
  services_.spool.write(SlotRecord{device_, slot.round, slot.weight, slot.position, slot.pass, slot.launch});
}

bool ContextCounters::is_uniform(Symbol symbol, size_t positions) {
  return services_.times.is_uniform(signature_of(symbol), positions);
}

bool ContextCounters::is_weighty(const Repetition& found) {
  double step_ns = 0;
  bool unknown = false;
  for (Symbol symbol : found.step) {
    const double ns = is_exact(symbol) ? services_.times.mean_ns(signature_of(symbol)) : 0;
    step_ns += ns;
    unknown |= is_exact(symbol) && !ns && awaited_symbols_.insert(symbol).second;
  }
  if (unknown && wait_until_idle()) awaits_times_ = true;
  // Under `auto` the layers of a model may be all the repetition that there is.
  const bool layers_count = services_.settings.replay == LANESCOPE_REPLAY_AUTO;
  return step_ns * found.span / found.step.size() >= (layers_count ? kWeightyLayersNs : kWeightyLoopNs);
}

std::set<Symbol> ContextCounters::affordable(const std::vector<Symbol>& step, std::set<Symbol> symbols) {
  const bool needs_times = budget_.limited() || step.size() > kLongStep;
  if (needs_times && trace_state_ == TraceState::Stale && wait_until_idle()) {
    trace_state_ = TraceState::Awaited;
    return {};
  }
  if (!budget_.limited()) {
    trace_state_ = TraceState::Stale;
    return symbols;
  }
  std::map<Symbol, size_t> positions;
  for (Symbol symbol : step) positions[symbol] += symbols.count(symbol);
  std::vector<Budget::Candidate> candidates;
  for (Symbol symbol : symbols)
    candidates.push_back({symbol, positions[symbol],
                          step.size() > kLongStep && is_uniform(symbol, positions[symbol]),
                          services_.times.mean_ns(signature_of(symbol))});
  return budget_.choose(std::move(candidates), sampling_pass() + services_.wishes.sample_pcs);
}

}  // namespace lanescope
