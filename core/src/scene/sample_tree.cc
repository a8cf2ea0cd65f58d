#include "scene/sample_tree.h"

#include <algorithm>

namespace splatcollide {
namespace {

using Group = std::span<Subtree>;

// Splits a group along its widest axis, at a multiple of `granule` near its middle.
size_t SplitGroup(Group group, size_t granule) {
  Aabb centers;
  for (const Subtree& leaf : group) centers = Union(centers, leaf.bounds.min + leaf.bounds.max);
  const int axis = WidestAxis(centers);
  const size_t middle = (group.size() + granule - 1) / granule / 2 * granule;
  std::ranges::nth_element(
      group, group.begin() + static_cast<ptrdiff_t>(middle), {},
      [axis](const Subtree& leaf) { return leaf.bounds.min[axis] + leaf.bounds.max[axis]; });
  return middle;
}

Subtree BuildGroup(Group group, std::vector<TreeNode>& nodes);

// Appends one subtree for each `granule` leaves.
void BuildChildren(Group group, size_t granule, std::vector<TreeNode>& nodes, Subtree*& out) {
  if (group.size() <= granule) {
    *out++ = BuildGroup(group, nodes);
    return;
  }
  const size_t middle = SplitGroup(group, granule);
  BuildChildren(group.first(middle), granule, nodes, out);
  BuildChildren(group.subspan(middle), granule, nodes, out);
}

Subtree BuildGroup(Group group, std::vector<TreeNode>& nodes) {
  if (group.size() <= kNodeWidth) return JoinSubtrees(group, nodes);
  // Children of a power of kNodeWidth leaves keep the lower nodes full.
  size_t granule = kNodeWidth;
  while (granule * kNodeWidth < group.size()) granule *= kNodeWidth;
  std::array<Subtree, kNodeWidth> children;
  Subtree* end = children.data();
  BuildChildren(group, granule, nodes, end);
  return JoinSubtrees({children.data(), end}, nodes);
}

}  // namespace

Aabb BoundsOf(const SampleBlock& block) {
  Aabb bounds;
  for (int lane = 0; lane < block.count; ++lane) bounds = Union(bounds, block.Point(lane));
  return bounds;
}

int WidestAxis(const Aabb& bounds) {
  const Vec3 size = bounds.max - bounds.min;
  return size.x >= std::max(size.y, size.z) ? 0 : (size.y >= size.z ? 1 : 2);
}

Subtree JoinSubtrees(std::span<const Subtree> children, std::vector<TreeNode>& nodes) {
  if (children.empty()) return {};
  if (children.size() == 1) return children[0];
  const Subtree unused{.bounds = {Vec3(kNowhere), Vec3(-kNowhere)}};
  TreeNode& node = nodes.emplace_back();
  Aabb bounds;
  for (size_t i = 0; i < kNodeWidth; ++i) {
    const Subtree& child = i < children.size() ? children[i] : unused;
    for (int axis = 0; axis < 3; ++axis) {
      node.low[axis][i] = child.bounds.min[axis];
      node.high[axis][i] = child.bounds.max[axis];
    }
    node.children[i] = child.link;
    bounds = Union(bounds, child.bounds);
  }
  return {TreeLink(&node), bounds};
}

size_t OpenIfSparse(const Subtree& tree, std::span<Subtree> parts) {
  if (!tree.link) return 0;
  if (tree.link.is_block() || tree.link.node().children[kMostOpened]) {
    parts[0] = tree;
    return 1;
  }
  const auto& [low, high, children] = tree.link.node();
  size_t i = 0;
  for (; children[i]; ++i) {
    parts[i] = {children[i],
                {{low[0][i], low[1][i], low[2][i]}, {high[0][i], high[1][i], high[2][i]}}};
  }
  return i;
}

Subtree BuildTree(std::span<Subtree> leaves, std::vector<TreeNode>& nodes) {
  // Each level is full but for one node.
  size_t node_count = 0;
  for (size_t level = leaves.size(); level > 1; node_count += level) {
    level = (level + kNodeWidth - 1) / kNodeWidth;
  }
  nodes.clear();
  nodes.reserve(node_count);
  return BuildGroup(leaves, nodes);
}

}  // namespace splatcollide
