// The remembered surface, as queries see it.
//
// It is made of surfels: points with a normal. Each belongs to the height field of the axis that
// its normal is nearest to, and stays in one column of that field, a voxel wide, while views move
// it up and down. A column may hold several layers. Surfaces that face different ways never mix, so
// the two sides of a thin slab stay apart.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "scene/sample_tree.h"

namespace splatcollide {

// Surface seen from afar is kept at a coarser level, whose spacing is 2^level voxels.
inline constexpr int kLevelCount = 8;
// A surfel stands for a square patch that reaches this many spacings from it along the columns,
// a little more than half so that neighbours overlap, and for this depth of solid beneath.
inline constexpr float kPatchReach = 0.6F;
inline constexpr float kPatchDepth = 1;
// A chunk is a cube of this many spacings a side.
inline constexpr int kChunkSide = 64;

// Names 8x8 columns of one height field.
struct TileKey {
  [[nodiscard]] int axis() const { return facing / 2; }
  [[nodiscard]] float sign() const { return facing % 2 == 0 ? 1.0F : -1.0F; }

  bool operator==(const TileKey&) const = default;

  int32_t i = 0;       // Along axis() + 1, in tiles.
  int32_t j = 0;       // Along axis() + 2.
  uint8_t facing = 0;  // +x, -x, +y, -y, +z, -z.
  uint8_t level = 0;
};

// One layer of a TileKey. A surfel is solid, or doubted: kept only to count votes. A doubted one's
// `x` is kNowhere, so searches pass it by.
struct SurfelTile : SampleBlock {
  [[nodiscard]] bool IsSolid(int lane) const { return x[lane] != kNowhere; }
  [[nodiscard]] bool IsUsed(int lane) const { return true_x[lane] != kNowhere; }
  [[nodiscard]] Vec3 Normal(int lane) const {
    return {normal_x[lane], normal_y[lane], normal_z[lane]};
  }
  [[nodiscard]] Vec3 TruePoint(int lane) const { return {true_x[lane], y[lane], z[lane]}; }
  // The coordinates along the tile's axis, of doubted surfels too.
  [[nodiscard]] const BlockLanes<float>& Heights() const { return Along(key.axis()); }
  [[nodiscard]] const BlockLanes<float>& Along(int axis) const {
    return axis == 0 ? true_x : (axis == 1 ? y : z);
  }
  // On rough ground neighbouring patches meet badly, so they overlap more.
  [[nodiscard]] float PatchScale() const { return rough ? 1.8F * spacing : spacing; }
  void Remove(int lane) { x[lane] = true_x[lane] = kNowhere; }

  alignas(64) BlockLanes<float> normal_x;
  BlockLanes<float> normal_y, normal_z;
  BlockLanes<float> true_x;         // kNowhere in an unused lane.
  BlockLanes<float> weight;         // Of the views that placed it.
  BlockLanes<int32_t> seen_from;    // A bit for each direction that saw it,
  BlockLanes<int32_t> missed_from;  // and for each that saw through it or, if in both, disagreed.
  BlockLanes<int32_t> streak;       // Frames in a row that saw it in place (+) or not (-).
  TileKey key;
  bool rough;       // Some of it came from noisy depth.
  uint64_t serial;  // Orders tiles by age.
  Vec3 anchor;      // Its first surfel's first place; directions of view are taken from here.
  // The rest follows from the lanes.
  Aabb solid_bounds;  // Of the patches that solid surfels stand for.
  Aabb used_bounds;   // Of all surfels' points.
  int32_t solid_count;
};

struct ChunkKey {
  auto operator<=>(const ChunkKey&) const = default;

  int32_t level = 0;
  int32_t x = 0;
  int32_t y = 0;
  int32_t z = 0;
};

// The tiles whose anchors lie in one cube. Their surfels may reach a little beyond it.
struct SurfaceChunk {
  ChunkKey key;
  uint64_t revision = 0;                                 // When its solid surfels last changed.
  std::vector<std::shared_ptr<const SurfelTile>> tiles;  // Oldest first.
  std::vector<TreeNode> nodes;
  Subtree tree;
  uint64_t solid_count = 0;
};

struct MemorySurface {
  struct Entry {
    std::shared_ptr<const SurfaceChunk> chunk;
    uint64_t last_seen_frame = 0;
  };

  std::vector<Entry> chunks;  // In order of key.
  std::vector<TreeNode> nodes;
  Subtree tree;
  uint64_t revision = 0;
  // Chunks that went, and when. The list is complete for revisions above `oldest_revision`.
  std::vector<std::pair<ChunkKey, uint64_t>> removed;
  uint64_t oldest_revision = 0;
  uint64_t next_serial = 0;
};

}  // namespace splatcollide
