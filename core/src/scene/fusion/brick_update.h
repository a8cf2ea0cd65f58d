// Decides what say a frame has in each cell of a brick, and works out the brick that results.
#pragma once

#include <span>

#include "scene/field/field.h"
#include "scene/fusion/reading.h"

namespace splatcollide {

// Where a brick lies among the surfaces that a frame shows.
enum class Placing : uint8_t { kInFront, kAmong, kBehind };

struct BrickTask {
  BrickInView view;
  Aabb bounds;
  Placing placing;
  std::span<const OutlinePoint> outline;  // Within the bounds.
  uint64_t held_cells;                    // Bodies rest on these.
  bool may_grow;
  bool is_beside_removal = false;  // Then a streak needs no convincing witness of its own.
};

struct BrickUpdate {
  std::array<Space, kCellSize> space;
  std::shared_ptr<const Shell> shell;
  std::shared_ptr<const Witnesses> witnesses;
  uint64_t moved_cells = 0;  // The zero set may have changed in these.
  // In voxels, summed over `compared` of them: how far a new view was from the estimate.
  float misfit = 0;
  float compared = 0;
  bool lost_surface = false;  // The frame overruled it by seeing through some of it.
  bool is_in_doubt = false;   // A streak saw through some of it, but only at a low angle.
};

// What does not change keeps its pointer.
BrickUpdate UpdateBrick(const BrickTask& task, const Brick& before);

}  // namespace splatcollide
