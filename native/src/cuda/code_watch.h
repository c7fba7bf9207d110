// Says whether the code that the program loads is to be watched. Thread-safe.
//
// CUPTI keeps a copy of each module that it reports, and a framework loads over 100 MB that its user cannot
// edit. So once the libraries have had a share, watching stops until someone else loads code.
#pragma once

#include <functional>
#include <mutex>
#include <utility>

#include "cuda/caller.h"
#include "cuda/services.h"
#include "policy/authorship.h"
#include "policy/log.h"

namespace lanescope {

class CodeWatch {
 public:
  CodeWatch(const Services& services, std::function<void(bool)> set_watching)
      : services_(services),
        set_watching_(std::move(set_watching)),
        for_good_(services.settings.standby || !services.settings.counts()) {}

  // On the thread that makes the call.
  void before_load() {
    if (for_good_ || (!needs_all() && is_library(caller_of_driver()))) return;
    std::lock_guard lock(mutex_);
    if (std::exchange(stopped_, false)) set_watching_(true);
    for_good_ = true;
  }

  void note_loaded(size_t bytes) {
    if (for_good_) return;
    std::lock_guard lock(mutex_);
    if (for_good_ || stopped_ || (library_bytes_ += bytes) <= kLibraryShareBytes) return;
    log_decision("libraries have loaded %zu MB of code, and no more of theirs is kept", library_bytes_ >> 20);
    set_watching_(false);
    stopped_ = true;
  }

 private:
  static constexpr size_t kLibraryShareBytes = 16 << 20;

  bool needs_all() const {
    // Without lazy loading, whoever calls first loads everyone's code.
    CUmoduleLoadingMode mode = CU_MODULE_EAGER_LOADING;
    if (services_.driver.loading_mode.exists()) services_.driver.loading_mode(&mode);
    return mode != CU_MODULE_LAZY_LOADING || services_.orders.all_exact || services_.joined_late ||
           services_.settings.replay != LANESCOPE_REPLAY_AUTO;
  }

  const Services& services_;
  const std::function<void(bool)> set_watching_;
  std::mutex mutex_;
  std::atomic<bool> for_good_;
  bool stopped_ = false;
  size_t library_bytes_ = 0;
};

}  // namespace lanescope
