// The collector's hold on CUDA: CUPTI's one subscription, and when it records.
#pragma once

#include "cuda/code_watch.h"
#include "cuda/contexts.h"
#include "cuda/launch_watcher.h"
#include "cuda/services.h"
#include "cuda/tracer.h"
#include "interface.h"

namespace lanescope {

class Attachment {
 public:
  Attachment(const Settings& settings, Spool& spool, Channel& channel, Ranges& ranges);

  void start(bool initialised);
  void stop() noexcept;
  void flush() {
    if (subscriber_) watcher_.flush_trace();
  }

  void tick();
  // On standby it starts at rest, where it keeps only code and what goes into graphs. The ticker calls these.
  // Waking does nothing while a graph is being captured.
  void wake();
  void rest() noexcept;

  // Launch callbacks cost time, so a plain trace goes without them.
  void watch_launches();
  Tracer& tracer() { return tracer_; }
  void report(const std::exception& error);

 private:
  static void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource);
  void enter_launch(CUpti_CallbackId id, const CUpti_CallbackData& call,
                    const std::shared_ptr<Collector>& keep_alive);
  void enter_call(uint16_t kinds, CUpti_CallbackId id, const CUpti_CallbackData& call);
  void leave_call(uint16_t kinds, CUpti_CallbackId id, const CUpti_CallbackData& call);
  void enable(CUpti_CallbackDomain domain, const std::vector<CUpti_CallbackId>& ids, bool enabled = true);
  void enable_callbacks();
  void witness(const CUpti_CallbackData& call);
  void save_cubin(const CUpti_ModuleResourceData& module, bool just_loaded);
  void note_graph_node(const CUpti_GraphData& graph, bool cloned);
  void leave_out_later_launches();
  void finish_recording();
  template <typename Wait>
  void finish_trace(bool may_go_on, Wait wait_for_queued);

  Services services_;
  Contexts contexts_;
  Tracer tracer_;
  HostWindow host_;
  CodeWatch code_watch_;
  LaunchWatcher watcher_;
  std::atomic<CUpti_SubscriberHandle> subscriber_ = nullptr;
  std::atomic<bool> started_ = false, failed_ = false;
  uint64_t ticks_ = 0;

  std::mutex watching_mutex_, enabling_mutex_;  // taken in this order
  std::atomic<bool> watching_ = false;
  std::timed_mutex waking_;  // keeps a graph's capture from beginning while tracing is turned on
};

// For CUPTI's callbacks, which may come after a stop and must never throw into the driver.
template <typename Action>
void with_attachment(const std::shared_ptr<Collector>& collector, Action action) noexcept {
  Attachment* attachment = collector ? collector->attachment() : nullptr;
  try {
    if (attachment) action(*attachment);
  } catch (const std::exception& error) {
    attachment->report(error);
  }
}

}  // namespace lanescope
