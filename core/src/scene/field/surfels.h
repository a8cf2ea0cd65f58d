// The zero set of the distance as searchable samples: points with a normal, about one a voxel.
#pragma once

#include <span>
#include <vector>

#include "scene/sample_tree.h"

namespace splatcollide {

// x, y and z in 10 signed bits each, from the top. The last two bits are the owner's to use.
using PackedNormal = int32_t;
inline constexpr float kNormalUnit = 511;

inline PackedNormal PackNormal(Vec3 normal) {
  const glm::ivec3 steps(glm::round(normal * kNormalUnit));
  return steps.x << 22 | (steps.y & 0x3FF) << 12 | (steps.z & 0x3FF) << 2;
}
inline Vec3 UnpackNormal(PackedNormal packed) {
  return NormalizeOr(Vec3(packed >> 22, packed << 10 >> 22, packed << 20 >> 22), Vec3(0, 0, 1));
}

// A surfel stands for a disc of this radius in spacings, which leaves no gap on a plane of any
// tilt.
inline constexpr float kDiscRadius = 1;
// One that lies on an outline has this bit in its normal, and a smaller disc.
inline constexpr PackedNormal kOnOutline = 1;
inline constexpr float kOutlineRadius = 0.6F;
// One on a thing thinner than a voxel has this bit too. Such a thing has no inside.
inline constexpr PackedNormal kOnWire = 2;

struct Surfel {
  Vec3 point{0};
  PackedNormal normal = 0;
};

struct SurfelBlock : SampleBlock {
  [[nodiscard]] Vec3 Normal(int lane) const { return UnpackNormal(normals[lane]); }

  alignas(64) BlockLanes<PackedNormal> normals;
};

// The surfels of one brick. Its tree points into itself, so it is shared and never copied.
struct BrickSurface {
  BrickSurface() = default;
  BrickSurface(const BrickSurface&) = delete;
  BrickSurface& operator=(const BrickSurface&) = delete;

  // Appends surfels, in blocks that are compact. It overwrites `surfels`.
  void Add(std::span<Surfel> surfels, float spacing, uint64_t revision);
  // Builds the tree and the count from the blocks.
  void Index();
  [[nodiscard]] size_t ByteSize() const {
    return sizeof(*this) + blocks.capacity() * sizeof(SurfelBlock) +
           nodes.capacity() * sizeof(TreeNode);
  }

  std::vector<SurfelBlock> blocks;
  std::vector<TreeNode> nodes;
  Subtree tree;
  uint64_t count = 0;
};

}  // namespace splatcollide
