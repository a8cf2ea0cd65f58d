// Finds which way is up from the splats alone.
#pragma once

#include <optional>

#include "scan/ground/surface_sample.h"

namespace splatcollide::scan {

struct Ground {
  glm::vec3 up{0};
  glm::vec3 point{0};
  float share = 0;       // Of the surface that lies on it.
  bool is_sure = false;  // No other direction is nearly as likely.
  std::optional<float> ceiling_height;
};

// Nothing if the scene has no flat side. `usual_up` settles a tie.
std::optional<Ground> FindGround(const SurfaceSample& sample, float units_per_meter,
                                 glm::vec3 usual_up);
// The likeliest floor, given which way is up.
Ground FindGroundAlong(const SurfaceSample& sample, glm::vec3 up);

}  // namespace splatcollide::scan
