#include "scene/field/surfels.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cassert>

#include "geometry/counting_sort.h"

namespace splatcollide {
namespace {

size_t BlocksFor(size_t surfels) { return (surfels + kBlockSize - 1) / kBlockSize; }

void Fill(std::span<const Surfel> surfels, SurfelBlock& block) {
  assert(!surfels.empty() && surfels.size() <= kBlockSize);
  block.count = static_cast<int32_t>(surfels.size());
  std::fill(block.x.begin() + block.count, block.x.end(), kNowhere);
  for (int lane = 0; lane < block.count; ++lane) {
    block.x[lane] = surfels[lane].point.x;
    block.y[lane] = surfels[lane].point.y;
    block.z[lane] = surfels[lane].point.z;
    block.normals[lane] = surfels[lane].normal;
  }
}

// Halves the surfels along their widest axis until each part fits one block. A counting sort into
// slices finds the middle nearly enough, without a branch to mispredict.
void Distribute(std::span<Surfel> surfels, std::span<Surfel> spare, Aabb bounds,
                std::span<SurfelBlock> blocks) {
  if (blocks.size() == 1) return Fill(surfels, blocks[0]);
  constexpr int kSlices = 32;
  const int axis = WidestAxis(bounds);
  const float low = bounds.min[axis];
  const float per_slice = kSlices / std::max(bounds.max[axis] - low, 1e-30F);
  const auto slice_of = [&](const Surfel& surfel) {
    return static_cast<int>(
        std::clamp((surfel.point[axis] - low) * per_slice, 0.0F, kSlices - 1.0F));
  };
  std::array<uint32_t, kSlices + 1> starts;
  CountingSort(surfels, slice_of, starts, spare);

  const size_t first_blocks = blocks.size() / 2;
  const size_t middle = surfels.size() * first_blocks / blocks.size();
  Aabb first = bounds;
  first.max[axis] = bounds.min[axis] = spare[middle].point[axis];
  Distribute(spare.first(middle), surfels.first(middle), first, blocks.first(first_blocks));
  Distribute(spare.subspan(middle), surfels.subspan(middle), bounds, blocks.subspan(first_blocks));
}

}  // namespace

void BrickSurface::Add(std::span<Surfel> surfels, float spacing, uint64_t revision) {
  if (surfels.empty()) return;
  const size_t first = blocks.size();
  blocks.reserve(first + BlocksFor(surfels.size()));
  blocks.resize(first + BlocksFor(surfels.size()));
  const std::span added = std::span(blocks).subspan(first);
  Aabb bounds;
  for (const Surfel& surfel : surfels) bounds = Union(bounds, surfel.point);
  thread_local std::vector<Surfel> spare;
  spare.resize(surfels.size());
  Distribute(surfels, spare, bounds, added);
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
