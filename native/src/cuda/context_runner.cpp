#include "cuda/context_runner.h"

#include <utility>

#include "cuda/tracer.h"
#include "policy/log.h"

namespace lanescope {
namespace {

using Use = Hardware::Use;

// Other processes cannot have the counters while this one holds them.
constexpr double kIdleSecondsBeforeRelease = 1;
// A window takes the counters from a session that has been idle for this long.
constexpr double kIdleSecondsBeforeWindow = 0.1;
constexpr std::chrono::milliseconds kFirstRetry(200), kLongestWaitForWindow(1500), kLongestUrgentWait(400);
constexpr uint32_t kMostBusyRefusals = 10;
// Work may be waiting for another process or GPU in ways that no launch shows.
constexpr double kLongestWaitWhenSharedSeconds = 1;
// The saved copy of a launch's memory may take this share of what is free.
constexpr double kShareOfFreeMemory = 0.5;
constexpr double kLiveIntervalNs = 100e3, kFirstWindowIntervalNs = 10e3;
// How late a tick may end a stretch.
constexpr double kStretchSlackNs = 30e6;
// A shorter delay is lost among those that a host has anyway.
constexpr uint64_t kShortestPauseNs = 500'000;

LaunchPolicy::Options options_of(const Services& services, uint32_t device) {
  const uint32_t replay = services.settings.replay;
  return {replay == LANESCOPE_REPLAY_STEP          ? Replay::Step
          : replay == LANESCOPE_REPLAY_KERNEL      ? Replay::Kernel
          : replay == LANESCOPE_REPLAY_APPLICATION ? Replay::Application
                                                   : Replay::Auto,
          services.settings.pass, services.joined_late, !services.why_no_windows(device)};
}

}  // namespace

ContextRunner::ContextRunner(Services& services, Signatures& signatures, CUcontext context, uint32_t device)
    : services_(services),
      signatures_(signatures),
      context_(context),
      device_(device),
      policy_(*this, services.times, services.orders, options_of(services, device)),
      hardware_(services, context, device),
      lines_(services, hardware_, context, device),
      idle_wait_(services.driver, context),
      alone_(services.launch_gate, std::defer_lock),
      longest_ns_(services.orders.longest_kernel_ns),
      total_ns_(longest_ns_) {}

template <typename Action>
void ContextRunner::guarded(Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    fail(error);
  }
}

ContextRunner::Handling ContextRunner::begin_launch(const Launch& launch, const LaunchCall& call) {
  if (closed_) return Handling::Untouched;
  under_way_.emplace(launch, call);
  Decision decision;
  guarded([&] {
    if (!hardware_.has_passive() && launch.selected) start_windows();
    if (services_.only_samples()) return;
    if (const uint64_t held = services_.streams_held; held != std::exchange(streams_held_, held))
      policy_.note_held_stream();
    // A program can queue minutes of graphs in no time, and the stretch would last until they have run.
    if (lines_.in_stretch() && launch.graph) policy_.wait_until_idle();
    end_finished_stretch();
    // Under an old driver the GPU is not seen idle again after these, and a session could never be closed.
    const bool last_chance = !idle_wait_.can_give_up() && (launch.graph || launch.code.collective);
    if (last_chance && hardware_.must_be_idle_to_change() && make_changeable()) hardware_.release();
    decision = policy_.decide(launch);
    carry_out(decision);
  });
  last_correlation_ = launch.correlation;
  if (under_way_->counting) return Handling::Counted;
  under_way_->watched =
      decision.introduce || (decision.action != Decision::Trace && decision.action != Decision::Glance);
  if (under_way_->watched) return Handling::Watched;
  // It may block in the driver, and must not hold up other threads meanwhile.
  finish_launch(true);
  return Handling::Untouched;
}

void ContextRunner::start_windows() {
  const Orders& orders = services_.orders;
  if (orders.live) {
    hardware_.use_for_windows().take({CounterList::Core, kLiveIntervalNs, /*endless=*/true});
    return hardware_.passive().wait_until_sampling(kLongestWaitForWindow);
  }
  // A program that calls a library will want a window, and opening the counters takes 0.3 s.
  const bool is_passive = under_way_->launch.code.author != Author::User && !orders.all_exact;
  // A job that is running already is steady before then, and would have them opened again for its own step.
  const bool is_starting = !services_.joined_late && !services_.settings.standby;
  if (orders.passive && is_passive && hardware_.use() == Use::Free && is_starting)
    hardware_.use_for_windows().prepare({CounterList::Detail, kFirstWindowIntervalNs});
}

void ContextRunner::carry_out(const Decision& decision) {
  const Launch& launch = under_way_->launch;
  const bool takes_hardware = decision.action != Decision::Trace;
  if (takes_hardware) lines_.end_stretch(last_correlation_);
  const bool may_introduce = !services_.quirks.introductions_linger || hardware_.use() == Use::Introducing ||
                             (decision.introduce && decision.action != Decision::Glance && make_changeable());
  if (decision.introduce && may_introduce) lines_.introduce(launch.graph), last_used_ = Clock::now();
  if (takes_hardware) last_used_ = Clock::now();
  // While another context samples its lines, tracing could not be resumed after this launch.
  const bool has_sampler = hardware_.use() == Use::Lines || hardware_.use() == Use::Introducing;
  const bool may_pause_tracing = PcSampler::open_in_process() <= int(has_sampler);

  switch (decision.action) {
    case Decision::Trace: return;
    case Decision::Glance:
      hardware_.use_for_windows().take(decision.window);
      return hardware_.passive().wait_until_sampling(kLongestWaitForWindow);
    case Decision::SampleLines: return lines_.begin_stretch(last_correlation_, decision.longest_ns, 0);
    case Decision::Count:
      if (decision.pass != lines_pass()) return may_pause_tracing ? count(decision.pass) : void();
      note_reach();
      services_.planner(device_)->note_sampled_lines(launch.code.function);
      return lines_.begin_launch(longest_ns_, total_ns_);
    case Decision::Rerun: return may_pause_tracing ? rerun(decision.lines) : void();
  }
}

void ContextRunner::pause_tracing() {
  under_way_->tracing_paused = true;
  services_.tracer.set_kernels_paused(true);
}

void ContextRunner::count(uint32_t pass) {
  Captures& captures = hardware_.use_for_counting();
  pause_tracing();
  if (captures.open_pass() && (pass_is_over_ || captures.open_pass() != pass)) captures.end();
  pass_is_over_ = false;
  if (!captures.open_pass())
    captures.begin(pass, pass == kAllPasses ? CounterSession::Mode::Replay : CounterSession::Mode::Passes);
  captures.set_counting(true);
  under_way_->counting = true;
}

// The program's own launch comes last, and finds the memory as it was.
void ContextRunner::rerun(bool lines) {
  UnderWay& own = *under_way_;
  const Driver& driver = services_.driver;
  // CUPTI's own replay restores the host's memory too, so it serves only where the user asked for reruns.
  const bool cold = services_.orders.cold_caches;
  const bool by_cupti = !own.saved && !services_.quirks.counts_own_reruns && !cold;
  std::optional<CacheSweep> sweep;
  if (!own.saved && (lines || !by_cupti)) {
    if (!(own.memory_gate = std::unique_lock(Services::memory_gate(), std::try_to_lock))) return;
    if (hardware_.use() == Use::Windows) hardware_.release();
    if (lines) note_reach();
    loaded_function(driver, own.call.function);
    if (cold) sweep.emplace(driver, device_);
    own.saved = std::make_unique<SavedContext>(driver, services_.cupti, context_);
  }
  own.reran = true;
  own.output.emplace(by_cupti ? hardware_.captures().plan().replay_passes : 1);
  if (own.saved) {
    pause_tracing();
    Rehearsal rehearsal(driver, own.call, std::move(own.saved), sweep ? &*sweep : nullptr);
    lines_.rehearse(rehearsal, own.launch.correlation, lines);
    if (lines) services_.planner(device_)->note_sampled_lines(own.launch.code.function);
    guarded([&] {
      if (by_cupti) return;
      Captures& captures = hardware_.use_for_counting();
      if (captures.open_pass()) captures.end();
      captures.begin(kAllPasses, CounterSession::Mode::Reruns);
      captures.count_reruns([&] { rehearsal.prepare(); }, [&] { rehearsal.run(); });
      own.counting = true;
    });
    own.output->add_runs(rehearsal.runs());
  }
  own.memory_gate = {};
  if (by_cupti) count(kAllPasses);
}

void ContextRunner::finish_launch(bool launched) {
  UnderWay& own = *under_way_;
  guarded([&] {
    // What the kernel prints comes out only once it is waited for.
    if (own.output) services_.driver.synchronize();
    own.output.reset();
    lines_.end_introduction();
    lines_.end_launch(own.launch.correlation);
    if (own.counting) hardware_.captures().set_counting(false);
  });
  if (own.tracing_paused) guarded([&] { services_.tracer.set_kernels_paused(false); });
  guarded([&] {
    if (own.counting) {
      Captures& captures = hardware_.captures();
      if (launched) captures.add(own.launch.correlation);
      if (own.reran || captures.is_full()) captures.end();
      services_.planner(device_)->note_counted_exactly(own.launch.shape);
      last_used_ = Clock::now();
    }
    if (services_.only_samples()) return;
    policy_.after_launch(own.launch);
    if (own.watched) end_finished_stretch();
  });
  end_turn(own.began_ns);
  under_way_.reset();
}

void ContextRunner::end_turn(uint64_t began_ns) {
  if (alone_) alone_.unlock();
  if (now_ns() - began_ns > kShortestPauseNs)
    services_.note_disturbance(Disturbance::Pause, began_ns, device_);
}

Opportunity ContextRunner::tidy_up() {
  if (closed_ || services_.orders.live) return {};
  const uint64_t began_ns = now_ns();
  Opportunity now;
  guarded([&] {
    end_finished_stretch();
    const bool is_idle =
        !policy_.in_pass() && !lines_.in_stretch() && seconds_since(last_used_) > kIdleSecondsBeforeRelease;
    if ((is_idle || policy_.budget_is_spent()) && hardware_.must_be_idle_to_change()) {
      if (make_changeable()) hardware_.release();
      last_used_ = Clock::now();
    }
    now.undisturbed = is_free_for_windows();
    // Until a window is wanted, a hand-written program goes without the thread that would take it.
    if (now.undisturbed && (hardware_.has_passive() || services_.planner(device_)->has_unsampled_time()))
      now.capacities = hardware_.passive().capacities();
  });
  end_turn(began_ns);
  return now;
}

bool ContextRunner::is_free_for_windows() {
  const bool counts_still =
      hardware_.use() == Use::Counting && seconds_since(last_used_) < kIdleSecondsBeforeWindow;
  return services_.orders.passive && !closed_ && !counts_still && !policy_.in_pass() &&
         !lines_.in_stretch() && !policy_.budget_is_spent();
}

void ContextRunner::follow(const Plan& plan) {
  if (!is_free_for_windows()) return;
  const uint64_t began_ns = now_ns();
  guarded([&] {
    if (plan.window && make_changeable()) {
      hardware_.use_for_windows().take(*plan.window);
      // Launches wait for their turn meanwhile.
      if (plan.urgent && !services_.only_samples())
        hardware_.passive().wait_until_sampling(kLongestUrgentWait);
    }
    if (plan.lines_ns && policy_.wait_until_idle())
      lines_.begin_stretch(last_correlation_, plan.lines_ns + kStretchSlackNs, plan.lines_ns);
  });
  end_turn(began_ns);
}

bool ContextRunner::make_changeable() {
  return !hardware_.must_be_idle_to_change() || policy_.wait_until_idle();
}

// If the GPU may be waiting for the program, the stretch goes on until a later try.
void ContextRunner::end_finished_stretch() {
  if (lines_.is_stretch_over() && policy_.wait_until_idle()) lines_.end_stretch(last_correlation_);
}

void ContextRunner::before_capture() {
  if (hardware_.has_passive()) hardware_.passive().wait_until_settled();
}

// The caller has waited for the GPU, unless the counters were only sampled.
void ContextRunner::close() {
  guarded([&] {
    lines_.end_stretch(last_correlation_);
    hardware_.shut_down();
  });
  closed_ = true;
}

void ContextRunner::fail(const std::exception& error) {
  const bool busy = status_of(error) == CUPTI_ERROR_HARDWARE_BUSY && ++refusals_ < kMostBusyRefusals;
  if (retry_at_ != Clock::time_point::max()) {
    log_decision("exact counting was refused%s: %s", busy ? " for now" : "", error.what());
    services_.spool.report(busy ? Problem::CountersBusy : Problem::NoCounters, status_of(error),
                           error.what());
  }
  // Waiting here would stall the rank that has them, at its next collective.
  retry_at_ = busy ? Clock::now() + kFirstRetry * (1 << (refusals_ - 1)) : Clock::time_point::max();
  if (under_way_) under_way_->counting = false;
  if (under_way_ && std::exchange(under_way_->tracing_paused, false)) services_.tracer.resume_kernels();
  if (!lines_.in_stretch()) hardware_.abandon();
  policy_.restart_steps();
}

std::optional<Passes> ContextRunner::passes() {
  if (Clock::now() < retry_at_) return std::nullopt;
  const CounterPlan& plan = hardware_.captures().plan();
  return Passes{uint32_t(plan.passes.size()), plan.tolerance};
}

bool ContextRunner::is_partitioned() {
  int through_mps = 0;
  services_.driver.device_attribute(&through_mps, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, device_);
  return through_mps || services_.has_green_contexts;
}

bool ContextRunner::wait_until_idle(double patience_seconds) {
  if (services_.shares_memory) patience_seconds = std::min(patience_seconds, kLongestWaitWhenSharedSeconds);
  if (!idle_wait_.can_give_up() && !may_wait_without_limit(patience_seconds)) return false;
  // Another thread's launch could otherwise land after the wait.
  if (!alone_ && !alone_.try_lock_for(std::chrono::duration<double>(patience_seconds))) return false;
  const bool held_unseen = services_.calls_holding_streams || services_.streams_held != streams_held_;
  // The collector may have started in the middle of a capture.
  const bool capturing = under_way_ && is_captured(services_.driver, under_way_->call.stream);
  if (held_unseen || capturing) return false;
  return idle_wait_.can_give_up() ? idle_wait_(patience_seconds)
                                  : services_.driver.synchronize() == CUDA_SUCCESS;
}

bool ContextRunner::may_wait_without_limit(double patience_seconds) {
  // What was launched before the collector started is not known, unless the user vouches for it.
  const bool unseen_work = services_.joined_late && services_.settings.replay == LANESCOPE_REPLAY_AUTO;
  if (patience_seconds >= kTrustingSeconds && !unseen_work) return true;
  const bool wanted = under_way_ && under_way_->launch.signature &&
                      (under_way_->launch.code.author == Author::User || services_.orders.all_exact);
  if (wanted && !std::exchange(blamed_driver_, true)) {
    services_.spool.report(
        Problem::NoCounters, 0,
        "A driver before 555 cannot limit a wait for the GPU, so nothing is counted exactly "
        "after work that may not end by itself. Upgrade the driver.");
  }
  return false;
}

Reach ContextRunner::note_reach() {
  const Launch& launch = under_way_->launch;
  const Reach reach = reach_of(services_.driver, under_way_->call, launch.code.author, device_);
  services_.spool.write(FootprintRecord{reach.leads_further ? 0 : reach.bytes(), launch.correlation, 0});
  return reach;
}

std::optional<Refusal> ContextRunner::save_memory() {
  if (services_.shares_memory) return Refusal::MemoryIsShared;
  std::unique_lock gate(Services::memory_gate(), std::try_to_lock);
  // Another thread may have queued a copy since the last wait.
  if (!gate || !policy_.wait_until_idle()) return Refusal::GpuNotIdle;
  const Reach reach = note_reach();
  if (reach.host_memory) return Refusal::ReachesHostMemory;
  if (reach.leads_further) return Refusal::WritesBeyondArguments;
  size_t free = 0, total = 0;
  services_.driver.memory_info.require(&free, &total);
  if (reach.bytes() > kShareOfFreeMemory * free) return Refusal::TooMuchMemory;
  // A window would take the collector's copies and reruns for another process's work.
  if (hardware_.use() == Use::Windows) hardware_.release();
  under_way_->saved = std::make_unique<SavedAllocations>(services_.driver, reach);
  under_way_->memory_gate = std::move(gate);
  return std::nullopt;
}

void ContextRunner::note_refusal(uint32_t signature, Refusal why) {
  services_.spool.write(RefusalRecord{signature, uint32_t(why)});
}

std::vector<Sample> ContextRunner::end_pass(const std::vector<uint32_t>& launches, bool idle) {
  Captures& captures = hardware_.captures();
  // Ending a pass waits for the context, so it is otherwise left to the next launch that is counted.
  pass_is_over_ = !idle;
  if (idle && hardware_.use() == Use::Lines && !lines_.in_stretch()) hardware_.release();
  if (idle && captures.open_pass()) captures.end();
  const std::vector<Sample> samples = captures.take_samples(launches);
  double longest = 0, total = 0;
  for (const Sample& sample : samples) {
    if (!std::isnan(sample.nanoseconds))
      longest = std::max(longest, sample.nanoseconds), total += sample.nanoseconds;
  }
  if (total) longest_ns_ = longest, total_ns_ = total;
  return samples;
}

void ContextRunner::keep(const Slot& slot) {
  if (slot.pass == lines_pass()) return;
  services_.spool.write(SlotRecord{device_, slot.round, slot.weight, slot.position, slot.pass, slot.launch});
}

}  // namespace lanescope
