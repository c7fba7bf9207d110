// Detaches CUPTI from the process, so that its next call attaches it afresh.
#pragma once

#include "cuda/api.h"

namespace lanescope {

// Does nothing once the program has made a graph. If any tool has traced that, its next launch would fault.
// Throws, and changes nothing, if another tool is subscribed.
void detach_cupti(const Cupti& cupti, const Driver& driver);

}  // namespace lanescope
