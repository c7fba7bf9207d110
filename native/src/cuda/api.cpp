#include "cuda/api.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <mutex>

#include "blank_pages.h"
#include "cuda/quirks.h"

namespace lanescope {
namespace {

void* open_library(const std::string& path) {
  if (void* handle = dlopen(path.c_str(), RTLD_NOW)) return handle;
  throw std::runtime_error(dlerror());
}

// Empty if there is none.
std::string loaded_cupti() {
  const auto visit = [](dl_phdr_info* library, size_t, void* found) {
    const char* slash = std::strrchr(library->dlpi_name, '/');
    if (!slash || std::string_view(slash).rfind("/libcupti.so", 0) != 0) return 0;
    *static_cast<std::string*>(found) = library->dlpi_name;
    return 1;
  };
  std::string path;
  dl_iterate_phdr(visit, &path);
  return path;
}

uint32_t release_of(const Library& cupti) {
  uint32_t number = 0;
  const Function<decltype(cuptiGetVersion)> version(cupti, "cuptiGetVersion");
  return version(&number) == CUPTI_SUCCESS ? number : 0;
}

Library choose_cupti(const std::string& own_path, bool for_good) {
  const std::string loaded = loaded_cupti();
  const Library programs(open_library(loaded.empty() ? own_path : loaded));
  if (!for_good || Quirks(release_of(programs)).samples_counters) return programs;
  const Library own(open_library(own_path));
  // Beside a 12, another 12's helpers would bind to the wrong copy, since the two have one name.
  return release_of(own) >= Quirks::k13 ? own : programs;
}

}  // namespace

uint32_t status_of(const std::exception& error) {
  const auto* from_cupti = dynamic_cast<const CuptiError*>(&error);
  return from_cupti ? uint32_t(from_cupti->status) : 0;
}

void* Library::symbol(const char* name) const { return dlsym(handle_, name); }

Driver::Driver() : Library(open_library("libcuda.so.1")) {}

Cupti::Cupti(const std::string& own_path, bool for_good)
    : Library(choose_cupti(own_path.empty() ? "libcupti.so.13" : own_path, for_good)) {}

std::string Cupti::path() const {
  Dl_info info{};
  return dladdr(symbol("cuptiGetVersion"), &info) ? info.dli_fname : "";
}

void* Cupti::beside(const std::string& name) const {
  const std::string own = path();
  return open_library(own.substr(0, own.rfind('/') + 1) + name);
}

// CUPTI asks for it by name alone, and would get that of whichever toolkit the system lists.
void Cupti::load_own_helper() const {
  static std::mutex loading;
  std::lock_guard lock(loading);
  const std::string own = path(), helper = own.substr(0, own.rfind('/') + 1) + "libnvperf_host.so";
  // Its tables for all chips take over 100 MB, most of it zeros.
  if (!dlopen(helper.c_str(), RTLD_LAZY | RTLD_NOLOAD))
    release_blank_pages(dlopen(helper.c_str(), RTLD_LAZY));
}

uint32_t Cupti::release() const { return release_of(*this); }

void Cupti::prepare_profiler() const {
  if (!Quirks(release()).counts)
    throw std::runtime_error("The program uses " + path() + ", and counters need a CUPTI from 12.4 to 13.");
  load_own_helper();
  auto initialize = sized<CUpti_Profiler_Initialize_Params>(CUpti_Profiler_Initialize_Params_STRUCT_SIZE);
  initialize_profiler.require(&initialize);
}

std::string Cupti::chip_name(uint32_t device) const {
  const Function<decltype(cuptiDeviceGetChipName)> get(*this, "cuptiDeviceGetChipName");
  auto chip = sized<CUpti_Device_GetChipName_Params>(CUpti_Device_GetChipName_Params_STRUCT_SIZE);
  chip.deviceIndex = device;
  return get(&chip) == CUPTI_SUCCESS && chip.pChipName ? chip.pChipName : "";
}

}  // namespace lanescope
