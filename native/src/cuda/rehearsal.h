// Runs a launch ahead of the program's own, any number of times, and leaves the memory as it found it.
#pragma once

#include <memory>

#include "cuda/cache_sweep.h"
#include "cuda/saved_memory.h"

namespace lanescope {

class Rehearsal {
 public:
  // With a sweep, each run starts with cold caches.
  Rehearsal(const Driver& driver, const LaunchCall& call, std::unique_ptr<SavedMemory> memory,
            const CacheSweep* sweep)
      : driver_(driver), call_(call), memory_(std::move(memory)), sweep_(sweep) {}
  ~Rehearsal();

  // Waits for the kernel, and gives about how many nanoseconds it took.
  double run();
  // `run` does this if it is still to do. Calling it first keeps it out of a measurement.
  void prepare();
  size_t runs() const { return runs_; }

 private:
  void undo();
  CUresult launch() const;

  const Driver& driver_;
  const LaunchCall& call_;
  const std::unique_ptr<SavedMemory> memory_;
  const CacheSweep* const sweep_;
  size_t runs_ = 0;
  bool changed_ = false, prepared_ = false;
};

}  // namespace lanescope
