#include "interface.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace lanescope {
namespace {

struct State {
  std::mutex control;  // orders configure, start and stop
  std::optional<Settings> settings;
  bool injected = false;
  std::mutex pointer;
  std::shared_ptr<Collector> collector;
};

// Never destroyed, since other threads may call in while the process exits.
State*& state() {
  static State* current = [] {
    // A forked child has none of the parent's threads, and must not write to its spool.
    pthread_atfork(nullptr, nullptr, [] { state() = new State; });
    return new State;
  }();
  return current;
}

std::atomic<bool> stops_before_handlers = false;

// `exit` destroys its own thread's variables before it runs any handler.
struct ExitWatch {
  ~ExitWatch() {
    if (stops_before_handlers && this_thread_id() == uint32_t(getpid())) lanescope_stop();
  }
};

void set_collector(std::shared_ptr<Collector> collector) {
  std::lock_guard lock(state()->pointer);
  state()->collector.swap(collector);
}

template <typename Action>
int controlled(Action action) noexcept {
  try {
    std::lock_guard lock(state()->control);
    return action(running_collector()) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lanescope: %s\n", error.what());
    return 1;
  }
}

bool start(const std::shared_ptr<Collector>& running) {
  if (running || !state()->settings) return false;
  set_collector(std::make_shared<Collector>(*state()->settings));
  return true;
}

template <typename Action>
void with_ranges(Action action) noexcept {
  try {
    start_from_environment();
    const auto running = running_collector();
    if (Ranges* ranges = running ? running->ranges() : nullptr) action(*ranges);
  } catch (const std::exception&) {
    // Out of memory: the range is lost, and the program goes on.
  }
}

}  // namespace

void stop_at_exit() {
  std::atexit([] { lanescope_stop(); });
}

void stop_before_exit_handlers() { stops_before_handlers = true; }

void watch_for_exit() { static thread_local ExitWatch watch; }

std::shared_ptr<Collector> running_collector() {
  std::lock_guard lock(state()->pointer);
  return state()->collector;
}

void start_from_environment() {
  // NVTX may be initialised from within a call that the collector makes while starting.
  if (running_collector()) return;
  controlled([](const auto& running) {
    if (running || std::exchange(state()->injected, true)) return false;
    const std::optional<Settings> given = Settings::from_environment();
    if (!given) return false;
    state()->settings = given;
    stop_at_exit();
    return start(running);
  });
}

}  // namespace lanescope

using namespace lanescope;

int lanescope_configure(const lanescope_settings* settings) {
  return controlled([&](const auto& running) {
    if (running || !settings || !settings->spool_folder) return false;
    state()->settings.emplace(*settings);
    return true;
  });
}

int lanescope_start() {
  return controlled([](const auto& running) {
    if (!start(running)) return false;
    if (running_collector()->attach_to_cuda(/*initialised=*/true)) return true;
    running_collector()->stop();
    set_collector(nullptr);
    return false;
  });
}

int lanescope_stop() {
  return controlled([](const auto& running) {
    if (!running) return false;
    running->stop();
    set_collector(nullptr);
    return true;
  });
}

int lanescope_flush() {
  return controlled([](const auto& running) { return running && (running->flush(), true); });
}

// These ranges nest in a domain of their own, so that they need not pair up with NVTX's.
void lanescope_push_range(const char* name) {
  with_ranges([&](Ranges& ranges) { ranges.push(state(), name ? name : ""); });
}

void lanescope_pop_range() {
  with_ranges([](Ranges& ranges) { ranges.pop(state()); });
}

void lanescope_mark(const char* name) {
  with_ranges([&](Ranges& ranges) { ranges.mark(name ? name : ""); });
}

// The driver calls this from within cuInit, because of CUDA_INJECTION64_PATH.
extern "C" int InitializeInjection() {
  start_from_environment();
  controlled([](const auto& running) { return running && running->attach_to_cuda(/*initialised=*/false); });
  // Registered again, after CUDA's own handlers, so as to run before them.
  stop_at_exit();
  watch_for_exit();
  return 1;
}
