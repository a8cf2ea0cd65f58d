// Meshes one cube of the remembered surface.
#pragma once

#include <vector>

#include "scene/memory_surface.h"
#include "splatcollide/scene.h"

namespace splatcollide {

// A block is a cube of this many spacings of its level a side.
inline constexpr int kMeshBlockSide = 32;
// Surfels shape the mesh up to this many spacings away.
inline constexpr int kMeshReach = 2;

using MeshBlockKey = ChunkKey;  // In blocks rather than chunks.

struct BlockMesh {
  bool has_surfels = false;  // Of its own level, within reach.
  Mesh mesh;
  // The vertices on the cube's faces, which the next block gives with the same bits.
  std::vector<uint32_t> border;
};

// Leaves out what a finer level covers.
BlockMesh MeshBlock(const MemorySurface& memory, float voxel_size, const MeshBlockKey& key);

}  // namespace splatcollide
