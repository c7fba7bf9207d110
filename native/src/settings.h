// lanescope_settings, owning its strings.
#pragma once

#include <lanescope/collector.h>

#include <optional>
#include <string>
#include <vector>

namespace lanescope {

struct Settings {
  explicit Settings(const lanescope_settings& given);

  // From the LANESCOPE_* variables that `lanescope run` sets; nothing in any other process.
  static std::optional<Settings> from_environment();

  bool counts() const { return replay != LANESCOPE_TRACE_ONLY; }
  bool filters() const {
    return filter_names || profiler_api || skip || count || !marker.empty() || !gpus.empty();
  }

  std::string spool_folder, socket, cupti, marker;
  std::vector<int> gpus;
  uint64_t skip, count;
  uint32_t replay, pass;
  bool filter_names, profiler_api, api_trace, standby, shares_memory;
  bool injected = false;  // by `lanescope run`, for the life of the process
};

}  // namespace lanescope
