#include "scene/field/forgetting.h"

#include <tuple>

namespace splatcollide {
namespace {

std::shared_ptr<const BrickSurface> SurfaceOutside(const Aabb& region, const BrickSurface& surface,
                                                   uint64_t revision) {
  auto rest = std::make_shared<BrickSurface>();
  for (const SurfelBlock& block : surface.blocks) {
    std::vector<Surfel> surfels;
    for (int lane = 0; lane < block.count; ++lane) {
      if (Contains(region, block.Point(lane))) continue;
      surfels.push_back({block.Point(lane), block.normals[lane]});
    }
    rest->Add(surfels, block.spacing, revision);
  }
  rest->Index();
  return rest->count > 0 ? rest : nullptr;
}

void ForgetInBrick(const Aabb& region, const CubeKey& key, FieldDraft& draft) {
  const Vec3 corner = draft.field().Bounds(key).min;
  const float spacing = draft.field().Spacing(key.level);
  // A voxel's surfel lies within a voxel of its centre, and must not come back.
  const Aabb near = Inflate(region, spacing);
  Brick& brick = draft.Edit(key);
  const auto shell = brick.shell ? std::make_shared<Shell>(*brick.shell) : nullptr;
  uint64_t forgotten = 0;
  for (int cell = 0, rank = 0; cell < kCellSize; ++cell) {
    const Vec3 low = corner + Vec3(kCellSide * PlaceInCube(cell)) * spacing;
    if (Overlaps(region, {low, low + kCellSide * spacing})) {
      brick.space[cell] = 0;
      forgotten |= uint64_t{1} << cell;
    }
    if (!shell || shell->Find(cell) == nullptr) continue;
    Cell& voxels = shell->cells[rank++];
    for (int i = 0; i < kCellSize; ++i) {
      if (Contains(near, low + (Vec3(PlaceInCube(i)) + 0.5F) * spacing)) voxels[i] = 0;
    }
  }
  brick.shell = shell;
  brick.seen = brick.seen.WithoutCells(forgotten);
  if (!brick.surface) return;
  const auto rest = SurfaceOutside(region, *brick.surface, draft.revision());
  if (!rest || rest->count < brick.surface->count) draft.SetSurface(key, rest);
}

}  // namespace

void ForgetRegion(const Aabb& region, FieldDraft& draft) {
  const std::shared_ptr<const Field> before = draft.Publish();
  const auto reach_of = [&](const CubeKey& key) {
    return Inflate(before->Bounds(key), 2 * before->Spacing(key.level));
  };
  before->ForEachBrick(
      [&](const CubeKey& key, const Node&) { return Overlaps(region, reach_of(key)); },
      [&](const CubeKey& key, const Brick&) {
        const Aabb reach = reach_of(key);
        if (Contains(region, reach.min) && Contains(region, reach.max)) return draft.Remove(key);
        ForgetInBrick(region, key, draft);
      });
}

uint64_t EvictDownTo(uint64_t bytes, std::span<const Aabb> keep, uint64_t last_frame, Vec3 eye,
                     FieldDraft& draft) {
  const std::shared_ptr<const Field> before = draft.Publish();
  std::vector<std::tuple<uint64_t, float, CubeKey, uint64_t>> order;
  before->ForEachBrick([&](const CubeKey& key, const Brick& brick) {
    const Aabb bounds = Inflate(before->Bounds(key), kCellSide * before->Spacing(key.level));
    if (brick.last_seen_frame > last_frame || AnyMeets(keep, bounds)) return;
    order.emplace_back(brick.last_seen_frame, -glm::distance(Center(bounds), eye), key,
                       brick.bytes);
  });
  std::ranges::sort(order);
  uint64_t left = before->root->bytes;
  for (const auto& [frame, nearness, key, brick_bytes] : order) {
    if (left <= bytes) break;
    draft.Remove(key);
    left -= brick_bytes;
  }
  return before->root->bytes - draft.Publish()->root->bytes;
}

}  // namespace splatcollide
