// Pushes a program's data out of L2, and leaves next to nothing there that is still to be written back.
#pragma once

#include "cuda/api.h"

namespace lanescope {

class CacheSweep {
 public:
  CacheSweep(const Driver& driver, uint32_t device) : driver_(driver) {
    int cache_bytes = 0;
    driver.device_attribute.require(&cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device);
    chunks_ = kCachefuls * size_t(cache_bytes) / kChunkBytes + 2;
    driver.allocate.require(&memory_, chunks_ * kChunkBytes);
  }
  ~CacheSweep() { driver_.free(memory_); }
  CacheSweep(const CacheSweep&) = delete;

  // Every chunk is copied onto the first, so all are read and only that one is written.
  void operator()() const {
    for (size_t chunk = 1; chunk < chunks_; ++chunk)
      driver_.copy_on_device.require(memory_, memory_ + chunk * kChunkBytes, kChunkBytes);
    driver_.synchronize.require();
  }

 private:
  // The cache does not evict strictly by age.
  static constexpr size_t kCachefuls = 3, kChunkBytes = 256 << 10;

  const Driver& driver_;
  size_t chunks_ = 0;
  CUdeviceptr memory_ = 0;
};

}  // namespace lanescope
