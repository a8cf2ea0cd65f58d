#include "collision/samples/sample_search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "collision/samples/sample_sweep.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "collision/samples/tree_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// In the piece's frame each sample is a ray that runs against the motion.
class SweepSearch {
 public:
  SweepSearch(const Convex& convex, Vec3 direction,
              absl::FunctionRef<bool(const FoundSample&)> blocks, FoundSample& found)
      : limit(found.distance),
        convex_(convex),
        along_(-direction * convex.axes),
        box_(convex.Bounds(), direction),
        blocks_(blocks),
        found_(found) {
    for (int axis = 0; axis < 3; ++axis) {
      box_faces_[axis].normal[axis] = 1;
      box_faces_[axis + 3].normal[axis] = -1;
      box_faces_[axis].offset = box_faces_[axis + 3].offset = convex.half_extents[axis];
    }
  }

  HWY_INLINE Octets Bound(const ChildBoxes& boxes) const { return box_.Entry(boxes); }
  HWY_INLINE void Visit(const SampleBlock& block) {
    BlockValues distances;
    float least = distances.Fill([&](int lane) HWY_ATTR {
      const Points world = PointsOf(block, lane);
      const Points local = IntoFrame(convex_.axes, Minus(world, Splat(convex_.position)));
      const bool round = convex_.kind == ShapeKind::kSphere || convex_.kind == ShapeKind::kCapsule;
      return hn::IfThenElse(world.x < Splat(kNowhere),
                            round ? EnterCapsule(local) : EnterPolytope(local), Splat(kInfinity));
    });
    while (least < limit) {
      const FoundSample candidate{&block, distances.LaneOf(least), least};
      if (blocks_(candidate)) {
        found_ = candidate;
        limit = least;
        return;
      }
      least = distances.Drop(candidate.lane);
    }
  }

  float limit;

 private:
  // Of a ball about the origin; or, with y left out of both, of a cylinder about the y axis.
  HWY_INLINE Floats EnterRound(const Points& start, Vec3 along) const {
    const Floats per_square = Splat(1 / LengthSquared(along));
    const Floats closest = hn::Neg(Dot(start, along)) * per_square;
    const Points miss = TimesPlus(Splat(along), closest, start);
    const Floats room = (Splat(Square(convex_.radius)) - Dot(miss, miss)) * per_square;
    const Floats half_chord = hn::Sqrt(hn::Max(room, Splat(0)));
    return hn::IfThenElse(hn::And(room > Splat(0), closest + half_chord > Splat(0)),
                          hn::Max(closest - half_chord, Splat(0)), Splat(kInfinity));
  }

  HWY_INLINE Floats EnterCapsule(const Points& p) const {
    const Floats half_length = Splat(convex_.half_extents.y);
    Floats enter = EnterRound({p.x, p.y - half_length, p.z}, along_);
    if (convex_.half_extents.y == 0) return enter;
    enter = hn::Min(enter, EnterRound({p.x, p.y + half_length, p.z}, along_));
    const Vec3 sideways(along_.x, 0, along_.z);
    constexpr float kLeastSine = 1e-5F;  // Along its axis, a capsule meets things with its caps.
    if (LengthSquared(sideways) < Square(kLeastSine)) return enter;
    const Floats side = EnterRound({p.x, Splat(0), p.z}, sideways);
    const Mask on_side = hn::Abs(hn::MulAdd(side, Splat(along_.y), p.y)) <= half_length;
    return hn::IfThenElse(on_side, hn::Min(enter, side), enter);
  }

  HWY_INLINE Floats EnterPolytope(const Points& p) const {
    Floats enter = Splat(0);
    Floats leave = Splat(kInfinity);
    for (const HullFace& face : convex_.data != nullptr ? std::span(convex_.data->hull.faces)
                                                        : std::span<const HullFace>(box_faces_)) {
      const float rate = glm::dot(face.normal, along_);
      constexpr float kLeastRate = 1e-12F;  // Keeps the crossing of a parallel face finite.
      const Floats crossing =
          (Splat(face.offset) - Dot(p, face.normal)) *
          Splat(1 / (rate < 0 ? std::min(rate, -kLeastRate) : std::max(rate, kLeastRate)));
      if (rate < 0) {
        enter = hn::Max(enter, crossing);
      } else {
        leave = hn::Min(leave, crossing);
      }
    }
    return hn::IfThenElse(enter <= leave, enter, Splat(kInfinity));
  }

  const Convex& convex_;
  Vec3 along_;
  MovingBox box_;
  std::array<HullFace, 6> box_faces_;
  absl::FunctionRef<bool(const FoundSample&)> blocks_;
  FoundSample& found_;
};

}  // namespace

void SweepConvex(TreeLink tree, const Convex& convex, Vec3 direction,
                 absl::FunctionRef<bool(const FoundSample&)> blocks, FoundSample& first) {
  SweepSearch search(convex, direction, blocks, first);
  Traverse(tree, search);
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(SweepConvex);

void SweepAtSamples(TreeLink tree, const Convex& convex, Vec3 direction,
                    absl::FunctionRef<bool(const FoundSample&)> blocks, FoundSample& first) {
  HWY_DYNAMIC_DISPATCH(SweepConvex)(tree, convex, direction, blocks, first);
}

}  // namespace splatcollide
#endif
