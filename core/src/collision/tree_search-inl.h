// Branch and bound over a sample tree, for each Highway target.
// This file is included once per target, hence the toggling guard.
#if defined(SPLATCOLLIDE_COLLISION_TREE_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPLATCOLLIDE_COLLISION_TREE_SEARCH_INL_H
#undef SPLATCOLLIDE_COLLISION_TREE_SEARCH_INL_H
#else
#define SPLATCOLLIDE_COLLISION_TREE_SEARCH_INL_H
#endif

#include <bit>

#include "depth/lanes-inl.h"
#include "scene/memory_surface.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

// The bounds of some of a node's children.
struct ChildBoxes {
  Triple<Octets> low, high;
};

HWY_INLINE Octets SplatOctets(float value) { return hn::Set(OctetTag(), value); }

HWY_INLINE Points PointsOf(const SampleBlock& block, int lane) {
  return {Read(&block.x[lane]), Read(&block.y[lane]), Read(&block.z[lane])};
}

HWY_INLINE Points NormalsOf(const SurfelTile& tile, int lane) {
  return {Read(&tile.normal_x[lane]), Read(&tile.normal_y[lane]), Read(&tile.normal_z[lane])};
}

// The squared distance from `point` to each box.
HWY_INLINE Octets GapSquared(const ChildBoxes& boxes, Vec3 point) {
  const Triple<Octets> below = Minus(boxes.low, Splat<Octets>(point));
  const Triple<Octets> above = Minus(Splat<Octets>(point), boxes.high);
  const Octets zero = SplatOctets(0);
  const Triple<Octets> gap{hn::Max(hn::Max(below.x, above.x), zero),
                           hn::Max(hn::Max(below.y, above.y), zero),
                           hn::Max(hn::Max(below.z, above.z), zero)};
  return Dot(gap, gap);
}

// A box that moves along a line; a ray is one of no size.
struct MovingBox {
  MovingBox(const Aabb& box, Vec3 direction) {
    for (int axis = 0; axis < 3; ++axis) {
      const float along = direction[axis];
      inverse[axis] = 1 / std::copysign(std::max(std::abs(along), 1e-18F), along);
      front[axis] = inverse[axis] > 0 ? box.max[axis] : box.min[axis];
      back[axis] = inverse[axis] > 0 ? box.min[axis] : box.max[axis];
    }
  }

  // How far it travels before it meets each box; +inf if it never does.
  HWY_INLINE Octets Entry(const ChildBoxes& boxes) const {
    Octets enter = SplatOctets(0);
    Octets leave = SplatOctets(kInfinity);
    const auto clip = [&](int axis, Octets low, Octets high) HWY_ATTR {
      const bool forward = inverse[axis] > 0;
      const Octets scale = SplatOctets(inverse[axis]);
      enter = hn::Max(enter, ((forward ? low : high) - SplatOctets(front[axis])) * scale);
      leave = hn::Min(leave, ((forward ? high : low) - SplatOctets(back[axis])) * scale);
    };
    clip(0, boxes.low.x, boxes.high.x);
    clip(1, boxes.low.y, boxes.high.y);
    clip(2, boxes.low.z, boxes.high.z);
    return hn::IfThenElse(enter <= leave, enter, SplatOctets(kInfinity));
  }

  Vec3 inverse, front, back;
};

// One value for each sample of a block.
struct BlockValues {
  // Sets them to value(lane) and returns the least.
  template <class Value>
  HWY_INLINE float Fill(const Value& value) {
    Floats least = Splat(kInfinity);
    HWY_UNROLL(4)
    for (int lane = 0; lane < kBlockSize; lane += kLanes) {
      const Floats some = value(lane);
      Write(some, &values[lane]);
      least = hn::Min(least, some);
    }
    return Least(least);
  }
  HWY_INLINE uint64_t LanesUpTo(float limit) const {
    uint64_t bits = 0;
    HWY_UNROLL(4)
    for (int lane = 0; lane < kBlockSize; lane += kLanes) {
      bits |= ToBits(FloatTag(), Read(&values[lane]) <= Splat(limit))
              << static_cast<unsigned>(lane);
    }
    return bits;
  }
  HWY_INLINE int LaneOf(float least) const {
    return std::countr_zero(LanesUpTo(least)) % kBlockSize;
  }
  // Takes a lane out, and returns the least of the others.
  HWY_INLINE float Drop(int lane) {
    values[lane] = kInfinity;
    return Fill([this](int first) HWY_ATTR { return Read(&values[first]); });
  }

  alignas(64) BlockLanes<float> values;
};

// Calls search.Visit(block) for each block whose search.Bound(boxes) is below search.limit, which
// may shrink meanwhile. At each node the lowest bound goes first.
template <class Search>
HWY_INLINE void Traverse(TreeLink link, Search& search) {
  struct Pending {
    TreeLink link;
    float bound;
  };
  // No tree is 24 levels deep: that would be 8^24 blocks.
  std::array<Pending, size_t{24} * kNodeWidth> stack;
  size_t size = 0;
  const OctetTag tag;
  for (;;) {
    if (link.is_block()) {
      search.Visit(link.block());
    } else {
      const auto& [low, high, children] = link.node();
      alignas(32) std::array<float, kNodeWidth> bounds;
      uint64_t open = 0;
      Octets least = SplatOctets(kInfinity);
      for (int i = 0; i < kNodeWidth; i += kOctetLanes) {
        const Octets bound = search.Bound(ChildBoxes{
            {hn::Load(tag, &low[0][i]), hn::Load(tag, &low[1][i]), hn::Load(tag, &low[2][i])},
            {hn::Load(tag, &high[0][i]), hn::Load(tag, &high[1][i]), hn::Load(tag, &high[2][i])}});
        hn::Store(bound, tag, &bounds[i]);
        open |= ToBits(tag, bound < SplatOctets(search.limit)) << static_cast<unsigned>(i);
        least = hn::Min(least, bound);
      }
      if (open != 0) {
        uint64_t lowest = open;
        if (!std::has_single_bit(open)) {
          const Octets target = SplatOctets(Least(least));
          lowest = 0;
          for (int i = 0; i < kNodeWidth; i += kOctetLanes) {
            lowest |= ToBits(tag, hn::Load(tag, &bounds[i]) <= target) << static_cast<unsigned>(i);
          }
          lowest = (lowest & open) != 0 ? lowest & open : open;
        }
        const int first = std::countr_zero(lowest);
        for (open &= ~(uint64_t{1} << first); open != 0; open &= open - 1) {
          const int child = std::countr_zero(open);
          stack[size++] = {children[child], bounds[child]};
        }
        link = children[first];
        continue;
      }
    }
    do {
      if (size == 0) return;
    } while (stack[--size].bound >= search.limit);
    link = stack[size].link;
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#endif
