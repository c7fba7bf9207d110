#include "settings.h"

#include <cstdlib>
#include <cstring>

namespace lanescope {
namespace {

std::string text(const char* given) { return given ? given : ""; }

uint64_t number_in(const char* variable) {
  return std::strtoull(text(std::getenv(variable)).c_str(), nullptr, 10);
}

}  // namespace

Settings::Settings(const lanescope_settings& given)
    : spool_folder(text(given.spool_folder)),
      socket(text(given.socket)),
      cupti(text(given.cupti)),
      marker(text(given.marker)),
      skip(given.skip),
      count(given.count),
      replay(given.replay),
      pass(given.pass),
      filter_names(given.filter_names),
      profiler_api(given.profiler_api),
      api_trace(given.api_trace),
      standby(given.standby),
      shares_memory(given.shares_memory) {
  for (const char* next = given.gpus; next && *next;) {
    gpus.push_back(std::atoi(next));
    if ((next = std::strchr(next, ','))) ++next;
  }
}

std::optional<Settings> Settings::from_environment() {
  lanescope_settings given{};
  given.spool_folder = std::getenv("LANESCOPE_RUN_SPOOL");
  if (!given.spool_folder) return std::nullopt;
  given.socket = std::getenv("LANESCOPE_RUN_SOCKET");
  given.cupti = std::getenv("LANESCOPE_RUN_CUPTI");
  given.marker = std::getenv("LANESCOPE_RUN_MARKER");
  given.gpus = std::getenv("LANESCOPE_RUN_GPUS");
  given.skip = number_in("LANESCOPE_RUN_SKIP");
  given.count = number_in("LANESCOPE_RUN_COUNT");
  given.replay = number_in("LANESCOPE_RUN_REPLAY");
  given.pass = number_in("LANESCOPE_RUN_PASS");
  given.filter_names = number_in("LANESCOPE_RUN_FILTER_NAMES");
  given.profiler_api = number_in("LANESCOPE_RUN_PROFILER_API");
  given.api_trace = number_in("LANESCOPE_RUN_API_TRACE");
  given.standby = number_in("LANESCOPE_RUN_STANDBY");
  Settings settings(given);
  settings.injected = true;
  return settings;
}

}  // namespace lanescope
