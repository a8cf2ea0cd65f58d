#include "collision/samples/sample_search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "collision/samples/sample_cast.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "collision/samples/tree_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// A surfel is half a ball: its disc and the solid beneath. On rough ground, where neighbouring
// discs do not meet, a ray that slips between two enters the side of one.
struct RaySearch {
  // So that a hit right at the end of the range is not lost to rounding.
  static constexpr float kPastRange = 1.000001F;

  HWY_INLINE Octets Bound(const ChildBoxes& boxes) const { return ray.Entry(boxes, from); }
  HWY_INLINE void Visit(const SampleBlock& block) {
    const auto& surfels = static_cast<const SurfelBlock&>(block);
    const Floats widest = Splat(Square(kDiscRadius * block.spacing));
    Points offset;
    Floats closest = Splat(0);
    Floats miss_squared = Splat(0);
    const auto passes_near = [&](int lane) HWY_ATTR {
      offset = Minus(PointsOf(block, lane), Splat(origin));
      closest = Dot(offset, direction);
      const Points miss = TimesPlus(Splat(-direction), closest, offset);
      miss_squared = Dot(miss, miss);
      return hn::And(miss_squared < widest, Read(&block.x[lane]) < Splat(kNowhere));
    };
    for (uint64_t bits = VectorsWhere(passes_near); bits != 0; bits &= bits - 1) {
      const int lane = std::countr_zero(bits);
      const Mask near = passes_near(lane);
      const Mask inner = IsZero(Read(&surfels.normals[lane]) & SplatInt(kOnOutline));
      const Floats room =
          hn::IfThenElse(inner, widest, Splat(Square(kOutlineRadius * block.spacing))) -
          miss_squared;
      const Floats half_chord = hn::Sqrt(hn::Max(room, Splat(0)));
      const Points normal = NormalsOf(surfels, lane);
      const Floats approach = Dot(normal, direction);
      const Floats at_plane = Dot(normal, offset) / approach;
      const Floats enter = closest - half_chord;
      const Floats distance = hn::Max(enter, at_plane);
      // A side yields to a disc just behind it.
      const Floats rank = distance + hn::IfThenElseZero(enter > at_plane, Splat(block.spacing));
      const Mask hit = AllOf(near, room > Splat(0), approach < Splat(0), at_plane >= Splat(0),
                             rank <= Splat(best_rank), at_plane <= closest + half_chord,
                             distance >= Splat(from), distance <= Splat(range));
      if (!Any(hit)) continue;
      const float least = Least(hn::IfThenElse(hit, rank, Splat(kInfinity)));
      const int best = std::countr_zero(ToBits(FloatTag(), hn::And(hit, rank == Splat(least))));
      if (least == best_rank && !found.LosesTieTo(block.Point(lane + best))) continue;
      best_rank = least;
      limit = std::min(limit, least);
      std::array<float, kLanes> distances;
      Write(distance, distances.data());
      found = {&block, lane + best, distances[best]};
    }
  }

  Vec3 origin, direction;
  float from;
  MovingBox ray;
  FoundSample& found;
  float range = found.distance;
  float limit = range * kPastRange + std::numeric_limits<float>::min();
  float best_rank = kInfinity;
};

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

void CastRayAtSurfels(TreeLink tree, Vec3 origin, Vec3 direction, float from, FoundSample& first) {
  RaySearch search{origin, direction, from, MovingBox({origin, origin}, direction), first};
  Traverse(tree, search);
}

void SweepConvex(TreeLink tree, const Convex& convex, Vec3 direction,
                 absl::FunctionRef<bool(const FoundSample&)> blocks, FoundSample& first) {
  SweepSearch search(convex, direction, blocks, first);
  Traverse(tree, search);
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(CastRayAtSurfels);
HWY_EXPORT(SweepConvex);

void CastAtSurfels(TreeLink tree, Vec3 origin, Vec3 direction, float from, FoundSample& first) {
  HWY_DYNAMIC_DISPATCH(CastRayAtSurfels)(tree, origin, direction, from, first);
}

void SweepAtSamples(TreeLink tree, const Convex& convex, Vec3 direction,
                    absl::FunctionRef<bool(const FoundSample&)> blocks, FoundSample& first) {
  HWY_DYNAMIC_DISPATCH(SweepConvex)(tree, convex, direction, blocks, first);
}

}  // namespace splatcollide
#endif
