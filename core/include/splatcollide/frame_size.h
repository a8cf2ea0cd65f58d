// The size of a frame once it is decoded, for callers that budget memory.
#pragma once

#include <cstdint>

#include "splatcollide/frame.h"

namespace splatcollide {

// The frame's own count, or more for a fisheye or orthographic one, which is resampled.
uint64_t MaxDecodedPixels(const DepthFrame& frame);

}  // namespace splatcollide
