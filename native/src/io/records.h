// What a spool holds. collect/nvidia/records.py reads it, and the two change together.
#pragma once

#include <time.h>

#include <cstdint>
#include <initializer_list>

namespace lanescope {

inline constexpr char kSpoolMagic[8] = {'L', 'S', 'P', 'O', 'O', 'L', '0', '2'};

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
  Window,  // device, id, counts of metrics and of samples, each metric's name, then (start, end, float...)...
  Witness,
  Refusal,
  Footprint,
  Stretch,
  GraphNode,
  OwnTime,
};
// host/records.h has the later ones.
inline constexpr size_t kFirstHostKind = 40, kRecordKinds = 64;

// Whether a later recording of the same process may refer to it, as a graph's kernels do to the operators
// that were captured in it.
inline bool is_lasting(RecordKind kind) {
  return kind == RecordKind::Text || kind == RecordKind::Device || kind == RecordKind::Signature ||
         kind == RecordKind::GraphNode || size_t(kind) >= kFirstHostKind;
}

enum class Problem : uint32_t {
  NoTrace,
  NoCounters,
  DroppedRecords,
  DroppedRanges,
  WindowsBusy,
  LostWindow,
  CountersBusy,
  NoSamples,
  NoWindows,
  FellBehind,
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

// The same for a launch call and for its kernel in the trace, which rounds the registers up.
inline uint64_t key_of(const KernelShape& shape) {
  uint64_t key = 0;
  for (uint32_t part : {shape.name, shape.device, shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0],
                        shape.block[1], shape.block[2], shape.dynamic_shared}) {
    key = (key ^ key >> 29 ^ part) * 0x9E3779B97F4A7C15;
  }
  return key;
}

struct SignatureRecord {
  static constexpr RecordKind kKind = RecordKind::Signature;
  uint64_t cubin;  // its CRC; 0 if it is not known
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

// How long the collector held up one of the launches that it only traced.
struct OwnTimeRecord {
  static constexpr RecordKind kKind = RecordKind::OwnTime;
  uint64_t ns;
};

// A kernel, as traced on the GPU.
struct KernelRecord {
  static constexpr RecordKind kKind = RecordKind::Kernel;
  uint64_t start, end, graph_node;  // the last is 0 outside a graph
  uint32_t correlation, stream;
  KernelShape shape;
};

struct TransferRecord {
  static constexpr RecordKind kKind = RecordKind::Transfer;
  static constexpr uint32_t kFill = 255;  // any other kind is a CUpti_ActivityMemcpyKind
  uint64_t start, end, bytes;
  uint32_t kind, device, stream, correlation, pageable, in_graph;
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

enum class Disturbance : uint32_t {
  Counting,   // a pass was open
  Lines,      // the program counter was sampled
  Host,       // the host was recorded
  Pause,      // the program was held up
  Switching,  // the sampler was opened or closed, which takes a time slice from a busy GPU
};

struct DisturbanceRecord {
  static constexpr RecordKind kKind = RecordKind::Disturbance;
  uint64_t start, end;
  uint32_t device;
  Disturbance kind;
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

// The samples under the last of these launch calls are those of all from the one after the first.
struct StretchRecord {
  static constexpr RecordKind kKind = RecordKind::Stretch;
  uint32_t after, last;
};

// A launch call that the trace must hold, unless another tool has taken its records.
struct WitnessRecord {
  static constexpr RecordKind kKind = RecordKind::Witness;
  uint32_t correlation;
};

// Why a kernel was not counted exactly: a Refusal of policy/launch.h.
struct RefusalRecord {
  static constexpr RecordKind kKind = RecordKind::Refusal;
  uint32_t signature, why;
};

// Where a graph's node comes from: a captured launch, or the node of which it is a copy.
struct GraphNodeRecord {
  static constexpr RecordKind kKind = RecordKind::GraphNode;
  uint64_t node, original;
  uint32_t correlation, signature;
};

// The most memory that a launch can touch.
struct FootprintRecord {
  static constexpr RecordKind kKind = RecordKind::Footprint;
  uint64_t bytes;  // 0 is unknown
  uint32_t correlation, unused;
};

}  // namespace lanescope
