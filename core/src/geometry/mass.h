// How a shape of uniform density carries its mass.
#pragma once

#include "geometry/math.h"
#include "splatcollide/geometry.h"

namespace splatcollide {

struct MassProperties {
  double volume = 0;  // 0 for a plane and for a shape with no inside.
  Vec3 center{0};     // Of mass, in the shape's frame.
  // About `center`, along the shape's axes, for a mass of 1; zero with no volume.
  Mat3 unit_inertia{0};
};

// Where a compound's parts overlap, each counts in full.
MassProperties ComputeMassProperties(const Shape& shape);

}  // namespace splatcollide
