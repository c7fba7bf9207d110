#include "cuda/footprint.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace lanescope {
namespace {

constexpr size_t kWordsInspected = 16, kMostAllocations = 32;
// Below this lie sizes and counts, and no address that the driver gives out.
constexpr CUdeviceptr kLowestAddress = 1 << 24;

std::vector<CUdeviceptr> argument_words(const Driver& driver, const LaunchCall& call) {
  const auto kernel = reinterpret_cast<CUkernel>(call.function);
  std::vector<CUdeviceptr> words;
  size_t offset = 0, size = 0;
  // The launch calls take either kind of handle, and nothing says which this is.
  const bool is_function = driver.function_parameter(call.function, 0, &offset, &size) == CUDA_SUCCESS;
  for (size_t index = 0; call.arguments; ++index) {
    const CUresult status = is_function ? driver.function_parameter(call.function, index, &offset, &size)
                                        : driver.kernel_parameter(kernel, index, &offset, &size);
    if (status != CUDA_SUCCESS) break;
    const size_t known = words.size(), count = size / sizeof(CUdeviceptr);
    words.resize(known + count);
    if (count) std::memcpy(&words[known], call.arguments[index], count * sizeof(CUdeviceptr));
  }
  return words;
}

}  // namespace

std::optional<uint64_t> reachable_bytes(const Driver& driver, const LaunchCall& call) {
  CUdeviceptr base = 0;
  size_t size = 0;
  const auto is_pointer = [&](CUdeviceptr word) {
    return word >= kLowestAddress && driver.address_range(&base, &size, word) == CUDA_SUCCESS;
  };
  std::map<CUdeviceptr, size_t> allocations;
  uint64_t total = 0;
  for (CUdeviceptr word : argument_words(driver, call)) {
    const auto next = allocations.upper_bound(word);
    if (next != allocations.begin() && word - std::prev(next)->first < std::prev(next)->second) continue;
    if (!is_pointer(word) || !allocations.emplace(base, size).second) continue;
    total += size;
    CUdeviceptr start[kWordsInspected] = {};
    if (allocations.size() > kMostAllocations) return std::nullopt;
    if (driver.copy_to_host(start, word, std::min<size_t>(sizeof start, base + size - word)) != CUDA_SUCCESS)
      return std::nullopt;
    if (std::any_of(std::begin(start), std::end(start), is_pointer)) return std::nullopt;
  }
  return total ? std::optional(total) : std::nullopt;
}

}  // namespace lanescope
