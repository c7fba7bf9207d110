#include "cuda/passive_counter.h"

#include <algorithm>

#include "cuda/own_calls.h"
#include "cuda/tracer.h"
#include "interface.h"
#include "policy/log.h"

namespace lanescope {
namespace {

// Other processes cannot have the counters while this one holds them.
constexpr std::chrono::seconds kIdleBeforeClosing(1), kLongestFinish(5);
constexpr std::chrono::milliseconds kFirstRetry(200);
constexpr uint32_t kMostRefusals = 10;
// An open sampler serves a window that wants its samples up to this much closer.
constexpr double kIntervalTolerance = 1.25;
// Stopping takes a moment, in which more samples come.
constexpr size_t kSpareSamples = 64;
// An endless window is drained when it is this full, and gives up below this rate.
constexpr double kFillBeforeDrain = 0.25, kLongestEndlessIntervalNs = 10e6;

// Shared, since the contexts of a process share its spool.
std::atomic<uint32_t> last_window_id;

}  // namespace

PassiveCounter::PassiveCounter(Services& services, uint32_t device) : services_(services), device_(device) {
  stop_before_exit_handlers();
  const SignalsBlocked blocked;
  thread_ = std::thread([this] { work(); });
}

PassiveCounter::~PassiveCounter() {
  finish();
  thread_.join();
}

bool PassiveCounter::finish() {
  std::unique_lock lock(mutex_);
  releasing_ = ending_ = true;
  changed_.notify_all();
  return changed_.wait_for(lock, kLongestFinish, [&] { return state_ == State::Ended; });
}

std::optional<Capacities> PassiveCounter::capacities() {
  std::lock_guard lock(mutex_);
  const bool available = (state_ == State::Closed || state_ == State::Ready) && Clock::now() >= retry_at_;
  if (!available || order_) return std::nullopt;
  return Capacities{lists_[0].capacity, lists_[1].capacity};
}

void PassiveCounter::place(Order order) {
  std::lock_guard lock(mutex_);
  if (state_ == State::Ended || Clock::now() < retry_at_) return;
  order_ = order;
  changed_.notify_all();
}

void PassiveCounter::wait_until_sampling(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience,
                    [&] { return state_ == State::Ended || (!order_ && state_ != State::Changing); });
}

WindowState PassiveCounter::window_state() {
  std::lock_guard lock(mutex_);
  if (state_ == State::Sampling && Clock::now() < half_full_at_) return WindowState::Open;
  return state_ == State::Sampling || state_ == State::Decoding ? WindowState::Busy : WindowState::Free;
}

void PassiveCounter::release() {
  std::unique_lock lock(mutex_);
  order_.reset();
  releasing_ = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return state_ == State::Closed || state_ == State::Ended; });
  releasing_ = false;
}

void PassiveCounter::wait_until_settled() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kIdleBeforeClosing,
                    [&] { return state_ != State::Starting && state_ != State::Changing; });
}

void PassiveCounter::enter(State state) {
  std::lock_guard lock(mutex_);
  state_ = state;
  changed_.notify_all();
}

bool PassiveCounter::sleep(double ns) {
  std::unique_lock lock(mutex_);
  return !changed_.wait_for(lock, std::chrono::nanoseconds(int64_t(ns)),
                            [&] { return releasing_ || order_; });
}

void PassiveCounter::work() noexcept {
  const OwnCalls own;
  services_.tracer.ignore_this_thread();
  // Otherwise an allocation on this thread would ruin a capture on another.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  services_.driver.exchange_capture_mode(&mode);
  try {
    ask_for_lists();
  } catch (const std::exception& error) {
    fail(error);
    return enter(State::Ended);
  }
  for (std::unique_lock lock(mutex_); state_ != State::Ended && !(ending_ && !sampler_); lock.lock()) {
    const auto has_work = [&] { return order_ || ending_ || (releasing_ && sampler_); };
    if (sampler_) changed_.wait_for(lock, kIdleBeforeClosing, has_work);
    else changed_.wait(lock, has_work);
    const std::optional<Order> order = releasing_ ? std::nullopt : order_;
    order_.reset();
    state_ = State::Changing;
    lock.unlock();
    try {
      order ? serve(*order) : close();
    } catch (const std::exception& error) {
      fail(error);
    }
  }
  enter(State::Ended);
}

void PassiveCounter::ask_for_lists() {
  const Cupti& cupti = services_.cupti;
  if (const char* why = services_.why_no_windows(device_)) {
    if (services_.only_samples())
      throw std::runtime_error(std::string(why) + " A plain `lanescope run` counts without samples.");
    throw std::runtime_error(
        std::string(why) +
        " Of libraries' kernels, only the main loop's longest are counted, outside graphs. "
        "`-k NAME` or `--budget SECONDS` counts more.");
  }
  cupti.prepare_profiler();
  int units = 0;
  services_.driver.device_attribute.require(&units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device_);
  const std::string answer = services_.channel.ask(
      Question::SampledLists, WireWriter().put_bytes(cupti.chip_name(device_)).put<uint32_t>(units));
  WireReader reader(answer);
  std::lock_guard lock(mutex_);
  for (SampledList& list : lists_) {
    list.capacity = reader.get<uint32_t>();
    list.buffer_bytes = reader.get<uint64_t>();
    list.metrics.resize(reader.get<uint32_t>());
    for (std::string& name : list.metrics) name = reader.get_bytes();
  }
  state_ = State::Closed;
  changed_.notify_all();
}

void PassiveCounter::serve(const Order& order) {
  open(order.window);
  if (order.start) order.window.endless ? sample_without_end(order.window) : sample(configured_);
  enter(sampler_ ? State::Ready : State::Closed);
}

void PassiveCounter::open(const Window& window) {
  const double ratio = configured_.interval_ns / window.interval_ns;
  if (sampler_ && configured_.list == window.list && ratio >= 1 && ratio <= kIntervalTolerance) return;
  // A sampler that is configured twice crashes when it decodes.
  drop_sampler();
  const uint64_t began_ns = now_ns();
  sampler_.emplace(services_.cupti, device_, lists_[size_t(window.list)], window.interval_ns);
  services_.note_disturbance(Disturbance::Switching, began_ns, device_);
  configured_ = window;
  // What CUPTI has just set up is destroyed at exit, and the collector must stop before.
  if (static std::atomic<bool> opened; !opened.exchange(true)) stop_at_exit();
}

void PassiveCounter::drop_sampler() {
  if (!sampler_) return;
  const uint64_t began_ns = now_ns();
  sampler_.reset();
  services_.note_disturbance(Disturbance::Switching, began_ns, device_);
}

void PassiveCounter::close() {
  drop_sampler();
  enter(State::Closed);
}

void PassiveCounter::sample(const Window& window) {
  const size_t capacity = lists_[size_t(window.list)].capacity;
  const double length_ns = capacity * window.interval_ns;
  const std::shared_ptr<WindowPlanner> planner = services_.planner(device_);
  sampler_->start();
  const uint64_t start_ns = now_ns();
  planner->note_window(window, start_ns, start_ns + length_ns);
  {
    std::lock_guard lock(mutex_);
    half_full_at_ = Clock::now() + std::chrono::nanoseconds(int64_t(length_ns / 2));
  }
  enter(State::Sampling);
  const bool whole = sleep(length_ns);
  sampler_->stop();
  const uint64_t stop_ns = now_ns();
  enter(State::Decoding);

  const size_t samples =
      std::min<size_t>(capacity, (stop_ns - start_ns) / window.interval_ns) + kSpareSamples;
  const bool lost =
      sampler_->drain(services_.spool, ++last_window_id, samples) == PmSampler::Outcome::Overflow;
  log_decision("a window of %.1f ms was %s in %.0f ms", (stop_ns - start_ns) / 1e6, lost ? "lost" : "decoded",
               (now_ns() - stop_ns) / 1e6);
  if (lost || !whole) planner->forget_last_window();
  if (!lost) return;
  // This thread woke too late, or the chip's samples are larger than was reckoned.
  services_.spool.report(Problem::LostWindow, 1, "");
  drop_sampler();
  std::lock_guard lock(mutex_);
  lists_[size_t(window.list)].capacity = std::max<size_t>(capacity * 2 / 3, kSpareSamples);
}

// Whenever the thread falls behind, the window has a gap and goes on at half the rate.
void PassiveCounter::sample_without_end(Window window) {
  const size_t capacity = lists_[size_t(window.list)].capacity;
  for (; window.interval_ns <= kLongestEndlessIntervalNs; window.interval_ns *= 2) {
    open(window);
    sampler_->start();
    enter(State::Sampling);
    const uint32_t id = ++last_window_id;
    PmSampler::Outcome outcome = PmSampler::Outcome::Whole;
    for (uint64_t drained_ns = now_ns(); outcome == PmSampler::Outcome::Whole;) {
      const bool goes_on = sleep(kFillBeforeDrain * capacity * window.interval_ns - (now_ns() - drained_ns));
      if (!goes_on) sampler_->stop();
      // The image is made before the samples are taken out, and more come meanwhile.
      const uint64_t waited_ns = now_ns() - std::exchange(drained_ns, now_ns());
      outcome = sampler_->drain(
          services_.spool, id,
          std::min<size_t>(capacity, 1.5 * waited_ns / window.interval_ns + 4 * kSpareSamples));
      if (outcome != PmSampler::Outcome::Whole) services_.spool.report(Problem::FellBehind, 1, "");
      if (!goes_on) return drop_sampler();
    }
    drop_sampler();
  }
}

void PassiveCounter::fail(const std::exception& error) {
  drop_sampler();
  // Another rank on this GPU, or another context of this process, will let go of the counters.
  const uint32_t status = status_of(error);
  const bool busy = (status == CUPTI_ERROR_HARDWARE_BUSY || status == CUPTI_ERROR_INVALID_OPERATION) &&
                    ++refusals_ < kMostRefusals;
  log_decision("sampling was refused%s: %s", busy ? " for now" : "", error.what());
  services_.spool.report(busy ? Problem::WindowsBusy : Problem::NoWindows, status, error.what());
  std::lock_guard lock(mutex_);
  retry_at_ = Clock::now() + kFirstRetry * (1 << refusals_);
  state_ = busy ? State::Closed : State::Ended;
  changed_.notify_all();
}

}  // namespace lanescope
