#include "scene/field/seen_voxels.h"

#include <algorithm>

namespace splatcollide {

SeenVoxels::SeenVoxels(const Words& words) {
  Words partial_words;
  int count = 0;
  for (int cell = 0; cell < kCellSize; ++cell) {
    const bool is_whole = ~words[cell] == 0;
    const bool is_partial = !is_whole && words[cell] != 0;
    whole_ |= uint64_t{is_whole} << cell;
    partial_ |= uint64_t{is_partial} << cell;
    partial_words[count] = words[cell];
    count += static_cast<int>(is_partial);
  }
  if (count == 0) return;
  const auto kept = std::make_shared<uint64_t[]>(count);
  std::copy_n(partial_words.begin(), count, kept.get());
  words_ = kept;
}

SeenVoxels::Words SeenVoxels::ToWords() const {
  Words words;
  for (int cell = 0; cell < kCellSize; ++cell) words[cell] = 0 - ((whole_ >> cell) & 1U);
  const uint64_t* next = words_.get();
  for (uint64_t cells = partial_; cells != 0; cells &= cells - 1) {
    words[std::countr_zero(cells)] = *next++;
  }
  return words;
}

SeenVoxels SeenVoxels::WithoutCells(uint64_t cells) const {
  Words words = ToWords();
  for (; cells != 0; cells &= cells - 1) words[std::countr_zero(cells)] = 0;
  return SeenVoxels(words);
}

SeenVoxels SeenVoxels::Refined(int octant) const {
  Words finer{};
  for (int cell = 0; cell < kCellSize; ++cell) {
    // In the coarse voxels, the finer cell is the eight from here on.
    const Index3 first = 2 * (kCellSide * OctantCorner(octant) + PlaceInCube(cell));
    const uint64_t coarse = InCell(IndexInCube(first >> 2)) >> IndexInCube(first);
    for (int part = 0; part < 8; ++part) {
      const Index3 corner = OctantCorner(part);
      if ((coarse & BitsOfCube(corner, 1)) != 0) finer[cell] |= BitsOfCube(2 * corner, 2);
    }
  }
  return SeenVoxels(finer);
}

}  // namespace splatcollide
