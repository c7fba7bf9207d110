// What differs between releases of CUPTI, as found by running each, or from the headers and
// catalogues of those before 13. See docs/development.md.
#pragma once

#include <cstdint>

namespace lanescope {

struct Quirks {
  // 130202 is the second update of 13.2. Before 13, releases were simply numbered.
  static constexpr uint32_t k12_4 = 22, k12_9 = 27, k13 = 130000, k14 = 140000;

  explicit Quirks(uint32_t release)
      : counts(release >= k12_4 && release < k14),
        refuses_new_drivers(release == k12_4),
        samples_counters(release >= k12_9),
        detaches(release >= k13),
        graph_launches_hold_trace(release < k13),
        introduces_functions(release < 130500),
        introductions_linger(release >= 130200),
        counts_own_reruns(release >= 130200),
        samples_need_trace(release >= 130500) {}

  // Its structures are laid out as the collector's. Another would take them without complaint.
  const bool counts;
  // Under driver 580 even its query for the available counters fails, with no reason.
  const bool refuses_new_drivers;
  // 12.6 and 12.8 can sample some counters, but not the bytes that DRAM moves.
  const bool samples_counters;
  // Detaching has crashed programs that use graphs, in some releases of 12.
  const bool detaches;
  // It deadlocks if tracing ends while another thread launches a graph, which takes seconds if the queue is
  // full.
  const bool graph_launches_hold_trace;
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
