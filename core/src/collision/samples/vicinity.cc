#include "collision/samples/vicinity.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "collision/samples/vicinity.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "collision/samples/tree_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// At distance t a bundle lies in the box from origins.min + t directions.min to origins.max + t
// directions.max. Each of that box's six sides bounds the t at which it can meet another, from
// below or from above (interval arithmetic, after Wald, Boulos and Shirley).
class BundleTest {
 public:
  BundleTest(const Bundle& bundle, float padding)
      : start_(Inflate(bundle.origins, padding)),
        low_pace_(PaceOf(bundle.directions.min)),
        high_pace_(PaceOf(-bundle.directions.max)),
        length_(bundle.length) {}

  // 0 for the boxes that it may meet.
  [[nodiscard]] HWY_INLINE Octets Bound(const ChildBoxes& boxes) const {
    Octets enter = SplatOctets(0);
    Octets leave = SplatOctets(length_);
    // It needs t / pace <= room.
    const auto clip = [&](Octets room, float pace) HWY_ATTR {
      const Octets at = room * SplatOctets(pace);
      if (pace < 0) {
        enter = hn::Max(enter, at);
      } else {
        leave = hn::Min(leave, at);
      }
    };
    const Triple<Octets> below = Minus(boxes.high, Splat<Octets>(start_.min));
    const Triple<Octets> above = Minus(Splat<Octets>(start_.max), boxes.low);
    clip(below.x, low_pace_.x);
    clip(below.y, low_pace_.y);
    clip(below.z, low_pace_.z);
    clip(above.x, high_pace_.x);
    clip(above.y, high_pace_.y);
    clip(above.z, high_pace_.z);
    return hn::IfThenZeroElse(enter <= leave, SplatOctets(kInfinity));
  }

 private:
  static Vec3 PaceOf(Vec3 speed) {
    return {InverseSpeed(speed.x), InverseSpeed(speed.y), InverseSpeed(speed.z)};
  }

  Aabb start_;
  Vec3 low_pace_, high_pace_;
  float length_;
};

// Subtrees, each as a child of its node.
struct Cut {
  static constexpr size_t kMost = SubtreeList::kMost;

  struct Child {
    const TreeNode* parent;
    int index;
  };

  HWY_INLINE void AddChildren(const TreeNode& node, const BundleTest& test) {
    ChildBounds bounds;
    bounds.Measure(node, test);
    ForEachBit(bounds.Below(kInfinity), [&](int index) { children[size++] = {&node, index}; });
  }

  std::array<Child, kMost + kNodeWidth> children;
  size_t size = 0;
};

// Returns false if that opens nothing, or gives too many.
HWY_INLINE bool OpenOneLevel(const Cut& cut, const BundleTest& test, Cut& finer) {
  bool opened = false;
  finer.size = 0;
  for (size_t i = 0; i < cut.size && finer.size <= Cut::kMost; ++i) {
    const TreeLink link = cut.children[i].parent->children[cut.children[i].index];
    if (link.is_block()) {
      finer.children[finer.size++] = cut.children[i];
    } else {
      finer.AddChildren(link.node(), test);
      opened = true;
    }
  }
  return opened && finer.size <= Cut::kMost;
}

}  // namespace

void NarrowTree(const TreeNode& whole, const Bundle& bundle, float padding, SubtreeList& list) {
  const BundleTest test(bundle, padding);
  std::array<Cut, 2> cuts;
  size_t last = 0;
  cuts[0].AddChildren(whole, test);
  while (OpenOneLevel(cuts[last], test, cuts[1 - last])) last = 1 - last;

  list.size = static_cast<int>(cuts[last].size);
  list.spacing.fill(0);
  for (int axis = 0; axis < 3; ++axis) {
    list.low[axis].fill(kNowhere);
    list.high[axis].fill(-kNowhere);
  }
  for (int i = 0; i < list.size; ++i) {
    const auto [parent, index] = cuts[last].children[i];
    for (int axis = 0; axis < 3; ++axis) {
      list.low[axis][i] = parent->low[axis][index];
      list.high[axis][i] = parent->high[axis][index];
    }
    const TreeLink link = list.links[i] = parent->children[index];
    if (link.is_block()) list.spacing[i] = link.block().spacing;
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(NarrowTree);

Vicinity::Vicinity(const TreeNode& whole, const Bundle& bundle, float padding)
    : bundle_(bundle), padding_(padding) {
  HWY_DYNAMIC_DISPATCH(NarrowTree)(whole, bundle, padding, list_);
}

}  // namespace splatcollide
#endif
