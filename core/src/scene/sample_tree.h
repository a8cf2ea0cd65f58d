// Surface samples in blocks of 64, under a bounding hierarchy with eight children a node. The
// latest frame and the memory both take this form, so one search serves both.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "geometry/math.h"

namespace splatcollide {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockSize = kBlockSide * kBlockSide;
inline constexpr int kNodeWidth = 8;

// The x of a lane that holds no sample: too far to be met, yet its square is finite.
inline constexpr float kNowhere = 1e18F;

template <class T>
using BlockLanes = std::array<T, kBlockSize>;

struct FrameSurface;

// Samples that lie close together, in world coordinates: surfels, or 8x8 pixels row by row.
struct alignas(64) SampleBlock {
  [[nodiscard]] Vec3 Point(int lane) const { return {x[lane], y[lane], z[lane]}; }
  [[nodiscard]] bool IsRemembered() const { return frame == nullptr; }

  BlockLanes<float> x, y, z;
  uint64_t revision;  // When its samples last changed.
  // Of surfels: the distance between them, and how many of the first lanes they fill.
  float spacing;
  int32_t count;
  // Of pixels: their frame, and the pixel of lane 0.
  const FrameSurface* frame;
  int32_t first_u;
  int32_t first_v;
};

// Of the surfels' points.
Aabb BoundsOf(const SampleBlock& block);
int WidestAxis(const Aabb& bounds);

struct TreeNode;

// Points to a node or a block, or to nothing. It owns neither.
class TreeLink {
 public:
  TreeLink() = default;
  explicit TreeLink(const TreeNode* node) : address_(reinterpret_cast<const char*>(node)) {}
  // Both are aligned, so an odd address can mark a block.
  explicit TreeLink(const SampleBlock* block)
      : address_(reinterpret_cast<const char*>(block) + 1) {}

  explicit operator bool() const { return address_ != nullptr; }
  [[nodiscard]] bool is_block() const { return (reinterpret_cast<uintptr_t>(address_) & 1U) != 0; }
  [[nodiscard]] const TreeNode& node() const {
    return *reinterpret_cast<const TreeNode*>(address_);
  }
  [[nodiscard]] const SampleBlock& block() const {
    return *reinterpret_cast<const SampleBlock*>(address_ - 1);
  }

 private:
  const char* address_;  // No default, so that a search's stack needs no clearing.
};

// Unused children have bounds from +kNowhere to -kNowhere.
struct alignas(64) TreeNode {
  std::array<std::array<float, kNodeWidth>, 3> low, high;
  std::array<TreeLink, kNodeWidth> children;
};

struct Subtree {
  TreeLink link{};
  Aabb bounds;
};

// Joins up to kNodeWidth subtrees, none empty. `nodes` must have room for one more without moving.
Subtree JoinSubtrees(std::span<const Subtree> children, std::vector<TreeNode>& nodes);

// Joins any number by median splits, reordering them. The result points into `nodes`.
Subtree BuildTree(std::span<Subtree> leaves, std::vector<TreeNode>& nodes);

// A plane crosses only four octants of a cube, so a tree that followed the octree would have
// half-empty nodes. This writes the children of such a node, to be joined with others, or else the
// subtree itself. It returns how many it wrote.
inline constexpr size_t kMostOpened = kNodeWidth / 2;
size_t OpenIfSparse(const Subtree& tree, std::span<Subtree> parts);

// Calls visit(const SampleBlock&) for each block whose bounds meet `region`.
template <class Visit>
void ForEachBlockIn(TreeLink link, const Aabb& region, const Visit& visit) {
  if (link.is_block()) {
    visit(link.block());
    return;
  }
  const auto& [low, high, children] = link.node();
  for (int i = 0; i < kNodeWidth; ++i) {
    if (Overlaps(region,
                 {{low[0][i], low[1][i], low[2][i]}, {high[0][i], high[1][i], high[2][i]}})) {
      ForEachBlockIn(children[i], region, visit);
    }
  }
}

}  // namespace splatcollide
