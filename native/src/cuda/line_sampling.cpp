#include "cuda/line_sampling.h"

#include <atomic>
#include <utility>

#include "cuda/instruction_counts.h"
#include "cuda/tracer.h"
#include "policy/log.h"

namespace lanescope {
namespace {

using Use = Hardware::Use;

// CUPTI gives them for one kernel of a process.
std::atomic<bool> counted_instructions;

}  // namespace

LineSampling::LineSampling(Services& services, Hardware& hardware, CUcontext context, uint32_t device)
    : services_(services),
      hardware_(hardware),
      context_(context),
      device_(device),
      failed_(!services.orders.lines || !services.quirks.counts) {}

template <typename Action>
void LineSampling::attempt(Action action) {
  try {
    if (failed_) return;
    services_.cupti.load_own_helper();
    action();
  } catch (const std::exception& error) {
    introduction_.reset();
    stretch_.reset();
    in_launch_ = false;
    if (hardware_.use() == Use::Lines || hardware_.use() == Use::Introducing) hardware_.abandon();
    // Another rank on this GPU will let go of the counters.
    failed_ = status_of(error) != CUPTI_ERROR_HARDWARE_BUSY;
    log_decision("lines cannot be sampled: %s", error.what());
    services_.spool.report(Problem::NoSamples, status_of(error), error.what());
  }
}

void LineSampling::introduce(bool graph) {
  const Quirks& quirks = services_.quirks;
  if (hardware_.use() == Use::Lines || !(graph || quirks.introduces_functions)) return;
  attempt([&] {
    if (quirks.introductions_linger) hardware_.use_for_introductions();
    else introduction_.emplace(services_.cupti, context_);
  });
}

void LineSampling::begin_launch(double longest_ns, double total_ns) {
  attempt([&] {
    end_introduction();
    hardware_.use_for_lines(PcSampler::Mode::EachLaunch, longest_ns, total_ns).start();
    in_launch_ = true;
  });
}

void LineSampling::end_launch(uint32_t correlation) {
  if (std::exchange(in_launch_, false)) attempt([&] { hardware_.lines().stop(correlation); });
}

void LineSampling::begin_stretch(uint32_t correlation, double expected_ns, double least_ns) {
  // Ending it takes a wait for the GPU that can give up.
  if (!services_.driver.record_context.exists()) return;
  attempt([&] {
    end_introduction();
    hardware_.release();
    hardware_.use_for_lines(PcSampler::Mode::Continuous, expected_ns, expected_ns).start();
    stretch_ = {correlation, now_ns() + uint64_t(least_ns)};
    services_.planner(device_)->note_lines(now_ns(), stretch_->until_ns);
  });
}

void LineSampling::end_stretch(uint32_t last_correlation) {
  if (!stretch_) return;
  services_.spool.write(
      StretchRecord{std::exchange(stretch_, std::nullopt)->after_correlation, last_correlation});
  attempt([&] {
    hardware_.lines().stop(last_correlation);
    hardware_.release();
  });
}

void LineSampling::rehearse(Rehearsal& rehearsal, uint32_t correlation, bool sample) {
  if (!sample && !introduction_ && hardware_.use() != Use::Introducing) return;
  Tracer& tracer = services_.tracer;
  attempt([&] {
    const auto run = [&] {
      rehearsal.prepare();
      tracer.skip_launch(correlation);
      return rehearsal.run();
    };
    if (services_.quirks.samples_need_trace) tracer.set_kernels_paused(false);
    const double ns = run();
    end_introduction();
    if (!sample || !rehearsal.runs()) return;
    rehearsal.prepare();
    hardware_.release();
    PcSampler& sampler = hardware_.use_for_lines(PcSampler::Mode::Continuous, ns, ns);
    sampler.start();
    run();
    sampler.stop(correlation);
    hardware_.release();
    tracer.set_kernels_paused(true);
    if (services_.orders.count_instructions && !counted_instructions.exchange(true)) {
      rehearsal.prepare();
      count_instructions(services_, context_, device_, correlation, run);
    }
  });
  tracer.set_kernels_paused(true);
}

}  // namespace lanescope
