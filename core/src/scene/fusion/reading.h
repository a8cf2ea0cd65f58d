// What one frame says about the voxels of one brick.
#pragma once

#include "scene/field/voxel.h"
#include "scene/fusion/noise.h"
#include "scene/fusion/sensor_image.h"

namespace splatcollide {

// A brick in the frame of a sensor's camera.
struct BrickInView {
  const SensorImage& sensor;
  Vec3 first_voxel;  // Its centre.
  Mat3 voxel_axes;   // A step of one voxel along each of the world's axes.
  float spacing;
  Noise noise;
};

// A bit for each cell.
struct CellSurvey {
  uint64_t seen = 0;    // Its centre is in front of what the frame shows,
  uint64_t hidden = 0;  // or behind a surface.
  uint64_t empty = 0;   // All of it is seen through, with room to spare.
  uint64_t near = 0;    // A surface runs through it or close by.
  uint64_t open = 0;    // Some of it is near a surface, or in front of one.
};

// Unless `may_hold_surface`, the centres speak for their cells.
CellSurvey SurveyCells(const BrickInView& brick, bool may_hold_surface);

// Adds one frame's survey to what is known of a brick's space.
void RecordSpace(const CellSurvey& survey, Space most_emptiness,
                 std::array<Space, kCellSize>& space);

struct alignas(64) Reading {
  using Lanes = std::array<float, kCellSize>;

  // In voxels. It is infinite where the voxel's own pixel shows nothing near it, but only beyond.
  Lanes distance;
  // Above 0 for a distance; below 0 where all around the voxel is seen through; otherwise 0.
  Lanes weight;
  std::array<Lanes, 3> normal;  // In the world.
  Vec3 to_eye;                  // In the world, of unit length.
  float view_weight;            // Of a view that is square on.
};

void ReadCell(const BrickInView& brick, int cell, Reading& reading);

}  // namespace splatcollide
