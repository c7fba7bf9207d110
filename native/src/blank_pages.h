// Returns to the system the memory that a library filled with zeros as it started.
#pragma once

namespace lanescope {

// `handle` is from dlopen. No other thread may be using the library yet, or a write could be lost.
void release_blank_pages(void* handle);

}  // namespace lanescope
