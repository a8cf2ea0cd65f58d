// Stored pixel values to depth in scene units.
#pragma once

#include "depth/depth_image.h"
#include "depth/frame_format.h"

namespace splatcollide {

void DecodeDepth(const DepthFrame& frame, const FrameFormat& format, DepthImage& image);

}  // namespace splatcollide
