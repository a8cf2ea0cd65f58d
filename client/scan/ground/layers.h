// The floor and ceiling that a scene would have if a given direction were up.
#pragma once

#include "scan/ground/surface_sample.h"

namespace splatcollide::scan {

struct Layers {
  [[nodiscard]] float HeightOf(glm::vec3 position) const {
    return glm::dot(position - floor_point, up);
  }

  glm::vec3 up{0};  // Square to the floor, and so not quite the given direction.
  glm::vec3 floor_point{0};
  float thickness = 0;  // Points this near to a layer are part of it.
  // Shares of the scene's plan, seen from above.
  float floor_cover = 0;
  float own_floor_cover = 0;  // Leaving out the parts where all is lower than the floor.
  float ceiling_cover = 0;
  float ceiling_height = 0;
  // Shares of the points.
  float on_floor = 0;
  float under_floor = 0;
  float on_walls = 0;
};

Layers FindLayers(const SurfaceSample& sample, glm::vec3 up);

}  // namespace splatcollide::scan
