// What the parts that watch CUDA share. It lives as long as the attachment, and any thread may use it.
#pragma once

#include <algorithm>
#include <atomic>
#include <shared_mutex>

#include "cuda/api.h"
#include "cuda/call_gate.h"
#include "cuda/quirks.h"
#include "io/channel.h"
#include "io/cubin_store.h"
#include "io/spool.h"
#include "launcher.h"
#include "policy/kernel_times.h"
#include "policy/orders.h"
#include "policy/window_planner.h"
#include "settings.h"

namespace lanescope {

class Tracer;

struct Services {
  // Never destroyed, since a call may be under way while the collector stops.
  static MemoryGate& memory_gate() {
    static MemoryGate& only = *new MemoryGate;
    return only;
  }
  static TracingGate& tracing_gate() {
    static TracingGate& only = *new TracingGate;
    return only;
  }

  // Whether the GPU's counters are wanted at all.
  bool counts() const { return settings.counts() || orders.live; }
  // Then no launch is held up, made to run alone or rerun.
  bool only_samples() const { return orders.live || settings.standby; }

  // Null if the counters can be sampled, or cannot be had at all.
  const char* why_no_windows(uint32_t device) const {
    if (!quirks.counts) return nullptr;
    if (!quirks.samples_counters) return "The program's CUPTI is older than 12.9, which sampling needs.";
    int major = 0, minor = 0;
    driver.device_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    driver.device_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return major == 7 && minor < 5 ? "A Volta GPU cannot sample." : nullptr;
  }

  std::shared_ptr<WindowPlanner> planner(uint32_t device) {
    std::lock_guard lock(planners_mutex);
    std::shared_ptr<WindowPlanner>& own = planners[device];
    if (!own) own = std::make_shared<WindowPlanner>(orders, settings.replay != LANESCOPE_REPLAY_AUTO);
    return own;
  }

  void forget_plans() {
    std::lock_guard lock(planners_mutex);
    planners.clear();
  }

  // Whether a planner needs the trace's latest kernels.
  bool is_searching() {
    std::lock_guard lock(planners_mutex);
    const bool plans = settings.counts() && (orders.passive || orders.host_steps);
    return plans && (planners.empty() || std::any_of(planners.begin(), planners.end(),
                                                     [](auto& each) { return each.second->is_searching(); }));
  }

  void note_disturbance(Disturbance kind, uint64_t start_ns, uint32_t device) {
    spool.write(DisturbanceRecord{start_ns, now_ns(), device, kind});
  }

  const Settings& settings;
  Spool& spool;
  Channel& channel;
  const Orders orders;
  Tracer& tracer;  // made after these
  const Driver driver{};
  const Cupti cupti{settings.cupti, settings.injected};
  const Quirks quirks{cupti.release()};
  CubinStore cubins{settings.spool_folder};
  KernelTimes times{};  // kept only while counting

  // Shared for the length of each launch call. A launch that runs alone holds it alone, which also lets it
  // pause tracing for the whole process.
  std::shared_timed_mutex launch_gate{};
  std::atomic<int> calls_holding_streams = 0;  // that are under way
  std::atomic<uint64_t> streams_held = 0;      // so far
  std::atomic<bool> joined_late = false;       // CUDA was running before the collector started
  std::atomic<bool> shares_memory = settings.shares_memory || world_size() > 1;
  std::atomic<bool> has_green_contexts = false;

  std::mutex planners_mutex{};
  std::map<uint32_t, std::shared_ptr<WindowPlanner>> planners{};  // by device
};

}  // namespace lanescope
