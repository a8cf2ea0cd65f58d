// Meshes one cube of the remembered surface.
#pragma once

#include <vector>

#include "scene/field/field.h"
#include "splatcollide/scene.h"

namespace splatcollide {

// A block is the eight bricks under one cube, and has their spacing.
inline constexpr int kMeshBlockSide = 2 * kBrickSide;
// Surfels shape the mesh up to this many spacings away.
inline constexpr int kMeshReach = 2;

using MeshBlockKey = CubeKey;  // With the bricks' level, and the cube's coordinates.

struct BlockMesh {
  Mesh mesh;
  // The vertices on the cube's faces, which the next block gives with the same bits.
  std::vector<uint32_t> border;
};

// Leaves out what a finer level covers.
BlockMesh MeshBlock(const Field& field, const MeshBlockKey& key);

}  // namespace splatcollide
