// Where in a frame a ray may meet the pixels that count, so that its walk can pass over the rest.
#pragma once

#include <array>
#include <cstdint>

#include "depth/grid.h"

namespace splatcollide {

struct FrameSurface;

struct RayGuide {
  static constexpr int kPlanes = 16;
  static constexpr int32_t kFullScale = 0x7FFF;

  // A hit at p has normal . (p - camera.origin) + offset >= 0 for each of these planes.
  std::array<std::array<float, kPlanes>, 3> normals{};
  std::array<float, kPlanes> offsets{};
  // Cell (u, v) holds the range of `scale` / depth over tiles u - 1 to u and v - 1 to v, rounded
  // outwards: the greatest in the high half, the least in the low. With no pixel that counts, the
  // range is empty.
  Grid<int32_t> ranges;
  float scale = 0;
};

// The frame's trees must be built, and one of them not empty.
void BuildRayGuide(const FrameSurface& frame, RayGuide& guide);

}  // namespace splatcollide
