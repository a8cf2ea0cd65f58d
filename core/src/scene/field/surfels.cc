#include "scene/field/surfels.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

namespace splatcollide {
namespace {

size_t BlocksFor(size_t surfels) { return (surfels + kBlockSize - 1) / kBlockSize; }

void Fill(std::span<const Surfel> surfels, SurfelBlock& block) {
  block.count = static_cast<int32_t>(surfels.size());
  std::fill(block.x.begin() + block.count, block.x.end(), kNowhere);
  for (int lane = 0; lane < block.count; ++lane) {
    block.x[lane] = surfels[lane].point.x;
    block.y[lane] = surfels[lane].point.y;
    block.z[lane] = surfels[lane].point.z;
    block.normals[lane] = surfels[lane].normal;
  }
}

// Halves the surfels along their widest axis until each part fits one block.
void Distribute(std::span<Surfel> surfels, std::span<SurfelBlock> blocks) {
  if (blocks.size() == 1) return Fill(surfels, blocks[0]);
  Aabb bounds;
  for (const Surfel& surfel : surfels) bounds = Union(bounds, surfel.point);
  const int axis = WidestAxis(bounds);
  const size_t first_blocks = blocks.size() / 2;
  const size_t middle = surfels.size() * first_blocks / blocks.size();
  std::ranges::nth_element(surfels, surfels.begin() + static_cast<ptrdiff_t>(middle), {},
                           [axis](const Surfel& surfel) { return surfel.point[axis]; });
  Distribute(surfels.first(middle), blocks.first(first_blocks));
  Distribute(surfels.subspan(middle), blocks.subspan(first_blocks));
}

}  // namespace

void BrickSurface::Add(std::span<Surfel> surfels, float spacing, uint64_t revision) {
  if (surfels.empty()) return;
  const size_t first = blocks.size();
  blocks.reserve(first + BlocksFor(surfels.size()));
  blocks.resize(first + BlocksFor(surfels.size()));
  const std::span added = std::span(blocks).subspan(first);
  Distribute(surfels, added);
  for (SurfelBlock& block : added) {
    block.spacing = spacing;
    block.revision = revision;
  }
}

void BrickSurface::Index() {
  absl::InlinedVector<Subtree, 2 * size_t{kNodeWidth}> leaves;
  count = 0;
  for (const SurfelBlock& block : blocks) {
    // A disc, and the half ball behind it, reach this far from the point along each axis.
    leaves.push_back({TreeLink(&block), Inflate(BoundsOf(block), kDiscRadius * block.spacing)});
    count += block.count;
  }
  tree = BuildTree(leaves, nodes);
}

}  // namespace splatcollide
