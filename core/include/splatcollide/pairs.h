// Shape against shape, with no scene.
#pragma once

#include <absl/status/status.h>

#include <array>
#include <cstdint>
#include <span>

#include "splatcollide/geometry.h"

namespace splatcollide {

// Sets overlaps[i] to 1 where boxes a[i] and b[i] share a point, else to 0. A box is the image of
// the cube [-1, 1]^3 under a row-major affine 4x4 matrix (16 floats), which may scale, shear or
// mirror. A side of one box meets every box of the other.
absl::Status OverlapBoxes(std::span<const float> a, std::span<const float> b,
                          std::span<uint8_t> overlaps);

struct PairContact {
  bool overlap = false;
  float depth = 0;  // Of penetration; minus the gap when apart.
  Vec3 normal{0};   // From a to b: moving b by depth * normal leaves the shapes touching.
  uint32_t point_count = 0;
  std::array<Vec3, 4> points{};  // Midway between the surfaces.
};

// Finds the contact of a[i] with b[i]; for compounds, that of their deepest parts. A side of one
// shape meets every shape of the other.
absl::Status CollideShapes(std::span<const PlacedShape> a, std::span<const PlacedShape> b,
                           std::span<PairContact> contacts, const CancelCheck& cancelled = {});

}  // namespace splatcollide
