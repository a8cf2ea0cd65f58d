// The measured noise as the tolerances that follow from it, which is all that differs between exact
// and noisy depth.
#pragma once

#include <algorithm>
#include <cmath>

#include "scene/fusion/tuning.h"

namespace splatcollide {

struct Noise {
  explicit Noise(float in_voxels)
      : blur(std::min(in_voxels, fusion::kWorstBlur)),
        share(std::clamp((blur - fusion::kLeastBlur) / (fusion::kFullBlur - fusion::kLeastBlur),
                         0.0F, 1.0F)),
        spread(fusion::kSpreadPerBlur * std::min(blur, 1.0F)),
        same_face(std::lerp(fusion::kSameFaceWhenExact, fusion::kSameFaceWhenNoisy, share)) {}

  [[nodiscard]] bool IsExact() const { return share < 0.5F; }

  float blur;
  float share;      // From 0 for exact depth to 1 for a real capture.
  float spread;     // In voxels: smaller differences may be noise.
  float same_face;  // Normals at a greater cosine belong to one face.
};

}  // namespace splatcollide
