// The program's contexts, as they come and go. Thread-safe, but only one thread may wait.
#pragma once

#include <mutex>
#include <optional>
#include <set>

#include "cuda/services.h"

namespace lanescope {

class Contexts {
 public:
  explicit Contexts(Services& services) : services_(services) {}

  void add(CUcontext context);
  void remove(CUcontext context);

  // Kernels get their times only when they finish, and many programs exit without waiting for them.
  // False if it gave up. It reports a kernel's fault.
  bool wait_for_gpu();
  bool has_faulted() const { return faulted_; }

 private:
  Services& services_;
  std::once_flag described_;
  std::mutex mutex_;
  std::set<CUcontext> contexts_;
  std::optional<uint32_t> first_device_;
  bool faulted_ = false;
};

}  // namespace lanescope
