#include "collision/surface/solid_surface.h"

#include <algorithm>

#include "collision/surface/piece_query.h"
#include "collision/surface/space_state.h"

namespace splatcollide {
namespace {

SurfaceView Solid(const SceneState& scene) { return {scene, SurfaceView::For::kBodies}; }

}  // namespace

std::optional<SurfaceContact> NearestSolid(const SceneState& scene, Vec3 point, float reach) {
  return Solid(scene).Nearest(point, reach);
}

std::optional<SurfaceContact> NearestSolid(const SceneState& scene, const Convex& convex,
                                           float reach) {
  const std::optional<PieceContact> nearest = NearestToPiece(Solid(scene), convex, reach);
  return nearest ? std::optional(nearest->contact) : std::nullopt;
}

void GatherSolid(const SceneState& scene, const Convex& convex, float reach,
                 std::vector<SurfaceSample>& samples) {
  const SurfaceView view = Solid(scene);
  // Where a whole block of pixels is small beside the piece, one sample stands for it.
  const bool is_fine =
      0.5F * kBlockSide * view.PixelSlack(convex.position) < convex.BoundingRadius();
  const auto take = [&](std::span<const FoundSample> found) {
    if (is_fine && !found[0].block->IsRemembered()) {
      found = {&*std::ranges::min_element(found, {}, &FoundSample::distance), 1};
    }
    for (const FoundSample& sample : found) {
      samples.push_back(view.Describe(sample));
      samples.back().distance -= convex.radius;
    }
  };
  for (const TreeLink tree : view.trees())
    FindSamplesNear(tree, convex, reach + convex.radius, take);
}

Hit RaycastSolid(const SceneState& scene, Vec3 origin, Vec3 direction, float max_distance) {
  return Solid(scene).Raycast(origin, direction, max_distance);
}

Hit SweepSolid(const SceneState& scene, const Convex& convex, Vec3 direction, float max_distance) {
  return SweepPiece(Solid(scene), convex, direction, max_distance);
}

State SpaceAt(const SceneState& scene, Vec3 point) { return StateOfSpace(Solid(scene), point); }

Aabb SolidBounds(const SceneState& scene) {
  Aabb bounds = scene.field->root->tree.bounds;
  for (const LatestFrame& latest : scene.frames) {
    bounds = Union(bounds, latest.surface->solid.tree.bounds);
  }
  return bounds;
}

uint64_t SolidRevision(const SceneState& scene) { return scene.solid_revision; }

uint64_t SolidRevision(const SceneState& scene, const Aabb& region) {
  const SurfaceView view = Solid(scene);
  // As far as the stencils that give a pixel its normal reach.
  constexpr float kSlacks = 4;
  const Aabb near = Inflate(region, kSlacks * view.PixelSlack(Center(region)));
  uint64_t digest = 0;
  for (const TreeLink tree : view.trees()) {
    // A sum, so that a block that goes changes it too; the odd factor spreads small revisions.
    ForEachBlockIn(tree, near, [&digest](const SampleBlock& block) {
      const uint64_t spread = (block.revision + 1) * 0x9E3779B97F4A7C15U;
      digest += spread ^ (spread >> 29U);
    });
  }
  return digest;
}

}  // namespace splatcollide
