// What a new frame says about surfels that memory already holds: it moves those it sees, and
// votes against those it sees through.
#pragma once

#include "scene/patch_grid.h"
#include "scene/surfel_store.h"

namespace splatcollide {

struct FusionView {
  const DepthImage& image;
  const PatchGrid& patches;
  // Where bodies rest. There only a streak changes the surface, so that they lie still.
  std::span<const Aabb> supports;
  uint64_t frame_id = 0;
  // In spacings: how far off a surfel the frame may show the same surface, and how far is no noise.
  float band = 0;
  float displacement = 0;
};

// The bit for the direction from which a camera sees a tile.
int32_t DirectionBit(const SurfelTile& tile, Vec3 camera_origin);

// How much a view counts: more when it is square on, and when it is near.
inline float VoteWeight(float facing, float distance_in_voxels) {
  return std::max(facing, 0.1F) / Square(std::max(0.01F * distance_in_voxels, 1.0F));
}

// The median distance between the frame and the surfels it shows, in spacings; 0 with too few.
float MeasureDisagreement(const FusionView& view, SurfelStore& store);

// For each patch, the least depth of the surfels that it showed; +inf with none.
struct ShownSurfels {
  Grid<float> solid, doubted;
  Grid<float> vacated;  // 1 where a surfel was removed to make way for the frame's own; else 0.
};

// `shown` is filled only for rough depth.
void CastVotes(const FusionView& view, SurfelStore& store, ShownSurfels& shown);

}  // namespace splatcollide
