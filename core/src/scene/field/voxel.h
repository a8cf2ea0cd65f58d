// One sample of the signed distance, packed into 32 bits, and the cells and bricks that hold them.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <glm/vec3.hpp>

namespace splatcollide {

using Index3 = glm::ivec3;

// A cell is a cube of voxels, and a brick a cube of cells. Both have 64, with x running fastest.
inline constexpr int kCellSide = 4;
inline constexpr int kCellSize = kCellSide * kCellSide * kCellSide;
inline constexpr int kBrickSide = kCellSide * kCellSide;  // In voxels.

inline Index3 PlaceInCube(int index) { return {index & 3, (index >> 2) & 3, index >> 4}; }
inline int IndexInCube(Index3 place) {
  return (place.x & 3) + 4 * (place.y & 3) + 16 * (place.z & 3);
}

// Bit i of an octant is set at the high end of axis i.
inline Index3 OctantCorner(int octant) { return {octant & 1, (octant >> 1) & 1, octant >> 2}; }

// Faces are numbered low x, high x, low y and so on.
inline Index3 FaceStep(int face) {
  Index3 step(0);
  step[face / 2] = face % 2 == 0 ? -1 : 1;
  return step;
}

// The cells that touch the low and the high face of a brick along x, y and z.
inline constexpr std::array<uint64_t, 6> kCellsOnFace{0x1111111111111111, 0x8888888888888888,
                                                      0x000F000F000F000F, 0xF000F000F000F000,
                                                      0x000000000000FFFF, 0xFFFF000000000000};

// Three signed fields, from the top bit down. A voxel that no view has measured is 0.
//   distance  12 bits  to the surface, positive on its empty side
//   evidence  11 bits  the weight of the views that measured it, less that of those that saw
//   nothing facing     9 bits  roughly the surface's normal, 3 bits an axis, which tells two faces
//   apart
using Voxel = int32_t;
inline constexpr int kDistanceShift = 20;
inline constexpr int kEvidenceShift = 9;
inline constexpr float kDistanceUnit = 512;  // Steps in one voxel's width.
inline constexpr float kMaxDistance = 2047 / kDistanceUnit;
inline constexpr float kEvidenceUnit = 48;  // Steps in one good view.
inline constexpr float kMaxEvidence = 1023 / kEvidenceUnit;
inline constexpr float kFacingUnit = 3;
inline constexpr Voxel kFacingBits = (1 << kEvidenceShift) - 1;

// In voxels.
inline float DistanceOf(Voxel voxel) {
  return static_cast<float>(voxel >> kDistanceShift) / kDistanceUnit;
}
// In views.
inline float EvidenceOf(Voxel voxel) {
  return static_cast<float>(voxel << 12 >> (12 + kEvidenceShift)) / kEvidenceUnit;
}

inline glm::vec3 FacingStepsOf(Voxel voxel) {
  return {voxel << 23 >> 29, voxel << 26 >> 29, voxel << 29 >> 29};
}

// The values must be within their fields' ranges.
inline Voxel PackVoxel(float distance, float evidence, glm::vec3 facing) {
  const auto field = [](float steps, int bits) {
    return static_cast<int>(std::lround(steps)) & ((1 << bits) - 1);
  };
  return field(distance * kDistanceUnit, 12) << kDistanceShift |
         field(evidence * kEvidenceUnit, 11) << kEvidenceShift |
         field(facing.x * kFacingUnit, 3) << 6 | field(facing.y * kFacingUnit, 3) << 3 |
         field(facing.z * kFacingUnit, 3);
}

using Cell = std::array<Voxel, kCellSize>;

// Far from any surface the distance is only "large", so one byte serves a whole cell: whether its
// centre was ever seen or hidden, and the evidence that all of it is empty.
using Space = uint8_t;
inline constexpr Space kSeenEmpty = 0x80;
inline constexpr Space kSeenHidden = 0x40;
inline constexpr Space kEmptinessBits = 0x3F;
inline constexpr float kEmptinessUnit = 4;  // Steps in one frame.

}  // namespace splatcollide
