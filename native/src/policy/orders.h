// What lanescope asks of the collector. Laid out as collect/nvidia/server.py answers.
#pragma once

#include <cstdint>

namespace lanescope {

struct Orders {
  uint32_t passive = 0;             // sample the counters in windows
  uint32_t live = 0;                // in one window that never ends
  uint32_t all_exact = 0;           // exact counts for libraries' kernels too, as -k and --metrics ask
  uint32_t lines = 0;               // sample the program counter
  uint32_t count_instructions = 0;  // exact counts for each instruction of one kernel
  uint32_t host_steps = 0;          // record the host over a step or two
  uint32_t host_always = 0;         // or throughout, as --operators asks
  uint32_t cold_caches = 0;         // before each rerun of --replay kernel
  uint32_t verbose = 0;
  uint32_t grid[3] = {}, block[3] = {};  // the one shape that -k picks; zeros match any
  double budget_seconds = 0;             // 0 is no limit
  double longest_kernel_ns = 0;          // from an earlier run of the program, if there was one
};

}  // namespace lanescope
