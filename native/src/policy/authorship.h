// Tells who wrote a kernel.
#pragma once

#include <string_view>

#include "policy/launch.h"

namespace lanescope {

// `caller` is the path of the program or library that launched it.
Author author_of(std::string_view symbol, std::string_view caller);

// Whether all the code that this caller loads is a framework's or the vendor's.
bool is_library(std::string_view caller);

// Whether it only fills an array with a constant, random numbers or a copy, as a program does while it sets
// up.
bool only_fills(std::string_view symbol);

}  // namespace lanescope
