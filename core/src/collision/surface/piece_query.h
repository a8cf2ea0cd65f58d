// A whole convex piece against the scene's surface.
#pragma once

#include "collision/surface/surface_view.h"

namespace splatcollide {

struct PieceContact {
  static PieceContact OfBall(const SurfaceContact& to_center, float radius) {
    return {{to_center.distance - radius, to_center.point, to_center.normal, to_center.on_rim},
            std::abs(to_center.distance) - radius};
  }

  // Its distance is that of the piece's deepest point, also when all of it is behind the surface.
  SurfaceContact contact;
  // Between the piece and the surface, on either side; at most 0 where the piece cuts it.
  float gap = 0;
};

// None if the gap exceeds `reach`.
std::optional<PieceContact> NearestToPiece(const SurfaceView& view, const Convex& convex,
                                           float reach);

// `direction` is of unit length.
Hit SweepPiece(const SurfaceView& view, const Convex& convex, Vec3 direction, float max_distance);

}  // namespace splatcollide
