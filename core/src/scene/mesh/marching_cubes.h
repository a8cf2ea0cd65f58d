// The triangles that part a cube's solid corners from its empty ones (Lorensen and Cline).
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace splatcollide {

// Bit i of a corner is set at the high end of axis i.
struct CubeEdge {
  uint8_t low_corner = 0;
  uint8_t axis = 0;
};

using CubeTriangle = std::array<CubeEdge, 3>;  // Counter-clockwise from the empty side.

// `solid_corners` has a bit for each corner. Neighbouring cubes agree on the face that they share.
std::span<const CubeTriangle> TrianglesOfCube(uint8_t solid_corners);

}  // namespace splatcollide
