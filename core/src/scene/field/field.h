// Scene memory: one signed-distance estimate, in an octree whose leaves are bricks of voxels. Each
// place lies in one brick, so it has one resolution. Nothing here changes once it is published; a
// FieldDraft makes the next version, which shares all that it leaves alone.
#pragma once

#include <bit>
#include <compare>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "scene/field/seen_voxels.h"
#include "scene/field/surfels.h"
#include "scene/field/voxel.h"

namespace splatcollide {

// A cube of the octree. At each level up, it and its voxels are twice as wide.
struct CubeKey {
  static constexpr int kMinLevel = -24;
  static constexpr int kMaxLevel = 60;

  [[nodiscard]] CubeKey Child(int octant) const {
    return {level - 1, 2 * x + (octant & 1), 2 * y + ((octant >> 1) & 1), 2 * z + (octant >> 2)};
  }
  [[nodiscard]] CubeKey Ancestor(int at_level) const {
    const int up = std::min(at_level - level, 31);
    return {at_level, x >> up, y >> up, z >> up};
  }
  [[nodiscard]] CubeKey Beside(Index3 step) const {
    return {level, x + step.x, y + step.y, z + step.z};
  }
  [[nodiscard]] int Octant() const { return (x & 1) + 2 * (y & 1) + 4 * (z & 1); }

  auto operator<=>(const CubeKey&) const = default;

  int32_t level = 0;
  int32_t x = 0;
  int32_t y = 0;
  int32_t z = 0;
};

// Where an outline, such as a rim, a crease or a wire, runs through a voxel. The voxel's surfel is
// put there and not at its centre, so the surface ends where it was seen to.
struct Anchor {
  // Of the offset from the voxel's centre: steps in one voxel's width.
  static constexpr float kOffsetUnit = 254;

  [[nodiscard]] Vec3 Offset() const { return Vec3(offset[0], offset[1], offset[2]) / kOffsetUnit; }

  PackedNormal normal = 0;
  uint16_t voxel = 0;  // kCellSize * cell + its index in the cell.
  std::array<int8_t, 3> offset{};
};

// The cells of a brick that lie near a surface, and so are kept voxel by voxel.
struct Shell {
  [[nodiscard]] const Cell* Find(int cell) const {
    const uint64_t bit = uint64_t{1} << cell;
    return (mask & bit) != 0 ? &cells[std::popcount(mask & (bit - 1))] : nullptr;
  }
  [[nodiscard]] size_t ByteSize() const {
    return sizeof(*this) + cells.capacity() * sizeof(Cell) + anchors.capacity() * sizeof(Anchor);
  }

  uint64_t mask = 0;  // A bit for each of `cells`.
  std::vector<Cell> cells;
  std::vector<Anchor> anchors;  // In order of voxel.
};

// From cells by their index; null if there are none.
std::shared_ptr<Shell> MakeShell(const std::map<int, Cell>& cells);

// Who measured a brick lately, so that a still camera counts once and a real change is noticed.
struct Witnesses {
  // The masks have a bit a cell.
  struct Viewpoint {
    bool operator==(const Viewpoint&) const = default;

    Vec3 eye{0};
    uint64_t voted = 0;
    uint64_t agreed = 0;  // It saw what the estimate holds.
  };

  bool operator==(const Witnesses&) const = default;

  std::array<Viewpoint, 4> viewpoints;       // Latest first.
  std::array<uint8_t, kCellSize> streaks{};  // Frames in a row that contradicted each cell.
  uint64_t convincing = 0;                   // The last of them cannot be put down to the view.
};

struct Node {
  bool is_brick = false;
  bool is_draft = false;
  // Of all that lies under it.
  Subtree tree;
  uint64_t revision = 0;  // When its surfels last changed.
  uint64_t bytes = 0;
  uint64_t surfel_count = 0;
};

using Children = std::array<std::shared_ptr<const Node>, 8>;

struct Branch : Node {
  Children children;            // Null where nothing is known.
  std::vector<TreeNode> joint;  // Holds `tree`'s node, if it needs one.
};

struct Brick : Node {
  Brick() { is_brick = true; }

  uint64_t last_seen_frame = 0;
  std::array<Space, kCellSize> space{};
  SeenVoxels seen;
  // These are null away from surfaces.
  std::shared_ptr<const Shell> shell;
  std::shared_ptr<const Witnesses> witnesses;
  std::shared_ptr<const BrickSurface> surface;
};

inline const Brick* AsBrick(const Node* node) {
  return node != nullptr && node->is_brick ? static_cast<const Brick*>(node) : nullptr;
}
inline const Branch* AsBranch(const Node* node) {
  return node != nullptr && !node->is_brick ? static_cast<const Branch*>(node) : nullptr;
}

// A brick, and a voxel's place in it.
struct VoxelPlace {
  [[nodiscard]] int cell() const { return IndexInCube(voxel >> 2); }

  const Brick* brick = nullptr;
  CubeKey key;
  Index3 voxel{0};
};

struct Field {
  [[nodiscard]] float Spacing(int level) const {
    return base_spacing * std::bit_cast<float>((127 + level) << 23);
  }
  [[nodiscard]] Aabb Bounds(const CubeKey& key) const {
    const float side = kBrickSide * Spacing(key.level);
    const Vec3 low(key.x, key.y, key.z);
    return {low * side, (low + 1.0F) * side};
  }
  // The root's children are the eight cubes that meet at the origin.
  [[nodiscard]] CubeKey TopKey(int octant) const {
    return {top_level, -(octant & 1), -((octant >> 1) & 1), -(octant >> 2)};
  }
  [[nodiscard]] const Node* Find(const CubeKey& key) const;
  // Its brick is null where nothing is known.
  [[nodiscard]] VoxelPlace Locate(Vec3 point) const;
  // Whether the voxel that holds the point lies behind a surface.
  [[nodiscard]] bool IsInside(Vec3 point) const;

  // Calls visit(key, brick) for each brick under the cubes that enter(key, node) accepts.
  template <class Enter, class Visit>
  void ForEachBrick(const Enter& enter, const Visit& visit) const {
    const auto descend = [&](const auto& self, const CubeKey& key, const Node* node) -> void {
      if (node == nullptr || !enter(key, *node)) return;
      if (node->is_brick) return visit(key, *AsBrick(node));
      for (int i = 0; i < 8; ++i) self(self, key.Child(i), AsBranch(node)->children[i].get());
    };
    for (int i = 0; i < 8; ++i) descend(descend, TopKey(i), root->children[i].get());
  }
  template <class Visit>
  void ForEachBrick(const Visit& visit) const {
    ForEachBrick([](const CubeKey&, const Node&) { return true; }, visit);
  }

  float base_spacing = 0;  // Of the voxels at level 0.
  int top_level = 0;
  std::shared_ptr<const Branch> root = std::make_shared<Branch>();
  uint64_t revision = 0;  // When any surfel last changed.
  // Bricks whose surface went with them, and when. It is complete above `oldest_revision`.
  std::vector<std::pair<CubeKey, uint64_t>> removed;
  uint64_t oldest_revision = 0;
};

}  // namespace splatcollide
