// The runs of calls whose work CUPTI traces, but which are no part of the profile. Thread-safe.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

namespace lanescope {

class LeftOutCalls {
 public:
  // Holds for this call and all later ones.
  void set_from(uint32_t correlation, bool left_out) {
    std::lock_guard lock(mutex_);
    if (left_out != changes_.size() % 2) changes_.push_back(correlation);
    any_ = !changes_.empty();
  }

  void clear() {
    std::lock_guard lock(mutex_);
    changes_.clear();
    any_ = false;
  }

  bool has(uint32_t correlation) {
    if (!any_) return false;
    std::lock_guard lock(mutex_);
    // A server's numbers wrap around within hours.
    const auto latest = std::find_if(changes_.rbegin(), changes_.rend(),
                                     [&](uint32_t change) { return int32_t(correlation - change) >= 0; });
    return (changes_.rend() - latest) % 2;
  }

 private:
  std::mutex mutex_;
  std::vector<uint32_t> changes_;  // a run begins at every other one
  std::atomic<bool> any_ = false;
};

}  // namespace lanescope
