// Averages a reading into a cell's voxels: the weighted mean of Curless and Levoy, kept apart by
// facing after Splietker and Behnke, with seeing through a voxel as evidence against it.
#pragma once

#include "scene/fusion/reading.h"

namespace splatcollide {

enum class Say : uint8_t {
  kWhereUnknown,  // Its viewpoint has voted already.
  kOneVote,
  kOverrule,  // The scene has changed.
};

// How the reading compares with the voxels as they were, and what became of them.
struct Tally {
  // Counts of voxels at a surface that the reading
  float confirmed = 0;  // shows there too,
  float shifted = 0;    // shows a little way off,
  float appeared = 0;   // shows in empty space,
  float vanished = 0;   // or sees through.
  // Sums of the cosines between the view and those surfaces.
  float appeared_facing = 0;
  float vanished_facing = 0;
  float misfit = 0;    // The sum of the differences in distance, over confirmed and shifted voxels.
  bool moved = false;  // The zero set may have changed.
  bool holds_surface = false;  // The cell is still worth its voxels.
};

Tally Vote(const Reading& reading, Say say, const Noise& noise, const Cell& before, Cell& after);

}  // namespace splatcollide
