// Remembers, coarsely, which space was seen empty and which lay behind a surface.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <memory>

#include "scene/patch_grid.h"
#include "splatcollide/scene.h"

namespace splatcollide {

// Cells are 4 voxels wide near a camera, and double in width each time the distance does. Copies
// share their cells until one of them writes.
class SpaceGrid {
 public:
  static constexpr float kVoxelsPerCell = 4;
  static constexpr int kBrickSide = 8;   // In cells.
  static constexpr int kRegionSide = 4;  // In bricks.
  // A cell counts the frames that saw through its centre, up to this many, in its low bits.
  static constexpr uint8_t kSurelyEmpty = 3;
  static constexpr uint8_t kHiddenBit = 4;

  // Cells, x fastest.
  using Brick = std::array<uint8_t, size_t{kBrickSide} * kBrickSide * kBrickSide>;
  using Bricks =
      std::array<std::shared_ptr<const Brick>, size_t{kRegionSide} * kRegionSide * kRegionSide>;
  using RegionKey = std::array<int32_t, 4>;  // Level, x, y, z.

  struct Region {
    std::shared_ptr<const Bricks> bricks;
    uint64_t last_seen_frame = 0;
    size_t bytes = 0;
  };

  struct Reading {
    State state = State::kUnknown;
    float cell_size = 0;  // Nearer than this to a surface, the reading may be the other side's.
  };

  explicit SpaceGrid(float voxel_size = 0) : voxel_size_(voxel_size) {}

  [[nodiscard]] Reading Read(Vec3 point) const;
  // Several frames saw through all the cells around `point`, at the finest level that knows it.
  [[nodiscard]] bool IsSurelyEmpty(Vec3 point) const;

  // Returns whether any cell changed. `farthest` is the depth of the frame's farthest surface.
  bool Integrate(const DepthImage& image, const PatchGrid& patches, float farthest,
                 uint64_t frame_id);
  void Forget(const Aabb& region);
  // Drops the regions seen longest ago, then the coarsest; returns the bytes freed.
  size_t ShrinkTo(size_t bytes);
  void SetRegion(const RegionKey& key, std::shared_ptr<const Bricks> bricks,
                 uint64_t last_seen_frame);

  [[nodiscard]] const absl::flat_hash_map<RegionKey, Region>& regions() const { return regions_; }
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  [[nodiscard]] float CellSize(int level) const;
  [[nodiscard]] uint8_t CellAt(int level, Vec3 point) const;
  // `count` frames saw through each of the eight cells whose centres surround `point`.
  [[nodiscard]] bool IsEmptyAround(int level, Vec3 point, uint8_t count) const;
  // update(corner, before, after) fills `after` for one brick, or returns false to leave it.
  template <class Update>
  bool UpdateRegion(const RegionKey& key, uint64_t frame_id, const Update& update);

  float voxel_size_;
  int level_count_ = 0;
  size_t bytes_ = 0;
  absl::flat_hash_map<RegionKey, Region> regions_;
};

}  // namespace splatcollide
