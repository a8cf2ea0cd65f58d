#include "collision/samples/sample_search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "collision/samples/sample_search.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "collision/samples/tree_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// In spacings: no surfel is nearer than this to a side of its block's bounds. They hold the discs,
// but far from the origin they are rounded by a tenth of a spacing.
constexpr float kLeastInset = 0.85F * kDiscRadius;

struct PointSearch {
  HWY_INLINE Octets Bound(const ChildBoxes& boxes) const { return GapSquared(boxes, point); }
  HWY_INLINE void Visit(const SampleBlock& block) {
    Floats least = Splat(kInfinity);
    HWY_UNROLL(8)
    for (int lane = 0; lane < kBlockSize; lane += kLanes) {
      const Points offset = Minus(PointsOf(block, lane), Splat(point));
      least = hn::Min(least, Tagged(Dot(offset, offset), CountFrom(IntTag(), lane)));
    }
    const float tagged = Least(least);
    const float square = WithoutTag(tagged);
    const int lane = TagOf(tagged);
    if (square > best || square > Square(reach + block.spacing)) return;
    if (square == best && !found.LosesTieTo(block.Point(lane))) return;
    best = square;
    limit = std::min(limit, square);
    found.block = &block;
    found.lane = lane;
  }

  Vec3 point;
  float reach;
  FoundSample& found;
  float best = Square(found.distance);
  float limit = std::min(best, Square(reach));
};

// Signed distance from a box, a segment or a point. Each measure also bounds a box from below.
class BoxMeasure {
 public:
  explicit BoxMeasure(const Convex& convex)
      : position_(convex.position),
        axes_(convex.axes),
        half_extents_(convex.half_extents),
        spread_(glm::abs(axes_[0]), glm::abs(axes_[1]), glm::abs(axes_[2])),
        world_extents_(spread_ * half_extents_) {}

  HWY_INLINE Floats Of(const Points& points) const {
    return FromExcess(Excess(Minus(points, Splat(position_))));
  }
  // Along the piece's axes, and along the world's: either may separate better.
  HWY_INLINE Octets Bound(const ChildBoxes& boxes) const {
    const Triple<Octets> extents = Times(Minus(boxes.high, boxes.low), SplatOctets(0.5F));
    const Triple<Octets> center = Minus(Plus(boxes.low, extents), Splat<Octets>(position_));
    return hn::Max(
        FromExcess(Minus(Excess(center), IntoFrame(spread_, extents))),
        FromExcess(Minus(Minus(Absolute(center), extents), Splat<Octets>(world_extents_))));
  }

 private:
  template <class V>
  static HWY_INLINE Triple<V> Absolute(const Triple<V>& v) {
    return {hn::Abs(v.x), hn::Abs(v.y), hn::Abs(v.z)};
  }
  template <class V>
  HWY_INLINE Triple<V> Excess(const Triple<V>& offset) const {
    return Minus(Absolute(IntoFrame(axes_, offset)), Splat<V>(half_extents_));
  }
  template <class V>
  static HWY_INLINE V FromExcess(const Triple<V>& excess) {
    const V zero = hn::Zero(hn::DFromV<V>());
    const Triple<V> outside{hn::Max(excess.x, zero), hn::Max(excess.y, zero),
                            hn::Max(excess.z, zero)};
    return hn::Sqrt(Dot(outside, outside)) +
           hn::Min(hn::Max(excess.x, hn::Max(excess.y, excess.z)), zero);
  }

  Vec3 position_;
  Mat3 axes_;
  Vec3 half_extents_;
  Mat3 spread_;
  Vec3 world_extents_;
};

// The greatest distance past a hull's planes: exact inside and over a face, and otherwise a lower
// bound, which the tangent planes of exact distances tighten (Kelley's cutting planes).
class HullMeasure {
 public:
  explicit HullMeasure(const Convex& convex) : convex_(convex), bounds_(convex.Bounds()) {}

  HWY_INLINE Floats Of(const Points& points) const {
    const Points local = IntoFrame(convex_.axes, Minus(points, Splat(convex_.position)));
    Floats past = Splat(-kInfinity);
    for (const std::span<const HullFace> planes : {Faces(), Cuts()}) {
      for (const HullFace& plane : planes) {
        past = hn::Max(past, Dot(local, plane.normal) - Splat(plane.offset));
      }
    }
    return past;
  }
  HWY_INLINE Octets Bound(const ChildBoxes& boxes) const {
    const Triple<Octets> extents = Times(Minus(boxes.high, boxes.low), SplatOctets(0.5F));
    const Triple<Octets> center = Minus(Plus(boxes.low, extents), Splat<Octets>(convex_.position));
    const Triple<Octets> below = Minus(boxes.low, Splat<Octets>(bounds_.max));
    const Triple<Octets> above = Minus(Splat<Octets>(bounds_.min), boxes.high);
    Octets past = hn::Max(hn::Max(hn::Max(below.x, below.y), hn::Max(below.z, above.x)),
                          hn::Max(above.y, above.z));
    for (const std::span<const HullFace> planes :
         {Faces().first(std::min(Faces().size(), kBoundingFaces)), Cuts()}) {
      for (const HullFace& plane : planes) {
        const Vec3 normal = convex_.axes * plane.normal;
        past = hn::Max(
            past, Dot(center, normal) - Dot(extents, glm::abs(normal)) - SplatOctets(plane.offset));
      }
    }
    return past;
  }
  float Exact(Vec3 point) {
    const CorePoint nearest = NearestOnCore(convex_, point);
    const Vec3 normal = nearest.normal * convex_.axes;
    cuts_[cut_count_++ % cuts_.size()] = {normal, glm::dot(normal, convex_.ToLocal(nearest.point))};
    return nearest.distance;
  }

 private:
  static constexpr size_t kBoundingFaces = 24;

  [[nodiscard]] std::span<const HullFace> Faces() const { return convex_.data->hull.faces; }
  [[nodiscard]] std::span<const HullFace> Cuts() const {
    return std::span(cuts_).first(std::min(cut_count_, cuts_.size()));
  }

  const Convex& convex_;
  Aabb bounds_;
  std::array<HullFace, 4> cuts_;
  size_t cut_count_ = 0;
};

template <class Measure>
struct ConvexSearch {
  HWY_INLINE Octets Bound(const ChildBoxes& boxes) const { return measure.Bound(boxes); }
  HWY_INLINE void Visit(const SampleBlock& block) {
    BlockValues distances;
    const auto fill = [&]() HWY_ATTR {
      return distances.Fill([&](int lane) HWY_ATTR { return measure.Of(PointsOf(block, lane)); });
    };
    // A hull takes a few rounds, since each exact distance raises its neighbours' bounds.
    constexpr int kMostRounds = 3;
    constexpr float kNearEnough = 1e-3F;  // Of the bound.
    for (int round = 0; round < kMostRounds; ++round) {
      const float bound = fill();
      if (bound >= std::min(found.distance, reach + block.spacing)) return;
      const int lane = distances.LaneOf(bound);
      float distance = bound;
      if constexpr (std::is_same_v<Measure, HullMeasure>) {
        if (bound > 0) distance = measure.Exact(block.Point(lane));
      }
      if (distance < std::min(found.distance, reach + block.spacing)) {
        found = {&block, lane, distance};
        limit = std::min(limit, distance);
      }
      if (distance <= bound + kNearEnough * std::abs(bound)) return;
    }
  }

  Measure measure;
  float reach;
  FoundSample& found;
  float limit = std::min(found.distance, reach);
};

// A tile's quarter, or which of eight neighbouring cells a surfel lies in.
size_t PartOf(const SampleBlock& block, int lane) {
  if (!block.IsRemembered()) return lane / 32 * 2 + lane / 4 % 2;
  const glm::ivec3 cell(glm::floor(block.Point(lane) / (kCellSide * block.spacing)));
  return (cell.x & 1) + 2 * (cell.y & 1) + 4 * (cell.z & 1);
}

template <class Measure>
struct GatherSearch {
  HWY_INLINE Octets Bound(const ChildBoxes& boxes) const { return measure.Bound(boxes); }
  HWY_INLINE void Visit(const SampleBlock& block) {
    BlockValues distances;
    if (distances.Fill([&](int lane) HWY_ATTR { return measure.Of(PointsOf(block, lane)); }) >
        limit) {
      return;
    }
    std::array<FoundSample, 8> nearest;
    ForEachBit(distances.LanesUpTo(limit), [&](int lane) {
      FoundSample& part = nearest[PartOf(block, lane)];
      if (distances.values[lane] < part.distance) part = {&block, lane, distances.values[lane]};
    });
    const auto unused = std::ranges::remove(nearest, nullptr, &FoundSample::block);
    visit_block({nearest.begin(), unused.begin()});
  }

  Measure measure;
  float limit;
  absl::FunctionRef<void(std::span<const FoundSample>)> visit_block;
};

struct BlendSearch {
  // Normals at a greater cosine, 53 degrees, belong to one face.
  static constexpr float kSameFacing = 0.6F;

  HWY_INLINE BlendSearch(const FoundSample& seed, Vec3 around, Vec3 asked)
      : place(around),
        query(asked),
        facing(seed.Normal()),
        limit(Square(kBlendReach * seed.block->spacing)) {}

  HWY_INLINE Octets Bound(const ChildBoxes& boxes) const { return GapSquared(boxes, place); }
  HWY_INLINE void Visit(const SampleBlock& block) {
    const auto& tile = static_cast<const SurfelBlock&>(block);
    const float radius_squared = Square(kBlendRadius * block.spacing);
    const auto offset_at = [&](int lane)
                               HWY_ATTR { return Minus(PointsOf(tile, lane), Splat(place)); };
    const auto add = [&](int lane) HWY_ATTR {
      const Points offset = offset_at(lane);
      const Floats square = Dot(offset, offset);
      const Mask near = square < Splat(radius_squared);
      const Points normal = NormalsOf(tile, lane);
      const Mask alike = Dot(normal, facing) > Splat(kSameFacing);
      const Floats closeness = hn::NegMulAdd(square, Splat(1 / radius_squared), Splat(1));
      const Floats weight = hn::IfThenElseZero(hn::And(near, alike), closeness * closeness);
      total = total + weight;
      offsets = TimesPlus(offset, weight, offsets);
      normals = TimesPlus(normal, weight, normals);
      rise = hn::MulAdd(Dot(normal, offset), weight, rise);
      const Floats before = Dot(normal, Minus(Splat(query - place), offset));
      others = hn::IfThenElse(hn::AndNot(alike, near), hn::Max(others, before), others);
    };
    // Of four vectors most count, and a loop over only those would cost more in its branches.
    if constexpr (kBlockSize / kLanes <= 4) {
      HWY_UNROLL(4)
      for (int lane = 0; lane < kBlockSize; lane += kLanes) add(lane);
    } else {
      ForEachBit(VectorsWhere([&](int lane) HWY_ATTR {
                   const Points offset = offset_at(lane);
                   return Dot(offset, offset) < Splat(radius_squared);
                 }),
                 add);
    }
  }

  [[nodiscard]] HWY_INLINE SurfelBlend Mean(const FoundSample& seed) const {
    const float weight = Sum(total);
    if (weight <= 0) return {seed.Point(), facing};
    const auto sum = [](const Points& p) HWY_ATTR { return Vec3(Sum(p.x), Sum(p.y), Sum(p.z)); };
    const Vec3 offset = sum(offsets) / weight;
    const Vec3 mean_normal = sum(normals) / weight;
    const Vec3 normal = NormalizeOr(mean_normal, facing);
    // On a curve the points' mean lies as far under the surface as their planes' mean lies over it.
    const float sag = 0.5F * (Sum(rise) / weight - glm::dot(mean_normal, offset));
    return {place + offset + sag * normal, normal, Most(others)};
  }

  Floats total = Splat(0), rise = Splat(0), others = Splat(-kInfinity);
  Points offsets = Splat(Vec3(0)), normals = Splat(Vec3(0));
  Vec3 place, query, facing;
  float limit;
};

}  // namespace

HWY_FLATTEN void NearestToPoint(TreeLink tree, Vec3 point, float reach, FoundSample& nearest) {
  PointSearch search{point, reach, nearest};
  Traverse(tree, search);
  nearest.distance = std::sqrt(search.best);
}

HWY_FLATTEN void NearestInList(const SubtreeList& list, Vec3 point, float reach,
                               FoundSample& nearest) {
  PointSearch search{point, reach, nearest};
  // A block is within reach by its discs, and is nearer than another by its points.
  const auto bound_of = [&](int first) HWY_ATTR {
    const Boxes<Floats> discs = BoxesOf(list, first);
    const Floats inset = Read(&list.spacing[first]) * Splat(kLeastInset);
    const Boxes<Floats> points{Plus(discs.low, {inset, inset, inset}),
                               Minus(discs.high, {inset, inset, inset})};
    const Floats outer = GapSquared(discs, point);
    return hn::IfThenElse(
        outer < Splat(Square(reach)),
        hn::Min(GapSquared(points, point), hn::Max(outer, Splat(0.99F * Square(reach)))),
        Splat(kInfinity));
  };
  TraverseList(list, bound_of, search);
  nearest.distance = std::sqrt(search.best);
}

HWY_FLATTEN void NearestToConvex(TreeLink tree, const Convex& convex, float reach,
                                 FoundSample& nearest) {
  if (convex.kind == ShapeKind::kHull) {
    ConvexSearch<HullMeasure> search{HullMeasure(convex), reach, nearest};
    Traverse(tree, search);
  } else {
    ConvexSearch<BoxMeasure> search{BoxMeasure(convex), reach, nearest};
    Traverse(tree, search);
  }
}

void NearConvex(TreeLink tree, const Convex& convex, float reach,
                absl::FunctionRef<void(std::span<const FoundSample>)> visit_block) {
  if (convex.kind == ShapeKind::kHull) {
    GatherSearch<HullMeasure> search{HullMeasure(convex), reach, visit_block};
    VisitAllWithin(tree, search);
  } else {
    GatherSearch<BoxMeasure> search{BoxMeasure(convex), reach, visit_block};
    VisitAllWithin(tree, search);
  }
}

HWY_FLATTEN SurfelBlend BlendInTree(TreeLink tree, const FoundSample& seed, Vec3 place,
                                    Vec3 query) {
  BlendSearch search(seed, place, query);
  VisitAllWithin(tree, search);
  return search.Mean(seed);
}

HWY_FLATTEN SurfelBlend BlendInList(const SubtreeList& list, const FoundSample& seed, Vec3 place,
                                    Vec3 query) {
  BlendSearch search(seed, place, query);
  uint64_t near = 0;
  for (int first = 0; first < list.size; first += kLanes) {
    const Floats gap = GapSquared(BoxesOf(list, first), place);
    const Floats reach = Read(&list.spacing[first]) * Splat(kBlendRadius - kLeastInset);
    const Mask may_count = hn::Or(gap < reach * reach, reach == Splat(0));
    near |= ToBits(FloatTag(), hn::And(may_count, gap < Splat(search.limit))) << first;
  }
  // From the last to the first, as VisitAllWithin goes.
  while (near != 0) {
    const int last = static_cast<int>(std::bit_width(near)) - 1;
    near ^= uint64_t{1} << last;
    const TreeLink link = list.links[last];
    HWY_LIKELY(link.is_block()) ? search.Visit(link.block()) : VisitAllWithin(link, search);
  }
  return search.Mean(seed);
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(NearestToPoint);
HWY_EXPORT(NearestInList);
HWY_EXPORT(NearestToConvex);
HWY_EXPORT(NearConvex);
HWY_EXPORT(BlendInTree);
HWY_EXPORT(BlendInList);

namespace {

float Bounded(float reach) { return std::min(reach, kFarthest); }

}  // namespace

void FindNearestSample(TreeLink tree, Vec3 point, float reach, FoundSample& nearest) {
  HWY_DYNAMIC_DISPATCH(NearestToPoint)(tree, point, Bounded(reach), nearest);
}

void FindNearestSample(const SubtreeList& list, Vec3 point, float reach, FoundSample& nearest) {
  HWY_DYNAMIC_DISPATCH(NearestInList)(list, point, Bounded(reach), nearest);
}

void FindNearestSample(TreeLink tree, const Convex& convex, float reach, FoundSample& nearest) {
  HWY_DYNAMIC_DISPATCH(NearestToConvex)(tree, convex, Bounded(reach), nearest);
}

void FindSamplesNear(TreeLink tree, const Convex& convex, float reach,
                     absl::FunctionRef<void(std::span<const FoundSample>)> visit_block) {
  HWY_DYNAMIC_DISPATCH(NearConvex)(tree, convex, Bounded(reach), visit_block);
}

SurfelBlend BlendSurfels(TreeLink tree, const FoundSample& seed, Vec3 place, Vec3 query) {
  return HWY_DYNAMIC_DISPATCH(BlendInTree)(tree, seed, place, query);
}

SurfelBlend BlendSurfels(const SubtreeList& list, const FoundSample& seed, Vec3 place, Vec3 query) {
  return HWY_DYNAMIC_DISPATCH(BlendInList)(list, seed, place, query);
}

}  // namespace splatcollide
#endif
