// Which level of the octree suits surface at each distance from a camera.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "scene/fusion/noise.h"

namespace splatcollide {

// The least whole n with 2^n >= ratio, for a ratio above 0. Any bit of the fraction carries into
// the exponent.
inline int LevelsToSpan(float ratio) {
  constexpr uint32_t kFractionBits = 23;
  constexpr int kExponentBias = 127;
  const uint32_t rounded_up = std::bit_cast<uint32_t>(ratio) + ((1U << kFractionBits) - 1);
  return static_cast<int>(rounded_up >> kFractionBits) - kExponentBias;
}

struct Resolution {
  [[nodiscard]] int LevelAt(float distance) const {
    const int above_usual = LevelsToSpan(std::max(distance / usual_reach, 1e-6F));
    return std::max(finest, usual + (above_usual >= 0 ? above_usual : above_usual / 2));
  }
  // Noise grows with distance as voxels do, so beyond the frame's middle the blur stays the same.
  [[nodiscard]] Noise NoiseAt(float spacing) const {
    return Noise(noise / std::min(spacing, median_spacing));
  }

  int usual = 0;
  int finest = 0;
  float usual_reach = 1;     // How far from the camera the usual level serves.
  float median_spacing = 1;  // At the frame's median depth.
  float noise = 0;           // In scene units, at that depth.
};

}  // namespace splatcollide
