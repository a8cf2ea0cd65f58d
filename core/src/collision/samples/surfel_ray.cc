// The first surfel that a ray meets. A lone ray is tried against a vector of surfels, and a packet
// of rays, one in each lane, against one surfel. The arithmetic is the same, and so are the bits.
#include <algorithm>

#include "collision/samples/sample_search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "collision/samples/surfel_ray.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "collision/samples/tree_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

constexpr float kNoRank = std::numeric_limits<float>::max();

// So that neither a hit right at the end of the range nor a tie is lost to rounding or to a tag.
float JustPast(float distance) {
  constexpr float kRounding = 2e-5F;
  return distance * (1 + kRounding) + std::numeric_limits<float>::min();
}

// How each lane's ray passes that lane's surfel.
struct Passing {
  HWY_INLINE Passing(const Points& origins, const Points& directions, const Points& surfels)
      : direction(directions), offset(Minus(surfels, origins)), closest(Dot(offset, direction)) {
    const Points miss = TimesPlus(direction, hn::Neg(closest), offset);
    miss_squared = Dot(miss, miss);
  }

  [[nodiscard]] HWY_INLINE Mask IsNear(float spacing) const {
    return hn::And(miss_squared < Splat(Square(kDiscRadius * spacing)),
                   offset.x < Splat(0.5F * kNowhere));
  }

  // A surfel is half a ball: its disc and the solid beneath. On rough ground, where neighbouring
  // discs do not meet, a ray that slips between two enters the side of one. Returns the rank of the
  // hit, by which the first is chosen, or kNoRank.
  HWY_INLINE Floats Enter(Ints normals, float spacing, float from, Floats range,
                          Floats& distance) const {
    const Mask inner = IsZero(normals & SplatInt(kOnOutline));
    const Floats room = hn::IfThenElse(inner, Splat(Square(kDiscRadius * spacing)),
                                       Splat(Square(kOutlineRadius * spacing))) -
                        miss_squared;
    const Floats half_chord = hn::Sqrt(hn::Max(room, Splat(0)));
    const Points normal = UnpackNormals(normals);
    const Floats approach = Dot(normal, direction);
    const Floats at_plane = Dot(normal, offset) / approach;
    const Floats enter = closest - half_chord;
    distance = hn::Max(enter, at_plane);
    const Mask hit =
        AllOf(IsNear(spacing), room > Splat(0), approach < Splat(0), at_plane >= Splat(0),
              at_plane <= closest + half_chord, distance >= Splat(from), distance <= range);
    // A side yields to a disc just behind it.
    const Floats rank = distance + hn::IfThenElseZero(enter > at_plane, Splat(spacing));
    return hn::IfThenElse(hit, rank, Splat(kNoRank));
  }

  Points direction, offset;
  Floats closest, miss_squared;
};

// The best hit of one ray so far.
struct FirstHit {
  // `tagged` is the least rank in the block, with its lane.
  HWY_INLINE void Offer(const SampleBlock& block, float tagged, float distance) {
    const float offered = WithoutTag(tagged);
    const int lane = TagOf(tagged);
    if (offered > rank || (offered == rank && !found.LosesTieTo(block.Point(lane)))) return;
    rank = offered;
    found = {&block, lane, distance};
  }

  FoundSample found;
  float rank = WithoutTag(kNoRank);
};

struct RaySearch {
  HWY_INLINE Octets Bound(const ChildBoxes& boxes) const { return line.Entry(boxes, from); }
  HWY_INLINE void Visit(const SampleBlock& block) {
    const auto& surfels = static_cast<const SurfelBlock&>(block);
    const auto pass = [&](int lane) HWY_ATTR {
      return Passing(Splat(ray.origin), Splat(ray.direction), PointsOf(block, lane));
    };
    const uint64_t near =
        VectorsWhere([&](int lane) HWY_ATTR { return pass(lane).IsNear(block.spacing); });
    if (near == 0) return;
    BlockLanes<float> distances{};
    Floats least = Splat(kNoRank);
    ForEachBit(near, [&](int lane) HWY_ATTR {
      Floats distance;
      const Floats rank = pass(lane).Enter(Read(&surfels.normals[lane]), block.spacing, from,
                                           Splat(ray.max_distance), distance);
      least = hn::Min(least, Tagged(rank, CountFrom(IntTag(), lane)));
      Write(distance, &distances[lane]);
    });
    const float tagged = Least(least);
    first.Offer(block, tagged, distances[TagOf(tagged)]);
    limit = Limit();
  }
  [[nodiscard]] float Limit() const { return JustPast(std::min(ray.max_distance, first.rank)); }

  const Ray& ray;
  float from;
  FirstHit& first;
  MovingBox line{{ray.origin, ray.origin}, ray.direction};
  float limit = Limit();
};

// Up to kLanes rays, which go through a list together (Wald, Slusallek, Benthin and Wagner).
class Packet {
 public:
  explicit HWY_INLINE Packet(std::span<const Ray> rays) : rays_(rays) {
    const auto lanes_of = [&](const auto& value_of) HWY_ATTR {
      std::array<float, kLanes> values;
      for (size_t i = 0; i < kLanes; ++i) values[i] = value_of(rays[std::min(i, rays.size() - 1)]);
      return Read(values.data());
    };
    const auto points_of = [&](Vec3 Ray::* member) HWY_ATTR {
      const auto along = [&](int axis) HWY_ATTR {
        return lanes_of([&](const Ray& ray) { return (ray.*member)[axis]; });
      };
      return Points{along(0), along(1), along(2)};
    };
    origins_ = points_of(&Ray::origin);
    directions_ = points_of(&Ray::direction);
    ranges_ = lanes_of([](const Ray& ray) { return ray.max_distance; });
    for (size_t i = 0; i < rays.size(); ++i) limits_[i] = JustPast(rays[i].max_distance);
  }

  HWY_INLINE void Cast(const SubtreeList& list, std::span<FoundSample> firsts) {
    const Points paces{InverseSpeeds(directions_.x), InverseSpeeds(directions_.y),
                       InverseSpeeds(directions_.z)};
    std::array<std::array<float, kLanes>, SubtreeList::kMost> entries;
    // The least entry into each subtree that is met, with its index.
    std::array<float, SubtreeList::kMost> order;
    size_t count = 0;
    for (int i = 0; i < list.size; ++i) {
      const Floats entry = EntryInto(list, i, paces);
      Write(entry, entries[i].data());
      order[count] = Least(Tagged(entry, SplatInt(i)));
      count += Any(entry < Read(limits_.data())) ? 1 : 0;
    }
    std::ranges::sort(std::span(order).first(count));
    for (const float tagged : std::span(order).first(count)) {
      const int i = TagOf(tagged);
      const uint64_t open = ToBits(FloatTag(), Read(entries[i].data()) < Read(limits_.data()));
      if (open == 0) continue;
      list.links[i].is_block() ? Visit(static_cast<const SurfelBlock&>(list.links[i].block()), open)
                               : Descend(list.links[i], open);
    }
    for (size_t i = 0; i < firsts.size(); ++i) firsts[i] = hits_[i].found;
  }

 private:
  static HWY_INLINE Floats InverseSpeeds(Floats speed) {
    return Splat(1) / hn::CopySign(hn::Max(hn::Abs(speed), Splat(kSlowestSpeed)), speed);
  }

  // kNoRank for a ray that misses.
  [[nodiscard]] HWY_INLINE Floats EntryInto(const SubtreeList& list, int i,
                                            const Points& paces) const {
    Floats enter = Splat(0);
    Floats leave = Splat(kNoRank);
    const auto clip = [&](int axis, Floats origin, Floats pace) HWY_ATTR {
      const Floats at_low = (Splat(list.low[axis][i]) - origin) * pace;
      const Floats at_high = (Splat(list.high[axis][i]) - origin) * pace;
      enter = hn::Max(enter, hn::Min(at_low, at_high));
      leave = hn::Min(leave, hn::Max(at_low, at_high));
    };
    clip(0, origins_.x, paces.x);
    clip(1, origins_.y, paces.y);
    clip(2, origins_.z, paces.z);
    return hn::IfThenElse(enter <= leave, enter, Splat(kNoRank));
  }

  // `open` has a bit for each ray that may still hit there.
  HWY_INLINE void Visit(const SurfelBlock& block, uint64_t open) {
    uint64_t near = 0;
    ForEachBit(open, [&](int i) HWY_ATTR {
      HWY_UNROLL(4)
      for (int lane = 0; lane < kBlockSize; lane += kLanes) {
        const Passing passing(Splat(rays_[i].origin), Splat(rays_[i].direction),
                              PointsOf(block, lane));
        near |= ToBits(FloatTag(), passing.IsNear(block.spacing)) << lane;
      }
    });
    Floats least = Splat(kNoRank);
    Floats distances = Splat(0);
    ForEachBit(near, [&](int lane) HWY_ATTR {
      Floats distance;
      const Passing passing(origins_, directions_, Splat(block.Point(lane)));
      const Floats rank =
          Tagged(passing.Enter(SplatInt(block.normals[lane]), block.spacing, 0, ranges_, distance),
                 SplatInt(lane));
      distances = hn::IfThenElse(rank < least, distance, distances);
      least = hn::Min(least, rank);
    });
    std::array<float, kLanes> tagged, distance;
    Write(least, tagged.data());
    Write(distances, distance.data());
    ForEachBit(open & ToBits(FloatTag(), least < Splat(WithoutTag(kNoRank))), [&](int i) HWY_ATTR {
      hits_[i].Offer(block, tagged[i], distance[i]);
      limits_[i] = std::min(limits_[i], JustPast(hits_[i].rank));
    });
  }

  // Rays that meet too many blocks for a list have little in common, so each goes alone.
  HWY_INLINE void Descend(TreeLink subtree, uint64_t open) {
    ForEachBit(open, [&](int i) HWY_ATTR {
      RaySearch search{rays_[i], 0, hits_[i]};
      Traverse(subtree, search);
      limits_[i] = search.limit;
    });
  }

  Points origins_, directions_;
  Floats ranges_;
  std::span<const Ray> rays_;
  std::array<float, kLanes> limits_{};  // 0 in a lane without a ray.
  std::array<FirstHit, kLanes> hits_;
};

}  // namespace

HWY_FLATTEN FoundSample CastOneRay(TreeLink tree, const Ray& ray, float from) {
  FirstHit first;
  RaySearch search{ray, from, first};
  Traverse(tree, search);
  return first.found;
}

HWY_FLATTEN void CastPackets(const SubtreeList& list, std::span<const Ray> rays,
                             std::span<FoundSample> firsts) {
  for (size_t i = 0; i < rays.size(); i += kLanes) {
    const size_t count = std::min<size_t>(kLanes, rays.size() - i);
    Packet(rays.subspan(i, count)).Cast(list, firsts.subspan(i, count));
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(CastOneRay);
HWY_EXPORT(CastPackets);

FoundSample CastAtSurfels(TreeLink tree, const Ray& ray, float from) {
  return HWY_DYNAMIC_DISPATCH(CastOneRay)(tree, ray, from);
}

void CastAtSurfels(const SubtreeList& list, std::span<const Ray> rays,
                   std::span<FoundSample> firsts) {
  HWY_DYNAMIC_DISPATCH(CastPackets)(list, rays, firsts);
}

}  // namespace splatcollide
#endif
