// Which of the work that CUPTI traces is part of the profile. Thread-safe.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

namespace lanescope {

class TraceBounds {
 public:
  // Work that had not finished has no end.
  bool holds(uint32_t correlation, uint64_t end_ns) {
    return (end_ns ? end_ns <= end_ns_ : holds_unfinished_.load()) && !is_left_out(correlation);
  }

  // For this call and all later ones.
  void leave_out_from(uint32_t correlation, bool left_out) {
    std::lock_guard lock(mutex_);
    if (left_out != changes_.size() % 2) changes_.push_back(correlation);
    any_ = !changes_.empty();
  }

  void note_launch(uint32_t correlation) {
    last_launch_ = correlation;
    if (ends_at_next_launch_ && ends_at_next_launch_.exchange(false)) leave_out_from(correlation, true);
  }

  void leave_out_earlier_launches() {
    const uint32_t next = last_launch_ + 1;
    leave_out_from(next - kLongAgo, true);
    leave_out_from(next, false);
  }
  void leave_out_later_launches() { ends_at_next_launch_ = true; }
  void leave_out_ends_after(uint64_t ns) { end_ns_ = ns; }
  void leave_out_unfinished() { holds_unfinished_ = false; }

  void clear() {
    std::lock_guard lock(mutex_);
    changes_.clear();
    any_ = ends_at_next_launch_ = false;
    holds_unfinished_ = true;
    end_ns_ = UINT64_MAX;
  }

 private:
  static constexpr uint32_t kLongAgo = 1 << 30;  // in calls

  bool is_left_out(uint32_t correlation) {
    if (!any_) return false;
    std::lock_guard lock(mutex_);
    // A server's numbers wrap around within hours.
    const auto latest = std::find_if(changes_.rbegin(), changes_.rend(),
                                     [&](uint32_t change) { return int32_t(correlation - change) >= 0; });
    return (changes_.rend() - latest) % 2;
  }

  std::mutex mutex_;
  std::vector<uint32_t> changes_;  // a run of calls that is left out begins at every other one
  std::atomic<bool> any_ = false, ends_at_next_launch_ = false, holds_unfinished_ = true;
  std::atomic<uint32_t> last_launch_ = 0;
  std::atomic<uint64_t> end_ns_ = UINT64_MAX;
};

}  // namespace lanescope
