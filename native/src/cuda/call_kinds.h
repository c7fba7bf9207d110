// What a call to the driver means to the collector. Calls are known by name, so that those of a later driver
// are understood too.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace lanescope {

enum CallKind : uint16_t {
  kBeginsCapture = 1,
  kEndsCapture = 2,
  kTouchesMemory = 4,
  kSharesMemory = 8,  // with another process, GPU or device, which may then write to it unseen
  kHoldsStream = 16,  // until the host or another process does something
  kPartitionsGpu = 32,
  kMayBlockHost = 64,  // and so may explain a gap on the GPU
  kLoadsCode = 128,
};

inline uint16_t kinds_of_call(std::string_view name) {
  const auto starts = [&](std::initializer_list<std::string_view> words) {
    for (std::string_view word : words) {
      if (name.rfind(word, 0) == 0) return true;
    }
    return false;
  };
  const bool moves_or_allocates = starts({"cuMemcpy", "cuMemset", "cuMemAlloc", "cuMemFree", "cuMemHostAlloc",
                                          "cuMemHostRegister", "cuMemHostUnregister", "cuMemCreate",
                                          "cuMemRelease", "cuMemMap", "cuMemUnmap", "cuMemPrefetch"});
  uint16_t kinds = 0;
  if (starts({"cuStreamBegin"})) kinds |= kBeginsCapture;
  if (starts({"cuStreamEnd"})) kinds |= kEndsCapture;
  if (moves_or_allocates || starts({"cuStreamWriteValue", "cuStreamBatchMemOp"})) kinds |= kTouchesMemory;
  if (name.find("ShareableHandle") != name.npos ||
      starts({"cuIpcGet", "cuIpcOpen", "cuMemPoolExport", "cuMemPoolImport", "cuImportExternal",
              "cuGraphicsMap", "cuMemGetHandleForAddressRange", "cuMulticastBind", "cuCtxEnablePeerAccess",
              "cuPointerSetAttribute"})) {
    kinds |= kSharesMemory;
  }
  if (starts({"cuStreamWaitValue", "cuStreamBatchMemOp", "cuLaunchHostFunc", "cuStreamAddCallback",
              "cuWaitExternalSemaphores"})) {
    kinds |= kHoldsStream;
  }
  if (starts({"cuGreenCtxCreate"})) kinds |= kPartitionsGpu;
  if (starts({"cuModuleLoad", "cuLibraryLoad"})) kinds |= kLoadsCode | kMayBlockHost;
  if (moves_or_allocates ||
      starts({"cuCtxSynchronize", "cuStreamSynchronize", "cuEventSynchronize", "cuGraphInstantiate"})) {
    kinds |= kMayBlockHost;
  }
  return kinds;
}

}  // namespace lanescope
