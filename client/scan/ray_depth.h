// The depth of a pixel, given the splat that it shows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "scan/splats.h"
#include "scan/view.h"

namespace splatcollide::scan {

// For each pixel, the depth at which its ray passes through the densest part of its splat. It is 0
// if the pixel has no splat, and NaN, which says nothing, if the ray misses that splat.
std::vector<float> DepthsAlongRays(const Splats& splats, const View& view,
                                   std::span<const uint32_t> splat_of_pixel);

}  // namespace splatcollide::scan
