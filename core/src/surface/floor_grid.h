// The upward faces of a mesh, sampled where they cross a level grid of vertical lines.
#pragma once

#include <vector>

#include "splatcollide/scene.h"

namespace splatcollide {

struct FloorSample {
  Vec3 point{0};
  // Steps to the nearest sample at which the floor ends, is steep or has a step; 0 at such a one.
  int openness = 0;
  // Of all the floor that can be walked to from here, in square scene units.
  float connected_area = 0;
};

// Samples are `spacing` apart, or further if there would be more than about a million. Neighbours
// connect if their heights differ by no more than `max_step`.
std::vector<FloorSample> SampleFloors(const Mesh& mesh, Vec3 up, float spacing, float max_step);

}  // namespace splatcollide
