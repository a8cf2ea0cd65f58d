// Branch and bound over a sample tree, for each Highway target.
// This file is included once per target, hence the toggling guard.
#if defined(SPLATCOLLIDE_COLLISION_TREE_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPLATCOLLIDE_COLLISION_TREE_SEARCH_INL_H
#undef SPLATCOLLIDE_COLLISION_TREE_SEARCH_INL_H
#else
#define SPLATCOLLIDE_COLLISION_TREE_SEARCH_INL_H
#endif

#include <bit>

#include "collision/samples/sample_search.h"
#include "geometry/allowance.h"
#include "scene/field/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

template <class V>
struct Boxes {
  Triple<V> low, high;
};
// The bounds of some of a node's children.
using ChildBoxes = Boxes<Octets>;

HWY_INLINE Octets SplatOctets(float value) { return hn::Set(OctetTag(), value); }

HWY_INLINE Points PointsOf(const SampleBlock& block, int lane) {
  return {Read(&block.x[lane]), Read(&block.y[lane]), Read(&block.z[lane])};
}

HWY_INLINE Points NormalsOf(const SurfelBlock& block, int lane) {
  return UnpackNormals(Read(&block.normals[lane]));
}

// The squared distance from `point` to each box.
template <class V>
HWY_INLINE V GapSquared(const Boxes<V>& boxes, Vec3 point) {
  const Triple<V> below = Minus(boxes.low, Splat<V>(point));
  const Triple<V> above = Minus(Splat<V>(point), boxes.high);
  const V zero = hn::Zero(hn::DFromV<V>());
  const Triple<V> gap{hn::Max(hn::Max(below.x, above.x), zero),
                      hn::Max(hn::Max(below.y, above.y), zero),
                      hn::Max(hn::Max(below.z, above.z), zero)};
  return Dot(gap, gap);
}

// A box that moves along a line; a ray is one of no size.
struct MovingBox {
  HWY_INLINE MovingBox(const Aabb& box, Vec3 direction) {
    for (int axis = 0; axis < 3; ++axis) {
      inverse[axis] = InverseSpeed(direction[axis]);
      front[axis] = inverse[axis] > 0 ? box.max[axis] : box.min[axis];
      back[axis] = inverse[axis] > 0 ? box.min[axis] : box.max[axis];
    }
  }

  // How far it travels before it meets each box, counting from `from` on; +inf if it never does.
  HWY_INLINE Octets Entry(const ChildBoxes& boxes, float from = 0) const {
    Octets enter = SplatOctets(from);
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

// Each finite value, which must not be negative, with its place among 64 in its lowest bits. One
// minimum then finds both.
HWY_INLINE Floats Tagged(Floats values, Ints places) {
  // A tagged 0 would be subnormal, and a host program may have those flushed to 0.
  values = hn::Max(values, Splat(std::numeric_limits<float>::min()));
  const Ints high_bits = hn::AndNot(SplatInt(kBlockSize - 1), hn::BitCast(IntTag(), values));
  return hn::BitCast(FloatTag(), high_bits | places);
}
inline int TagOf(float tagged) { return std::bit_cast<int32_t>(tagged) & (kBlockSize - 1); }
inline float WithoutTag(float tagged) {
  return std::bit_cast<float>(std::bit_cast<int32_t>(tagged) & -kBlockSize);
}
static_assert(SubtreeList::kMost <= kBlockSize);

// The bit of the first lane of each vector of a block in which holds(lane) is set anywhere. A loop
// over those is cheaper than a branch on each vector, which cannot be predicted.
template <class Holds>
HWY_INLINE uint64_t VectorsWhere(const Holds& holds) {
  uint64_t bits = 0;
  HWY_UNROLL(8)
  for (int lane = 0; lane < kBlockSize; lane += kLanes) {
    bits |= static_cast<uint64_t>(Any(holds(lane))) << static_cast<unsigned>(lane);
  }
  return bits;
}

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
    HWY_UNROLL(8)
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

// A search's bound on each child of a node.
class ChildBounds {
 public:
  template <class Search>
  HWY_INLINE void Measure(const TreeNode& node, const Search& search) {
    const OctetTag tag;
    const auto& [low, high, children] = node;
    for (int part = 0, i = 0; part < kParts; ++part, i += kOctetLanes) {
      parts_[part] = search.Bound(ChildBoxes{
          {hn::Load(tag, &low[0][i]), hn::Load(tag, &low[1][i]), hn::Load(tag, &low[2][i])},
          {hn::Load(tag, &high[0][i]), hn::Load(tag, &high[1][i]), hn::Load(tag, &high[2][i])}});
    }
  }
  [[nodiscard]] HWY_INLINE uint64_t Below(float limit) const {
    uint64_t bits = 0;
    for (int part = 0; part < kParts; ++part) {
      bits |= ToBits(OctetTag(), parts_[part] < SplatOctets(limit)) << (part * kOctetLanes);
    }
    return bits;
  }
  // A child with the least bound, which must not be NaN.
  [[nodiscard]] HWY_INLINE int Lowest() const {
    Octets least = SplatOctets(kInfinity);
    for (const Octets& bounds : parts_) least = hn::Min(bounds, least);
    least = hn::MinOfLanes(OctetTag(), least);
    uint64_t bits = 0;
    for (int part = 0; part < kParts; ++part) {
      bits |= ToBits(OctetTag(), parts_[part] == least) << (part * kOctetLanes);
    }
    return std::countr_zero(bits);
  }
  [[nodiscard]] HWY_INLINE std::array<float, kNodeWidth> Values() const {
    std::array<float, kNodeWidth> values;
    for (int part = 0; part < kParts; ++part) {
      hn::StoreU(parts_[part], OctetTag(), &values[part * kOctetLanes]);
    }
    return values;
  }

 private:
  static constexpr int kParts = kNodeWidth / kOctetLanes;

  Octets parts_[kParts];
};

// No tree is this deep: that would be 8^24 blocks.
inline constexpr size_t kMaxTreeDepth = 24;

// Calls search.Visit(block) for each block whose search.Bound(boxes) is below search.limit, which
// may shrink meanwhile. At each node the lowest bound goes first; sorting the rest costs more than
// it saves.
template <class Search>
HWY_INLINE void Traverse(TreeLink link, Search& search) {
  std::array<TreeLink, kMaxTreeDepth * kNodeWidth> links;
  std::array<float, kMaxTreeDepth * kNodeWidth> link_bounds;
  size_t size = 0;
  for (;;) {
    if (link.is_block()) {
      Allowance::CountWork();
      search.Visit(link.block());
    } else {
      const TreeNode& node = link.node();
      ChildBounds bounds;
      bounds.Measure(node, search);
      const uint64_t open = bounds.Below(search.limit);
      if (std::has_single_bit(open)) {
        link = node.children[std::countr_zero(open)];
        continue;
      }
      if (open != 0) {
        const int first = bounds.Lowest();
        const std::array<float, kNodeWidth> values = bounds.Values();
        ForEachBit(open & ~(uint64_t{1} << first), [&](int child) {
          links[size] = node.children[child];
          link_bounds[size++] = values[child];
        });
        link = node.children[first];
        continue;
      }
    }
    do {
      if (size == 0) return;
    } while (link_bounds[--size] >= search.limit);
    link = links[size];
  }
}

// The same in no particular order, for a search whose limit is fixed.
template <class Search>
HWY_INLINE void VisitAllWithin(TreeLink link, Search& search) {
  std::array<TreeLink, kMaxTreeDepth * kNodeWidth> stack;
  for (size_t size = 0;; link = stack[--size]) {
    if (link.is_block()) {
      Allowance::CountWork();
      search.Visit(link.block());
    } else {
      ChildBounds bounds;
      bounds.Measure(link.node(), search);
      ForEachBit(bounds.Below(search.limit),
                 [&](int child) { stack[size++] = link.node().children[child]; });
    }
    if (size == 0) return;
  }
}

HWY_INLINE Boxes<Floats> BoxesOf(const SubtreeList& list, int first) {
  const auto read = [first](const auto& axes) HWY_ATTR {
    return Points{Read(&axes[0][first]), Read(&axes[1][first]), Read(&axes[2][first])};
  };
  return {read(list.low), read(list.high)};
}

// As Traverse, with bound_of(first) for a vector of the list. What the lowest bound leaves open is
// visited without asking again, so that the visits overlap in the processor.
template <class Search, class BoundOf>
HWY_INLINE void TraverseList(const SubtreeList& list, const BoundOf& bound_of, Search& search) {
  const auto visit = [&](int index) HWY_ATTR {
    const TreeLink link = list.links[index];
    HWY_LIKELY(link.is_block()) ? search.Visit(link.block()) : Traverse(link, search);
  };
  alignas(64) std::array<float, SubtreeList::kMost> bounds;
  Floats least = Splat(kInfinity);
  for (int first = 0; first < list.size; first += kLanes) {
    const Floats some = bound_of(first);
    Write(some, &bounds[first]);
    least = hn::Min(least, Tagged(hn::Min(some, Splat(std::numeric_limits<float>::max())),
                                  CountFrom(IntTag(), first)));
  }
  const int lowest = TagOf(Least(least));
  if (list.size == 0 || !(bounds[lowest] < search.limit)) return;
  visit(lowest);
  uint64_t open = 0;
  for (int first = 0; first < list.size; first += kLanes) {
    open |= ToBits(FloatTag(), Read(&bounds[first]) < Splat(search.limit)) << first;
  }
  ForEachBit(open & ~(uint64_t{1} << lowest), visit);
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#endif
