// The part of memory's tree that some neighbouring rows of a batch can meet, as a flat list. A
// descent waits at each node for a branch that cannot be predicted, but a list is measured in one
// go. Searches of it find exactly what they would in the whole tree.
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

// Blocks of surfels, or whole subtrees where the blocks are too many. They are in the order of the
// tree, so that sums over them round alike.
struct SubtreeList {
  static constexpr int kMost = 64;

  // Past `size`, as a node's unused children.
  alignas(64) std::array<std::array<float, kMost>, 3> low, high;
  alignas(64) std::array<float, kMost> spacing;  // 0 but for a block.
  std::array<TreeLink, kMost> links;
  int size;
};

class Vicinity {
 public:
  // It holds all that is within `padding` of the bundle.
  Vicinity(const TreeNode& whole, const Bundle& bundle, float padding);

  [[nodiscard]] const SubtreeList& list() const { return list_; }
  [[nodiscard]] float padding() const { return padding_; }
  [[nodiscard]] bool HoldsBall(Vec3 center, float radius) const {
    const Aabb& region = bundle_.origins;
    return MaxComponent(glm::max(region.min - center, center - region.max)) + radius < padding_;
  }

 private:
  Bundle bundle_;
  float padding_;
  SubtreeList list_;
};

}  // namespace splatcollide
