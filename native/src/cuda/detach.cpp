#include "cuda/detach.h"

namespace lanescope {
namespace {

thread_local const Cupti* to_detach = nullptr;

// CUPTI's manual names the end of a driver call as the place that is safe while other threads use CUDA.
void CUPTIAPI on_call(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
  if (!to_detach || static_cast<const CUpti_CallbackData*>(data)->callbackSite != CUPTI_API_EXIT) return;
  if (to_detach->finalize() == CUPTI_SUCCESS) to_detach = nullptr;
}

// No call lists a process's graphs, but the driver numbers them from 1.
bool has_made_graphs(const Cupti& cupti, const Driver& driver) {
  static uint32_t own_graphs = 0;
  CUgraph graph = nullptr;
  uint32_t id = 0;
  if (driver.create_graph(&graph, 0) != CUDA_SUCCESS) return true;
  cupti.graph_id(graph, &id);
  driver.destroy_graph(graph);
  return id != ++own_graphs;
}

}  // namespace

void detach_cupti(const Cupti& cupti, const Driver& driver) {
  if (has_made_graphs(cupti, driver)) return;
  CUpti_SubscriberHandle subscriber = nullptr;
  cupti.subscribe.require(&subscriber, on_call, nullptr);
  cupti.enable_callback(true, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                        CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize);
  to_detach = &cupti;
  driver.synchronize();
  if (to_detach) cupti.unsubscribe(subscriber);
  to_detach = nullptr;
}

}  // namespace lanescope
