// What the parts that watch CUDA share.
#pragma once

#include "cuda/api.h"
#include "cuda/quirks.h"
#include "io/channel.h"
#include "io/cubin_store.h"
#include "io/spool.h"
#include "kernel_times.h"
#include "memory_gate.h"
#include "other_writers.h"
#include "settings.h"
#include "wishes.h"

namespace lanescope {

class Tracer;

struct Services {
  // Never destroyed, since a call may be under way while the collector stops.
  static MemoryGate& memory_gate() {
    static MemoryGate& only = *new MemoryGate;
    return only;
  }

  const Settings& settings;
  Spool& spool;
  Channel& channel;
  const Wishes wishes;
  Tracer& tracer;  // made after these
  const Driver driver{};
  const Cupti cupti{settings.cupti};
  const Quirks quirks{cupti.release()};
  CubinStore cubins{settings.spool_folder};
  std::atomic<bool> joined_late = false;  // CUDA was running before the collector started
  OtherWriters other_writers{};
  KernelTimes times{};  // kept only while counting
};

}  // namespace lanescope
