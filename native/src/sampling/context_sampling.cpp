#include "sampling/context_sampling.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "cuda/footprint.h"
#include "cuda/own_work.h"
#include "cuda/tracer.h"
#include "sampling/instruction_counts.h"
#include "sampling/rehearsal.h"

namespace lanescope {
namespace {

// Going from counting to sampling and back takes 0.3 s, so `auto` samples few of the kernels that it reruns:
// those with source lines for a while, then any that dwarf them, and otherwise only long ones.
constexpr double kSecondsWithLines = 4, kSecondsWithoutLines = 0.6, kMostSeconds = 8;
constexpr double kShortestWithoutLinesNs = 200e3;

// A graph that is launched less often may be part of the set-up.
constexpr uint64_t kGraphLaunchesBeforeSampling = 2;
constexpr double kMostGraphSeconds = 3, kSamplesPerGraph = 2000, kShortestIntervalNs = 5000;

std::atomic<bool> counted_instructions;

}  // namespace

ContextSampling::ContextSampling(Services& services, CUcontext context, uint32_t device,
                                 std::function<void()> free_hardware)
    : services_(services),
      context_(context),
      device_(device),
      free_hardware_(std::move(free_hardware)),
      failed_(!services.wishes.sample_pcs || !services.cupti.can_count()) {
  if (!failed_) services.cupti.load_own_helper();
}

template <typename Action>
void ContextSampling::attempt(Action action) {
  try {
    if (!failed_) action();
  } catch (const std::exception& error) {
    introduction_.reset();
    lingering_.reset();
    pcs_.reset();
    activity_.reset();
    graph_ = nullptr;
    sampling_launch_ = false;
    // Another rank on this GPU will let go of the counters.
    failed_ = status_of(error) != CUPTI_ERROR_HARDWARE_BUSY;
    services_.spool.report(Problem::NoSamples, status_of(error), error.what());
  }
}

void ContextSampling::introduce(const LaunchCall& call) {
  const Quirks& quirks = services_.quirks;
  if (pcs_ || lingering_ || !(call.graph || quirks.introduces_functions)) return;
  attempt([&] {
    if (!quirks.introductions_linger) return void(introduction_.emplace(services_.cupti, context_));
    free_hardware_();
    lingering_.emplace(services_, context_, device_, PcSampler::Mode::Continuous, 0, 0);
  });
}

void ContextSampling::stop_lingering() {
  if (!lingering_) return;
  // It must have had the hardware, whatever became of the launch.
  attempt([&] {
    services_.driver.synchronize();
    lingering_->start();
    lingering_->stop(0);
  });
  lingering_.reset();
}

void ContextSampling::end_introduction() {
  introduction_.reset();
  stop_lingering();
}

void ContextSampling::note_footprint(const LaunchCall& call, uint32_t correlation) {
  const OwnWork alone;
  if (failed_ || !alone) return;
  // Only while kernels are traced: CUPTI does not count a launch during which all tracing stopped and began
  // again.
  services_.tracer.set_transfers_paused(true);
  attempt([&] {
    services_.spool.write(
        FootprintRecord{reachable_bytes(services_.driver, call).value_or(0), correlation, 0});
  });
  services_.tracer.set_transfers_paused(false);
}

void ContextSampling::sample_launch(double longest_ns, double total_ns) {
  attempt([&] {
    if (!pcs_) {
      free_hardware_();
      end_introduction();
      pcs_.emplace(services_, context_, device_, PcSampler::Mode::EachLaunch, longest_ns, total_ns);
    }
    pcs_->start();
    sampling_launch_ = true;
  });
}

void ContextSampling::after_launch(uint32_t correlation) {
  introduction_.reset();
  if (graph_) attempt([&] { finish_graph(correlation); });
  if (std::exchange(sampling_launch_, false)) attempt([&] { pcs_->stop(correlation); });
}

size_t ContextSampling::rehearse(const LaunchCall& call, const Signature& signature, uint32_t correlation) {
  if (failed_ || !may_rehearse(call.symbol) || !rehearsed_.insert(signature.id).second) return 0;
  const OwnWork alone;
  if (!alone) return 0;
  const Clock::time_point began = Clock::now();
  size_t runs = 0;
  attempt([&] {
    services_.driver.synchronize.require();
    Rehearsal rehearsal(services_, context_, call);
    const auto run = [&] {
      services_.tracer.skip_launch(correlation);
      const double ns = rehearsal.run();
      runs = rehearsal.runs();
      return ns;
    };
    const bool traced = services_.quirks.samples_need_trace;
    if (traced) services_.tracer.set_kernels_paused(false);
    const double ns = run();
    end_introduction();
    if (runs && worth_sampling(call.symbol, ns)) {
      longest_rehearsed_ns_ = std::max(longest_rehearsed_ns_, ns);
      rehearsal.undo();
      free_hardware_();
      PcSampler sampler(services_, context_, device_, PcSampler::Mode::Continuous, ns, ns);
      sampler.start();
      run();
      sampler.stop(correlation);
    }
    if (traced) services_.tracer.set_kernels_paused(true);
    if (runs && services_.wishes.count_instructions && !counted_instructions.exchange(true)) {
      rehearsal.undo();
      free_hardware_();
      count_instructions(services_, context_, device_, correlation, run);
    }
  });
  // Also after a failure.
  services_.tracer.set_kernels_paused(true);
  rehearsal_seconds_ += seconds_since(began);
  return runs;
}

bool ContextSampling::may_rehearse(const char* symbol) const {
  const bool patient = services_.settings.replay == LANESCOPE_REPLAY_KERNEL;
  if (!patient &&
      rehearsal_seconds_ > (services_.cubins.has_lines(symbol) ? kMostSeconds : kSecondsWithoutLines))
    return false;
  // The saved copy must fit on the GPU, or it goes to the host, slowly.
  size_t free = 0, total = 0;
  return services_.driver.memory_info(&free, &total) == CUDA_SUCCESS && total - free < free;
}

bool ContextSampling::worth_sampling(const char* symbol, double ns) const {
  if (services_.settings.replay == LANESCOPE_REPLAY_KERNEL || services_.settings.filter_names) return true;
  if (!services_.cubins.has_lines(symbol)) return ns >= kShortestWithoutLinesNs;
  return rehearsal_seconds_ <= kSecondsWithLines || ns > 2 * longest_rehearsed_ns_;
}

bool ContextSampling::wants_graph(CUgraphExec graph) {
  Graph& known = graphs_[graph];
  const bool in_time = graph_seconds_ < kMostGraphSeconds || known.stage != Graph::Timing;
  return ++known.launches > kGraphLaunchesBeforeSampling && known.stage != Graph::Done && in_time && !failed_;
}

// Range counters cannot reach into a graph. One launch is timed, to set the rates at which the next two are
// sampled.
bool ContextSampling::sample_graph(CUgraphExec graph) {
  const Clock::time_point began = Clock::now();
  graph_began_ns_ = now_ns();
  Graph& known = graphs_[graph];
  const int stage = known.stage++;
  attempt([&] {
    end_introduction();
    if (stage != Graph::Timing) free_hardware_();
    if (stage == Graph::Activity) {
      activity_.emplace(services_, device_, std::max(known.ns / kSamplesPerGraph, kShortestIntervalNs));
    } else if (stage == Graph::Pcs) {
      pcs_.emplace(services_, context_, device_, PcSampler::Mode::Continuous, known.ns, known.ns);
      pcs_->start();
    }
    graph_ = &known;
  });
  graph_seconds_ += seconds_since(began);
  graph_began_ = Clock::now();
  return stage == Graph::Timing;
}

void ContextSampling::finish_graph(uint32_t correlation) {
  services_.driver.synchronize();
  std::exchange(graph_, nullptr)->ns = 1e9 * seconds_since(graph_began_);
  if (activity_) {
    activity_->stop();
    if (!activity_->drain())
      services_.spool.report(Problem::NoActivity, 0,
                             "A graph ran far longer than before, and overran the buffer.");
  }
  if (pcs_) pcs_->stop(correlation);
  activity_.reset();
  pcs_.reset();
  graph_seconds_ += seconds_since(graph_began_);
  services_.spool.write(DisturbanceRecord{graph_began_ns_, now_ns(), device_, 0});
}

}  // namespace lanescope
