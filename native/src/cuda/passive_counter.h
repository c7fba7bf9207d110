// Takes one GPU's windows of samples on a thread of its own, so that the program never waits for the counters
// to open or for samples to be decoded. The hardware's owner makes, orders and destroys it.
#pragma once

#include <condition_variable>
#include <optional>
#include <thread>

#include "background.h"
#include "cuda/pm_sampler.h"
#include "cuda/services.h"

namespace lanescope {

class PassiveCounter {
 public:
  PassiveCounter(Services& services, uint32_t device);
  ~PassiveCounter();

  // Ends any window, and waits for its samples. False if that takes far too long.
  bool finish();

  // Nothing while it is busy, or cannot sample.
  std::optional<Capacities> capacities();
  // Both return at once. The first only gets the counters ready for such a window.
  void prepare(Window window) { place({window, false}); }
  void take(Window window) { place({window, true}); }
  void wait_until_sampling(std::chrono::milliseconds patience);
  WindowState window_state();
  // Ends any window, and waits until the counters are free for another use.
  void release();
  // Opening and closing call the driver in ways that could ruin a capture that another thread begins.
  void wait_until_settled();

 private:
  enum class State { Starting, Closed, Changing, Ready, Sampling, Decoding, Ended };
  struct Order {
    Window window;
    bool start;
  };

  void place(Order order);
  void work() noexcept;
  void ask_for_lists();
  void serve(const Order& order);
  void open(const Window& window);
  void drop_sampler();
  void close();
  void sample(const Window& window);
  void sample_without_end(Window window);
  void fail(const std::exception& error);
  void enter(State state);
  // False if the window is to end sooner.
  bool sleep(double ns);

  Services& services_;
  const uint32_t device_;

  // The thread's own.
  std::optional<PmSampler> sampler_;
  Window configured_{};
  uint32_t refusals_ = 0;

  std::mutex mutex_;  // for all below
  std::condition_variable changed_;
  State state_ = State::Starting;
  std::array<SampledList, 2> lists_{};
  std::optional<Order> order_;
  bool releasing_ = false, ending_ = false;
  Clock::time_point half_full_at_, retry_at_;
  std::thread thread_;
};

}  // namespace lanescope
