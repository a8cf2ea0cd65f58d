// A frame as small planes, one for each 4x4 pixels, which is what fusion works from.
#pragma once

#include <bit>

#include "scene/frame_surface.h"
#include "scene/fusion_constants.h"

namespace splatcollide {

inline constexpr int kPatchSide = 4;
// A patch's pixels, as PixelSet::Add takes them.
inline constexpr uint64_t kPatchPixels = 0x0F0F0F0F;
inline constexpr float kPackedNormalUnit = 511;

struct PatchGrid {
  // The level of memory for surface at depth `z`; it may exceed the coarsest.
  [[nodiscard]] int LevelAt(float z) const {
    // One more than the quotient's binary exponent.
    return z <= finest_range ? 0 : (std::bit_cast<int32_t>(z / finest_range) >> 23) - 126;
  }
  [[nodiscard]] bool IsRough() const { return roughness > fusion::kSmoothDepth; }
  [[nodiscard]] Vec3 Center(int u, int v) const {
    return {center[0].At(u, v), center[1].At(u, v), center[2].At(u, v)};
  }
  [[nodiscard]] Vec3 Normal(int u, int v) const {
    const int32_t packed = packed_normal.At(u, v);
    return Vec3(packed >> 22, packed << 10 >> 22, packed << 20 >> 22) * (1 / kPackedNormalUnit);
  }

  float voxel_size = 0;
  float max_depth = 0;
  float finest_range = 0;
  float roughness = 0;  // The frame's typical bumpiness, in spacings.
  // The least depth in each patch, holes aside; kHole if all are holes.
  Grid<float> nearest;
  // At (u, v), the least of `nearest` over patches u - 1 to u and v - 1 to v; +inf for holes.
  Grid<float> nearest_around;
  // The plane through a patch's pixels: its depth at the centre (0 if a pixel is empty), its change
  // per pixel, and the worst pixel's distance from it in depth.
  Grid<float> mean, slope_u, slope_v, misfit;
  // `mean` where the plane fits, which makes the patch flat; otherwise 0.
  Grid<float> depth;
  // A flat patch's centre and two sides, in the world.
  std::array<Grid<float>, 3> center, side_u, side_v;
  // Its normal in the world: x, y and z in 10 signed bits each, from the top. 0 unless flat.
  Grid<int32_t> packed_normal;
};

void FitPatches(const FrameSurface& frame, float voxel_size, PatchGrid& patches);

}  // namespace splatcollide
