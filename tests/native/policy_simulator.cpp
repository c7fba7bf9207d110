// Plays a program's kernels to both policies, with a stand-in for the GPU and its clock.
// In: "all_exact in_block counters partitioned can_sample", then for each kernel
//     "function shape author graph_launch hazards memory start_ns duration_ns". See test_policy.py.
// Out: a line for each decision other than a trace, which starts with its word and the kernel's index.
#include <iostream>

#include "policy/launch_policy.h"
#include "policy/window_planner.h"

using namespace lanescope;

namespace {

// As on an H100.
constexpr Capacities kCapacities{2200, 700};
constexpr size_t kUsualShapes = 4;
constexpr double kTickNs = 10e6, kOpeningNs = 170e6, kDecodingNs = 350e6, kGlanceNs = 14e6, kRerunSeconds = 0.4;

struct Kernel {
  uint32_t function, shape, author, graph_launch, hazards, memory;
  uint64_t start_ns;
  double duration_ns;
};

struct Gpu : PolicyHost {
  bool has_counters, partitioned, waiter_running = false;
  size_t index = 0;
  Kernel kernel{};
  double delay_seconds = 0, glanced_ns = -1e18;
  std::map<uint32_t, uint32_t> hazards;  // by function

  double seconds() override { return kernel.start_ns / 1e9 + delay_seconds; }
  std::optional<Passes> passes() override {
    return has_counters ? std::optional(Passes{4, {0.05, 32}}) : std::nullopt;
  }
  bool is_partitioned() override { return partitioned; }
  Hazards inspect(const Code& code) override {
    std::cout << "inspect " << index << ' ' << waiter_running << '\n';
    const uint32_t bits = hazards.at(code.id);
    return {bool(bits & 1), bool(bits & 2), bool(bits & 4)};
  }
  bool wait_until_idle(double patience_seconds) override {
    if (!waiter_running) return true;
    std::cout << "stall " << index << ' ' << patience_seconds << '\n';
    delay_seconds += patience_seconds;
    return false;
  }
  std::optional<Refusal> save_memory() override {
    return kernel.memory ? std::optional(Refusal::ReachesHostMemory) : std::nullopt;
  }
  WindowState window_state() override {
    const double age_ns = kernel.start_ns - glanced_ns;
    return age_ns < kGlanceNs / 2 ? WindowState::Open : age_ns < kDecodingNs ? WindowState::Busy : WindowState::Free;
  }
  void note_refusal(uint32_t, Refusal why) override { std::cout << "refuse " << index << ' ' << int(why) << '\n'; }
  std::vector<Sample> end_pass(const std::vector<uint32_t>& launches, bool) override {
    return std::vector<Sample>(launches.size(), {100, 1000});
  }
  void keep(const Slot&) override {}
};

}  // namespace

int main() {
  Orders orders;
  orders.passive = orders.lines = orders.host_steps = 1;
  Gpu gpu;
  bool in_block, can_sample;
  std::cin >> orders.all_exact >> in_block >> gpu.has_counters >> gpu.partitioned >> can_sample;
  KernelTimes times;
  LaunchPolicy policy(gpu, times, orders, {Replay::Auto, 0, in_block, can_sample});
  WindowPlanner planner(orders, false);
  double next_tick_ns = 0, busy_until_ns = 0;
  uint32_t last_graph_launch = 0;
  std::map<uint32_t, std::set<uint32_t>> shapes;  // by function

  for (Kernel& k = gpu.kernel; std::cin >> k.function >> k.shape >> k.author >> k.graph_launch >> k.hazards >>
                               k.memory >> k.start_ns >> k.duration_ns;
       ++gpu.index) {
    const KernelShape shape{k.function, 0, {k.shape}, {}, 0, 0, 0, 0};
    Launch launch;
    launch.correlation = gpu.index;
    launch.thread = 1;
    if (k.graph_launch) {
      launch.graph = 1;
    } else {
      launch.code = {k.function, k.function, "", Author(k.author), true, false, Author(k.author) <= Author::Compiler};
      launch.signature = k.shape;
      launch.first_launch = gpu.hazards.emplace(k.function, k.hazards).second;
      launch.fleeting = shapes[k.function].insert(k.shape).second && shapes[k.function].size() > kUsualShapes;
      times.name(k.shape, shape);
      if (launch.code.has_lines) planner.note_has_lines(k.function);
    }
    if (!k.graph_launch || k.graph_launch != std::exchange(last_graph_launch, k.graph_launch)) {
      const Decision decision = policy.decide(launch);
      const char* words[] = {"", "glance", "sample", "count", "rerun"};
      if (decision.action) std::cout << words[decision.action] << ' ' << gpu.index << ' ' << decision.lines << '\n';
      if (decision.action == Decision::Rerun) gpu.delay_seconds += kRerunSeconds;
      if (decision.action == Decision::Glance) {
        if (gpu.window_state() == WindowState::Busy) gpu.delay_seconds += kDecodingNs / 1e9;
        gpu.glanced_ns = k.start_ns;
      }
      if (decision.action >= Decision::Count) {
        planner.note_counted_exactly(k.shape);
        planner.note_sampled_lines(k.function);
      }
      // A kernel that waits is released by the next launch.
      gpu.waiter_running = k.hazards & 1;
      policy.after_launch(launch);
      policy.take_wish_for_times();
      if (policy.take_wish_for_host()) std::cout << "early-host " << gpu.index << '\n';
    }
    times.add({k.start_ns, k.start_ns + uint64_t(k.duration_ns), 0, 0, 0, shape});
    planner.add({k.function, k.shape, k.start_ns, k.duration_ns, k.graph_launch > 0});

    if (k.start_ns < next_tick_ns) continue;
    next_tick_ns = k.start_ns + kTickNs;
    const bool is_free = can_sample && k.start_ns >= busy_until_ns && !policy.in_pass();
    const Plan plan = planner.plan({!policy.in_pass(), is_free ? std::optional(kCapacities) : std::nullopt});
    if (plan.host) std::cout << "host " << gpu.index << ' ' << plan.host->launches << ' ' << plan.host->least_ns << '\n';
    if (plan.lines_ns) {
      std::cout << "lines " << gpu.index << ' ' << plan.lines_ns << '\n';
      planner.note_lines(k.start_ns, k.start_ns + plan.lines_ns);
    }
    if (plan.window) {
      const uint64_t start_ns = k.start_ns + (plan.urgent ? 0 : kOpeningNs);
      const uint64_t end_ns = start_ns + kCapacities[size_t(plan.window->list)] * plan.window->interval_ns;
      std::cout << (plan.window->list == CounterList::Core ? "core " : "detail ") << gpu.index << ' ' << start_ns << ' '
                << end_ns << '\n';
      planner.note_window(*plan.window, start_ns, end_ns);
      busy_until_ns = end_ns + kDecodingNs;
    }
  }
}
