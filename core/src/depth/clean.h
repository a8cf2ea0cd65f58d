// Removes what a depth frame shows that is not surface, and mends small gaps.
#pragma once

#include "depth/depth_image.h"

namespace splatcollide {

// In order: an optional 3x3 median; removal of flying pixels and of floaters up to 3x3 pixels;
// bridging of pinholes; smoothing of coarse quantisation. `scratch` only saves an allocation.
void CleanDepth(bool median_filter, DepthImage& image, Grid<float>& scratch);

}  // namespace splatcollide
