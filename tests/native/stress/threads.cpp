#include "background.h"
#include "policy/kernel_times.h"
#include "cuda/call_gate.h"
#include "cuda/call_kinds.h"
#include "cuda/trace_bounds.h"
#include "policy/window_planner.h"
#include "stress.h"

using namespace lanescope;

namespace {

KernelShape shape_of(uint32_t name) { return {name, 0, {1, 1, 1}, {32, 1, 1}, 0, 0, 0, 0}; }

void add_launch(KernelTimes& times, uint32_t name, uint64_t start, uint64_t end) {
  times.add({start, end, 0, 0, 0, shape_of(name)});
}

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal);
}

}  // namespace

// A rerun puts back what it saved. No copy may be lost to that.
SCENARIO(memory_gate_loses_no_copy) {
  constexpr unsigned kCopiers = 3, kCopies = 2000;
  MemoryGate gate;
  std::vector<unsigned> memory(kCopiers);
  std::atomic<unsigned> reruns = 0, finished = 0;
  on_threads(kCopiers + 2, [&](unsigned thread) {
    for (unsigned copy = 0; thread < kCopiers && copy < kCopies; ++copy) {
      if (copy % 100 == 0) wait_until([&, seen = reruns.load()] { return reruns > seen; });
      gate.enter();
      gate.enter();
      gate.leave();
      ++memory[thread];
      gate.leave();
    }
    if (thread < kCopiers) return void(++finished);
    for (; finished < kCopiers; std::this_thread::yield()) {
      if (const std::unique_lock alone{gate, std::try_to_lock}) {
        const std::vector<unsigned> saved = memory;
        memory.assign(kCopiers, 0);
        memory = saved;
        ++reruns;
      }
    }
  });
  EXPECT(memory == std::vector(kCopiers, kCopies));
}

SCENARIO(memory_gate_counts_calls) {
  MemoryGate gate;
  gate.leave();  // of a call that began before it was watched
  gate.enter();
  gate.enter();
  gate.leave();
  EXPECT(!gate.try_lock());
  gate.leave();
  EXPECT(gate.try_lock() && !gate.try_lock());
  gate.unlock();

  gate.enter();  // and the collector stops before the call ends
  gate.forget_callers();
  EXPECT(gate.try_lock());
  gate.unlock();
  gate.enter();
  EXPECT(!gate.try_lock());
  gate.leave();
  EXPECT(gate.try_lock());
}

SCENARIO(tracing_gate_stops_busy_threads_and_outwaits_none) {
  TracingGate gate;
  unsigned closings = 0;  // the sanitiser would see a launch that read it meanwhile
  std::atomic<unsigned> seen = 0;
  on_threads(4, [&](unsigned thread) {
    while (thread && seen < 200) gate.enter(), seen = closings, gate.leave();
    while (!thread && closings < 200) {
      wait_until([&] { return seen == closings; });
      const auto closed = gate.close(std::chrono::minutes(1));
      ++closings;
    }
  });

  gate.enter();  // a launch that never ends
  const auto closed = gate.close(std::chrono::milliseconds(1));
  EXPECT(closed.owns_lock());
  on_threads(1, [&](unsigned) { gate.enter(std::chrono::milliseconds(1)), gate.leave(); });
}

SCENARIO(runs_of_calls_are_left_out) {
  for (const uint32_t first : {100u, UINT32_MAX - 15}) {
    TraceBounds bounds;
    bounds.leave_out_from(first, false);
    bounds.leave_out_from(first + 10, true), bounds.leave_out_from(first + 15, true);
    bounds.leave_out_from(first + 20, false), bounds.leave_out_from(first + 30, true);
    for (uint32_t later = 0; later < 50; ++later)
      EXPECT(bounds.holds(first + later, 1) == (later < 10 || (later >= 20 && later < 30)));
    bounds.clear();
    EXPECT(bounds.holds(first + 40, 1));
  }
}

SCENARIO(a_capture_holds_what_it_saw_launched_and_finished) {
  for (const uint32_t first : {100u, UINT32_MAX - 15}) {
    TraceBounds bounds;
    bounds.note_launch(first + 9), bounds.leave_out_earlier_launches();
    bounds.note_launch(first + 12), bounds.leave_out_later_launches();
    bounds.note_launch(first + 20), bounds.note_launch(first + 30);
    for (uint32_t later = 0; later < 50; ++later)
      EXPECT(bounds.holds(first + later, 0) == (later >= 10 && later < 20));
    bounds.leave_out_ends_after(7), bounds.leave_out_unfinished();
    EXPECT(bounds.holds(first + 12, 7) && !bounds.holds(first + 12, 8) && !bounds.holds(first + 12, 0));
    bounds.clear();
    EXPECT(bounds.holds(first, 8) && bounds.holds(first + 30, 0));
  }
}

SCENARIO(calls_are_known_by_name) {
  for (const char* name : {"cuStreamBeginCapture_v2_ptsz", "cuStreamBeginRecaptureToGraph", "cuStreamBeginCaptureToCig"})
    EXPECT(kinds_of_call(name) == kBeginsCapture);
  for (const char* name : {"cuIpcOpenMemHandle_v2", "cuMemExportToShareableHandle", "cuCtxEnablePeerAccess"})
    EXPECT(kinds_of_call(name) == kSharesMemory);
  for (const char* name : {"cuStreamWaitValue32_v2", "cuLaunchHostFunc"}) EXPECT(kinds_of_call(name) == kHoldsStream);
  EXPECT(kinds_of_call("cuMemcpyHtoDAsync_v2") == (kTouchesMemory | kMayBlockHost));
  for (const char* name : {"cuLaunchKernel", "cuStreamWaitEvent", "cuMemGetInfo_v2"}) EXPECT(!kinds_of_call(name));
}

SCENARIO(plans_while_kernels_are_added) {
  Orders orders;
  orders.passive = 1;
  WindowPlanner planner(orders, false);
  std::atomic<bool> planned = false;
  on_threads(2, [&](unsigned thread) {
    if (thread) return wait_until([&] { return planned = planner.plan({true, Capacities{2200, 700}}).window.has_value(); });
    for (uint32_t launch = 0; !planned; ++launch) planner.add({launch % 7, launch % 7, launch * uint64_t(1e6), 5e5, false});
  });
}

SCENARIO(periodic_chores) {
  on_threads(3, [](unsigned) {
    for (int round = 0; round < 20; ++round) {
      std::atomic<int> begun = 0;
      int ended = 0;
      {
        const Periodic chores(std::chrono::milliseconds(1), [&] {
          EXPECT(is_blocked(SIGINT) && is_blocked(SIGTERM));
          ++begun;
          std::this_thread::yield();
          ++ended;
        });
        EXPECT(!is_blocked(SIGINT));
        wait_until([&] { return begun >= round % 3; });
      }
      EXPECT(ended == begun);
    }
  });
  const Periodic ends_without_waiting(std::chrono::hours(1), [] { std::abort(); });
}

SCENARIO(kernel_times_from_threads) {
  enum : uint32_t { kSteady = 1, kVarying, kNoisy, kUnnamed };
  KernelTimes times;
  for (uint32_t kernel : {kSteady, kVarying, kNoisy}) times.name(kernel, shape_of(kernel));
  EXPECT(times.mean_ns(kSteady) == 0 && !times.is_uniform(kSteady, 1));
  on_threads(4, [&](unsigned thread) {
    for (uint32_t launch = 0; launch < 1000; ++launch) {
      add_launch(times, kSteady, 5, 5 + (launch % 2 ? 97'000 : 103'000));
      add_launch(times, kSteady, 5, 0);  // unfinished
      add_launch(times, kVarying, 5, 5 + (launch % 2 ? 95'000 : 105'000));
      add_launch(times, kNoisy, 5, 5 + (launch % 2 ? 900 : 1100));
      add_launch(times, kUnnamed, 5, 50);
      const uint32_t fresh = 10 + 4 * launch + thread;
      times.name(fresh, shape_of(fresh));
      add_launch(times, fresh, 0, fresh);
      EXPECT(times.mean_ns(fresh) == fresh);
    }
  });
  EXPECT(times.mean_ns(kSteady) == 100'000 && times.mean_ns(kUnnamed) == 0);
  EXPECT(times.is_uniform(kSteady, 4000) && !times.is_uniform(kSteady, 4001));
  EXPECT(times.is_uniform(kNoisy, 1) && !times.is_uniform(kVarying, 1) && !times.is_uniform(kUnnamed, 1));
}
