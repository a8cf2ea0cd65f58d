// Which voxels of a brick some frame has shown to be empty.
#pragma once

#include <bit>
#include <memory>

#include "scene/field/voxel.h"

namespace splatcollide {

// The bits, in a cube of 64, of the smaller cube that starts at `first` and has a side of 1, 2
// or 4.
inline uint64_t BitsOfCube(Index3 first, int side) {
  constexpr uint64_t kTwoASide = 0x330033;
  return (side == 1 ? 1 : (side == 2 ? kTwoASide : ~uint64_t{0})) << IndexInCube(first);
}

// A voxel counts only if one frame saw all of it, so no shadow runs through it, however thin.
// Copies share their bits.
class SeenVoxels {
 public:
  using Words = std::array<uint64_t, kCellSize>;  // For each cell, a bit a voxel.

  SeenVoxels() = default;
  explicit SeenVoxels(const Words& words);

  // A bit for each cell of which all voxels were seen, or at least one.
  [[nodiscard]] uint64_t whole_cells() const { return whole_; }
  [[nodiscard]] uint64_t touched_cells() const { return whole_ | partial_; }
  [[nodiscard]] uint64_t InCell(int cell) const {
    const uint64_t bit = uint64_t{1} << cell;
    if ((partial_ & bit) != 0) return words_[std::popcount(partial_ & (bit - 1))];
    return (whole_ & bit) != 0 ? ~uint64_t{0} : 0;
  }
  [[nodiscard]] Words ToWords() const;
  [[nodiscard]] SeenVoxels WithoutCells(uint64_t cells) const;
  // Of the brick, half as wide, that takes the place of one octant.
  [[nodiscard]] SeenVoxels Refined(int octant) const;
  // Beyond its own size.
  [[nodiscard]] size_t ByteSize() const { return std::popcount(partial_) * sizeof(uint64_t); }

 private:
  uint64_t whole_ = 0;
  uint64_t partial_ = 0;
  std::shared_ptr<const uint64_t[]> words_;  // Of the partial cells, in order.
};

}  // namespace splatcollide
