#include "cuda/rehearsal.h"

#include <cstdio>

#include "background.h"

namespace lanescope {

Rehearsal::~Rehearsal() {
  try {
    undo();
  } catch (const std::exception&) {
    // After a fault in the kernel nothing can be restored, and the program's own launch will fail too.
    if (driver_.synchronize() != CUDA_SUCCESS) return;
    std::fputs(
        "lanescope: GPU memory could not be restored after a rerun, so the program's results may be "
        "wrong. Use --replay step.\n",
        stderr);
  }
}

void Rehearsal::undo() {
  if (changed_) memory_->restore();
  changed_ = false;
}

void Rehearsal::prepare() {
  undo();
  if (sweep_ && !prepared_) (*sweep_)();
  prepared_ = true;
}

double Rehearsal::run() {
  prepare();
  prepared_ = false;
  if (launch() != CUDA_SUCCESS) return 0;
  ++runs_;
  changed_ = true;
  const Clock::time_point start = Clock::now();
  driver_.synchronize.require();
  return 1e9 * seconds_since(start);
}

CUresult Rehearsal::launch() const {
  const auto &grid = call_.grid, &block = call_.block;
  if (call_.cooperative) {
    return driver_.launch_cooperative(call_.function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                      call_.dynamic_shared, call_.stream, call_.arguments);
  }
  CUlaunchConfig config =
      call_.config
          ? *call_.config
          : CUlaunchConfig{grid[0], grid[1], grid[2], block[0], block[1], block[2], call_.dynamic_shared,
                           nullptr, nullptr, 0};
  config.hStream = call_.stream;
  return driver_.launch(&config, call_.function, call_.arguments, call_.extra);
}

}  // namespace lanescope
