// What differs between releases of CUPTI, as found by running each. See docs/development.md.
#pragma once

#include <cstdint>

namespace lanescope {

struct Quirks {
  // 130202 is the second update of 13.2.
  explicit Quirks(uint32_t release)
      : introduces_functions(release < 130500),
        introductions_linger(release >= 130200),
        counts_own_reruns(release >= 130200),
        samples_need_trace(release >= 130500) {}

  // A function's samples have no address unless sampling was enabled at its first launch. Nor do a graph's,
  // in any release.
  const bool introduces_functions;
  // Sampling that saw a launch cannot be disabled unless it had the hardware, which takes 0.1 s to get and
  // give back.
  const bool introductions_linger;
  // CUPTI's kernel replay cannot share a launch with such an introduction, and in 13.5 fails while tracing is
  // paused.
  const bool counts_own_reruns;
  // A launch that is not traced gives no samples.
  const bool samples_need_trace;
};

}  // namespace lanescope
