#include "cuda/captures.h"

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>
#include <utility>

namespace lanescope {
namespace {

using Mode = CounterSession::Mode;

constexpr unsigned kLongestFirstWaitMs = 200;

// Shared, since the contexts of a process share its spool.
std::atomic<uint32_t> last_blank_id;

void put_changes(WireWriter& record, std::string_view blank, std::string_view image) {
  WireWriter indices;
  std::string chunks;
  for (size_t offset = 0; offset < image.size(); offset += kChunkBytes) {
    const std::string_view chunk = image.substr(offset, kChunkBytes);
    if (chunk == blank.substr(offset, kChunkBytes)) continue;
    indices.put<uint32_t>(offset / kChunkBytes);
    chunks.append(chunk).append(kChunkBytes - chunk.size(), '\0');
  }
  record.put_bytes(indices.bytes()).put_bytes(chunks);
}

}  // namespace

Captures::Captures(Services& services, CUcontext context, uint32_t device)
    : services_(services), context_(context), device_(device), plan_(ask_for_plan()) {}

CounterPlan Captures::ask_for_plan() {
  const Cupti& cupti = services_.cupti;
  cupti.prepare_profiler();
  const std::string answer = services_.channel.ask(
      Question::Plan,
      WireWriter().put_bytes(cupti.chip_name(device_)).put(cupti.release()).put_bytes(cupti.path()));

  WireReader reader(answer);
  if (const std::string refusal = reader.get_bytes(); !refusal.empty()) throw std::runtime_error(refusal);
  services_.spool.write(RecordKind::Plan, WireWriter().put(device_).put_bytes(reader.get_bytes()));
  CounterPlan plan{reader.get<uint32_t>(), reader.get<uint32_t>(), reader.get<Tolerance>(),
                   reader.get_bytes(),     reader.get_bytes(),     {}};
  while (!reader.finished()) plan.passes.push_back({reader.get<uint32_t>(), reader.get_bytes()});
  return plan;
}

void Captures::begin(uint32_t pass, Mode mode) {
  if (!session_ || session_->mode() != mode || session_spent_) {
    session_.reset();
    open_session(mode);
    blank_id_ = ++last_blank_id;
    services_.spool.write(RecordKind::Blank, WireWriter().put(blank_id_).put_bytes(session_->blank_image()));
  }
  // CUPTI 13.0 crashes if a session goes on to further passes after one that patched the code.
  const auto patches = [](const CounterPlan::Pass& each) { return each.patches_code; };
  session_spent_ = mode == Mode::Passes ? patches(plan_.passes.at(pass))
                                        : mode == Mode::Reruns &&
                                              std::any_of(plan_.passes.begin(), plan_.passes.end(), patches);
  opened_ns_ = now_ns();
  session_->begin(pass);
  open_pass_ = pass;
}

// Two ranks that ask at the same moment may both be refused, so a first refusal is tried again at once.
void Captures::open_session(Mode mode) {
  try {
    session_ = std::make_unique<CounterSession>(services_.cupti, context_, plan_, mode);
  } catch (const CuptiError& error) {
    if (error.status == CUPTI_ERROR_UNKNOWN && services_.quirks.refuses_new_drivers) {
      throw std::runtime_error(
          "The program's CUPTI, 12.4, cannot count under a driver as new as 580. Use `lanescope run`, which "
          "brings its own, or replace it: `pip install -U nvidia-cuda-cupti-cu12`.");
    }
    if (error.status != CUPTI_ERROR_HARDWARE_BUSY || std::exchange(was_refused_, true)) throw;
    std::this_thread::sleep_for(std::chrono::milliseconds(std::random_device()() % kLongestFirstWaitMs));
    open_session(mode);
  }
}

void Captures::end() {
  const uint32_t pass = *std::exchange(open_pass_, std::nullopt);
  const std::vector<uint32_t> launches = std::exchange(launches_, {});
  const CounterSession::Capture capture = session_->end();
  Spool& spool = services_.spool;
  services_.note_disturbance(Disturbance::Counting, opened_ns_, device_);
  // Ranges are matched to launches by their order, so none can be trusted if one is missing.
  if (capture.dropped_ranges) return spool.report(Problem::DroppedRanges, launches.size(), "");
  if (launches.empty()) return;

  WireWriter record;
  record.put(device_).put(pass).put(blank_id_).put<uint32_t>(launches.size());
  for (uint32_t launch : launches) record.put(launch);
  put_changes(record, session_->blank_image(), capture.image);
  spool.write(RecordKind::Capture, record);

  services_.channel.ask(Question::Progress,
                        WireWriter().put(plan_.id).put(pass).put<uint32_t>(launches.size()));
  if (pass != kAllPasses && services_.settings.replay != LANESCOPE_REPLAY_APPLICATION)
    ask_for_samples(pass, capture.image, launches);
}

void Captures::ask_for_samples(uint32_t pass, std::string_view image, const std::vector<uint32_t>& launches) {
  const std::string answer =
      services_.channel.ask(Question::Samples, WireWriter().put(plan_.id).put(pass).put_bytes(image));
  if (answer.size() != launches.size() * sizeof(Sample)) return;
  WireReader reader(answer);
  for (uint32_t launch : launches) samples_[launch] = reader.get<Sample>();
}

std::vector<Sample> Captures::take_samples(const std::vector<uint32_t>& launches) {
  std::vector<Sample> samples;
  for (uint32_t launch : launches) samples.push_back(samples_[launch]);
  samples_.clear();
  return samples;
}

void Captures::release() {
  if (open_pass_) end();
  session_.reset();
}

void Captures::abandon() {
  open_pass_.reset();
  launches_.clear();
  session_.reset();
}

}  // namespace lanescope
