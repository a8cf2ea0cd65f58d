// The part of a sample tree that some neighbouring rows of a batch can meet, as a tree of at most
// two levels. Their searches then skip the levels above, and find exactly what they would in the
// whole.
#pragma once

#include <array>

#include "scene/sample_tree.h"

namespace splatcollide {

// Rays whose origins lie in one box and whose directions lie in another. With no length, a region.
struct Bundle {
  Aabb origins;
  Aabb directions{Vec3(0), Vec3(0)};
  float length = 0;
};

// Its tree points into itself, so it is never copied.
class Vicinity {
 public:
  // It holds all that is within `padding` of the bundle.
  Vicinity(const TreeNode& whole, const Bundle& bundle, float padding);
  Vicinity(const Vicinity&) = delete;
  Vicinity& operator=(const Vicinity&) = delete;

  // In the order of the whole tree, so that sums over its blocks round alike.
  [[nodiscard]] TreeLink tree() const { return TreeLink(nodes_.data()); }
  [[nodiscard]] float padding() const { return padding_; }
  [[nodiscard]] bool HoldsBall(Vec3 center, float radius) const {
    const Aabb& region = bundle_.origins;
    return MaxComponent(glm::max(region.min - center, center - region.max)) + radius < padding_;
  }
  [[nodiscard]] bool HoldsRay(Vec3 origin, Vec3 direction, float length) const {
    return length <= bundle_.length && Contains(bundle_.directions, direction) &&
           Contains(bundle_.origins, origin);
  }

 private:
  Bundle bundle_;
  float padding_;
  std::array<TreeNode, 1 + kNodeWidth> nodes_;  // The root comes first.
};

}  // namespace splatcollide
