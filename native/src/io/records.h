// What a spool holds. collect/nvidia/records.py reads it, and the two change together.
#pragma once

#include <time.h>

#include <cstdint>

namespace lanescope {

inline constexpr char kSpoolMagic[8] = {'L', 'S', 'P', 'O', 'O', 'L', '0', '1'};

// Blocks are written in this order, so a record follows whatever it refers to.
enum class RecordKind : uint32_t {
  Process,  // pid, start time, rank
  Text,     // id, bytes
  Device,   // index, memory, name, uuid, bytes of (attribute, value) pairs
  Plan,     // device, the description that came with the plan
  Signature,
  Range,
  Launch,
  Kernel,
  Transfer,
  Call,
  Blank,    // id, a counter image with no ranges
  Capture,  // device, pass, blank id, count, correlation..., indices of changed chunks, those chunks
  Slot,
  Disturbance,
  Problem,  // what, status, text
  End,      // time; flushed after all else
  Job,      // the number of ranks
  PcSample,
  InstructionCount,
  Activity,
  Witness,
  Site,
  Footprint,
};
inline constexpr size_t kRecordKinds = size_t(RecordKind::Footprint) + 1;

enum class Problem : uint32_t {
  NoTrace,
  NoCounters,
  DroppedRecords,
  DroppedRanges,
  ReplayTooCostly,
  ReplayUnsafe,
  CountersBusy,
  NoSamples,
  NoActivity,
  DroppedActivity,
  GpuFault,
  NoInstructionCounts
};

// A capture holds only the chunks in which its image differs from the blank one.
inline constexpr size_t kChunkBytes = 64;

// A capture's pass when CUPTI reran the launch for every pass.
inline constexpr uint32_t kAllPasses = UINT32_MAX;

// CUPTI's clock.
inline uint64_t now_ns() {
  timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return uint64_t(time.tv_sec) * 1000000000 + time.tv_nsec;
}

// Every `name` is the id of a Text record. Ids count from 1, and 0 is none.
struct KernelShape {
  uint32_t name, device, grid[3], block[3], dynamic_shared, static_shared, registers, local;
};

struct SignatureRecord {
  static constexpr RecordKind kKind = RecordKind::Signature;
  uint32_t id, collective;
  KernelShape shape;
};

struct RangeRecord {
  static constexpr RecordKind kKind = RecordKind::Range;
  enum Event : uint32_t { Open, Close, Mark };
  uint64_t time;
  uint32_t id, event, name, thread, parent, unused;
};

// A launch call, as seen on the host.
struct LaunchRecord {
  static constexpr RecordKind kKind = RecordKind::Launch;
  uint64_t time;
  uint32_t correlation, signature, range, stream, selected, counted;
};

// A kernel, as traced on the GPU.
struct KernelRecord {
  static constexpr RecordKind kKind = RecordKind::Kernel;
  uint64_t start, end;
  uint32_t correlation, stream, graph, unused;
  KernelShape shape;
};

struct TransferRecord {
  static constexpr RecordKind kKind = RecordKind::Transfer;
  static constexpr uint32_t kFill = 255;  // any other kind is a CUpti_ActivityMemcpyKind
  uint64_t start, end, bytes;
  uint32_t kind, device, stream, unused;
};

struct CallRecord {
  static constexpr RecordKind kKind = RecordKind::Call;
  uint64_t start, end;
  uint32_t name, thread, correlation, unused;
};

// The launch that gave one pass for one position of a step.
struct SlotRecord {
  static constexpr RecordKind kKind = RecordKind::Slot;
  uint32_t device, round, weight, position, pass, correlation;
};

// The time for which a pass was open.
struct DisturbanceRecord {
  static constexpr RecordKind kKind = RecordKind::Disturbance;
  uint64_t start, end;
  uint32_t device, unused;
};

// How often something was seen at one instruction, during one launch call.
struct InstructionValue {
  uint64_t cubin, value;  // the cubin's CRC, which names its file
  uint32_t correlation, function, offset, name;
};

struct PcSampleRecord : InstructionValue {
  static constexpr RecordKind kKind = RecordKind::PcSample;
};

struct InstructionCountRecord : InstructionValue {
  static constexpr RecordKind kKind = RecordKind::InstructionCount;
};

struct ActivityRecord {
  static constexpr RecordKind kKind = RecordKind::Activity;
  uint64_t start, end;
  uint32_t device, unused;
  float percent[4];  // units, tensor, DRAM read, DRAM write
};

// A launch call that the trace must hold, unless another tool has taken its records.
struct WitnessRecord {
  static constexpr RecordKind kKind = RecordKind::Witness;
  uint32_t correlation;
};

// The PyTorch operator and Python line behind a launch call.
struct SiteRecord {
  static constexpr RecordKind kKind = RecordKind::Site;
  uint32_t correlation, operation, file, line, backward;
};

// The most memory that a launch can touch.
struct FootprintRecord {
  static constexpr RecordKind kKind = RecordKind::Footprint;
  uint64_t bytes;  // 0 is unknown
  uint32_t correlation, unused;
};

}  // namespace lanescope
