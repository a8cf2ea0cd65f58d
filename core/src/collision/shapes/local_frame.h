// A frame along a shape's axes, with its origin at a point of interest. In it the shape's tree can
// be searched as it is stored, and positions near that point keep their digits.
#pragma once

#include "geometry/box_tree_search.h"
#include "geometry/convex.h"

namespace splatcollide {

struct LocalFrame {
  LocalFrame(const Pose& shape_pose, Vec3 world_origin)
      : axes(glm::mat3_cast(shape_pose.rotation)),
        origin_in_world(world_origin),
        origin_in_shape(TurnIn(world_origin - shape_pose.position)) {}

  [[nodiscard]] Vec3 TurnIn(Vec3 world) const { return world * axes; }
  [[nodiscard]] Vec3 TurnOut(Vec3 local) const { return axes * local; }
  [[nodiscard]] Vec3 ToWorld(Vec3 local) const { return origin_in_world + TurnOut(local); }
  [[nodiscard]] Convex ToLocal(Convex piece) const {
    piece.position = TurnIn(piece.position - origin_in_world);
    piece.axes = glm::transpose(axes) * piece.axes;
    return piece;
  }
  // A box in the shape's own frame that holds a local one.
  [[nodiscard]] Aabb ToShape(const Aabb& local) const {
    return Inflate({local.min + origin_in_shape, local.max + origin_in_shape},
                   RoundingAt(origin_in_shape));
  }

  Mat3 axes;  // Local to world.
  Vec3 origin_in_world;
  Vec3 origin_in_shape;
};

}  // namespace splatcollide
