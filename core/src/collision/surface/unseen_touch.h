// Where a piece, still or moving, first touches space that was never seen to be empty.
#pragma once

#include "collision/surface/surface_view.h"

namespace splatcollide {

struct UnseenTouch {
  // Its state is kHidden or kUnknown, and its normal points into seen space.
  Hit hit;
  // How far short of the true edge of seen space it may be.
  float shortfall = 0;
};

// `direction` is of unit length, or zero with a `max_distance` of 0. `center_state` spares work, if
// the state of the piece's centre is known.
std::optional<UnseenTouch> FindUnseenTouch(const SurfaceView& view, const Convex& convex,
                                           Vec3 direction, float max_distance,
                                           std::optional<State> center_state = {});

// Seen space is rounded inwards, so it ends a little before a surface. This tells whether the
// surface that a ray or a sweep met, if any, is what ends it there.
bool IsBoundedBy(const UnseenTouch& touch, const Hit& surface, Vec3 direction);

}  // namespace splatcollide
