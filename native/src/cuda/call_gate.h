// Keeps the program's threads out of one kind of call for a moment.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>

namespace lanescope {

// Not a shared mutex, since a call may be entered under one collector and left under none.
// A thread's depth is kept for each `Calls`, so a process has one gate of each.
template <typename Calls>
class CallGate {
 public:
  // Around a call. Calls may nest. One that runs out of patience goes in although the gate is closed.
  void enter(std::optional<std::chrono::milliseconds> patience = {}) {
    std::unique_lock lock(mutex_);
    if (std::exchange(entered_era_, era_) != era_) depth_ = 0;
    if (depth_++) return;
    const auto is_open = [&] { return !closed_; };
    if (patience) changed_.wait_for(lock, *patience, is_open);
    else changed_.wait(lock, is_open);
    entered_era_ = era_;
    ++callers_;
  }

  void leave() {
    std::lock_guard lock(mutex_);
    if (entered_era_ == era_ && depth_ && !--depth_ && !--callers_ && closed_) changed_.notify_all();
  }

  // A call that was under way when the last collector stopped is never seen to end.
  void forget_callers() {
    std::lock_guard lock(mutex_);
    ++era_;
    callers_ = 0;
  }

  bool has_callers() {
    std::lock_guard lock(mutex_);
    return callers_;
  }

  // It fails while any call is under way.
  bool try_lock() {
    std::lock_guard lock(mutex_);
    return !closed_ && !callers_ && (closed_ = true);
  }

  // New calls wait from now on. Those under way may be waiting for the GPU, so they get only a while to end.
  std::unique_lock<CallGate> close(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !closed_; });
    closed_ = true;
    changed_.wait_for(lock, patience, [&] { return !callers_; });
    return {*this, std::adopt_lock};
  }

  void unlock() {
    std::lock_guard lock(mutex_);
    closed_ = false;
    changed_.notify_all();
  }

 private:
  static inline thread_local unsigned depth_ = 0, entered_era_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  unsigned callers_ = 0, era_ = 0;
  bool closed_ = false;
};

// Copies, fills, allocations and frees, while a rerun is about to put back the memory's old contents.
using MemoryGate = CallGate<struct MemoryCalls>;
// Launches, while tracing begins or ends.
using TracingGate = CallGate<struct LaunchCalls>;

}  // namespace lanescope
