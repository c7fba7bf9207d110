#include "cuda/contexts.h"

#include <future>
#include <thread>
#include <utility>

#include "cuda/devices.h"

namespace lanescope {
namespace {

// A program may exit with a kernel that never ends still running.
constexpr std::chrono::seconds kLongestWaitForGpu(20);

}  // namespace

void Contexts::add(CUcontext context) {
  std::call_once(described_, [&] { describe_devices(services_.driver, services_.spool); });
  uint32_t device = 0;
  std::lock_guard lock(mutex_);
  if (!context || !contexts_.insert(context).second) return;
  if (services_.cupti.device_id(context, &device) != CUPTI_SUCCESS) return;
  // Another GPU may have a copy to this one queued.
  if (first_device_.value_or(device) != device) services_.shares_memory = true;
  first_device_ = first_device_.value_or(device);
}

void Contexts::remove(CUcontext context) {
  std::lock_guard lock(mutex_);
  contexts_.erase(context);
}

bool Contexts::wait_for_gpu() {
  std::unique_lock lock(mutex_);
  std::packaged_task<CUresult()> synchronise([contexts = contexts_, driver = services_.driver] {
    CUresult fault = CUDA_SUCCESS;
    for (CUcontext context : contexts) {
      in_context(driver, context, [&] {
        if (const CUresult status = driver.synchronize(); is_kernel_fault(status)) fault = status;
      });
    }
    return fault;
  });
  lock.unlock();
  std::future<CUresult> done = synchronise.get_future();
  std::thread waiter(std::move(synchronise));
  const bool finished = done.wait_for(kLongestWaitForGpu) == std::future_status::ready;
  finished ? waiter.join() : waiter.detach();
  if (const CUresult fault = finished ? done.get() : CUDA_SUCCESS; fault && !std::exchange(faulted_, true)) {
    const char* name = "";
    services_.driver.error_name(fault, &name);
    services_.spool.report(Problem::GpuFault, fault, name ? name : "");
  }
  return finished;
}

}  // namespace lanescope
