// What the collector's callbacks need from the C interface.
#pragma once

#include <memory>

#include "collector.h"

namespace lanescope {

// Null while stopped. Holding the pointer keeps the collector alive through a concurrent stop.
std::shared_ptr<Collector> running_collector();

// Exit handlers run last first, so this is called again after anything that may have registered CUPTI's own.
void stop_at_exit();
// For work on a thread of the collector's, where CUPTI may register a handler at any moment. The collector
// then stops before all of them, provided that the main thread has called the second of these, and is the one
// to exit.
void stop_before_exit_handlers();
void watch_for_exit();

// Starts as `lanescope run` asked, once in each process. CUDA is left alone until it injects the collector.
void start_from_environment();

}  // namespace lanescope
