// The separating axis test between the cores of two convex pieces.
#pragma once

#include "geometry/convex.h"

namespace splatcollide {

struct SeparatingAxis {
  float separation = -kInfinity;  // Negative is the depth of penetration.
  Vec3 normal{0};                 // From a to b.
};

// The axis along which the cores are furthest apart, or the first found with more than `enough`.
// An axis must beat a face of `a` by `bias`, so that near ties do not flicker.
SeparatingAxis FindSeparatingAxis(const Convex& a, const Convex& b, float enough, float bias);

}  // namespace splatcollide
