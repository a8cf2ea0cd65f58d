#include "collision/surface/seen_space.h"

#include <algorithm>

#include "depth/frustum.h"
#include "scene/frames/seen_record.h"

namespace splatcollide {
namespace {

// Shares of the distance from the world's origin: a few steps of a float, and enough of those for a
// view to open out in.
constexpr float kLeastSideShare = 0x1p-20F;
constexpr float kCameraRadiusShare = 0x1p-13F;
constexpr float kCameraRadiusMeters = 1e-3F;
// A frame divides cubes until they are this many pixels wide, or this share of their distance.
constexpr float kFinestPixels = 3;
constexpr float kCoarsestShare = 0.125F;

enum class Share : uint8_t { kNone, kSome, kAll };

Share ShareOf(uint64_t wanted, uint64_t whole, uint64_t touched) {
  if ((wanted & ~whole) == 0) return Share::kAll;
  return (wanted & touched) != 0 ? Share::kSome : Share::kNone;
}

// Those of `cells` that were once seen whole, but now lie inside something.
uint64_t FilledSince(const Brick& brick, uint64_t cells) {
  uint64_t filled = 0;
  for (cells &= brick.seen.whole_cells(); cells != 0; cells &= cells - 1) {
    const int cell = std::countr_zero(cells);
    filled |= uint64_t{(brick.space[cell] & kSeenHidden) != 0} << cell;
  }
  return filled;
}

// The cube is the brick, or lies in it.
Share SeenInBrick(const Brick& brick, int brick_level, const CubeKey& cube) {
  const int voxel_level = brick_level - std::countr_zero(unsigned{kBrickSide});
  const CubeKey key = cube.Ancestor(std::max(cube.level, voxel_level));
  const int side = 1 << (key.level - voxel_level);
  const Index3 first = (Index3(key.x, key.y, key.z) * side) & (kBrickSide - 1);
  const uint64_t cells = BitsOfCube(first >> 2, std::max(side / kCellSide, 1));
  const uint64_t valid = ~FilledSince(brick, cells);
  const Share share =
      ShareOf(cells, brick.seen.whole_cells() & valid, brick.seen.touched_cells() & valid);
  if (share != Share::kSome || side >= kCellSide) return share;
  const uint64_t voxels = brick.seen.InCell(IndexInCube(first >> 2));
  return ShareOf(BitsOfCube(first, side), voxels, voxels);
}

Share SeenInMemory(const Field& field, const CubeKey& cube) {
  const CubeKey top = cube.Ancestor(std::max(cube.level, field.top_level));
  if (top.Beside(OctantCorner(top.Octant())) != CubeKey{.level = top.level}) return Share::kNone;
  const Node* node = field.root->children[top.Octant()].get();
  if (node != nullptr && cube.level > field.top_level) return Share::kSome;
  for (int level = field.top_level; node != nullptr; --level) {
    if (node->is_brick) return SeenInBrick(*AsBrick(node), level, cube);
    if (level == cube.level) return Share::kSome;
    node = AsBranch(node)->children[cube.Ancestor(level - 1).Octant()].get();
  }
  return Share::kNone;
}

}  // namespace

SeenSpace::SeenSpace(const SceneState& scene)
    : scene_(scene),
      margin_(SeenMargin(scene.settings, scene.history.noise)),
      first_side_(kBrickSide *
                  (scene.field->base_spacing > 0
                       ? scene.field->base_spacing
                       : fusion::kBaseSpacingMeters * scene.settings.units_per_meter)) {}

int SeenSpace::LevelSpanning(float side) const { return LevelsToSpan(side / first_side_); }

float SeenSpace::LeastSide(Vec3 place) const {
  return kLeastSideShare * std::max(MaxComponent(glm::abs(place)), first_side_);
}

float SeenSpace::CameraRadius(const FrameCamera& camera) const {
  return std::max(kCameraRadiusMeters * scene_.settings.units_per_meter,
                  kCameraRadiusShare * MaxComponent(glm::abs(camera.origin)));
}

float SeenSpace::FinestIn(const FrameCamera& camera, Vec3 place) const {
  return std::min(kFinestPixels * camera.Pitch(), kCoarsestShare) *
         std::max(glm::distance(place, camera.origin), CameraRadius(camera));
}

float SeenSpace::GrainAt(Vec3 place) const {
  const VoxelPlace voxel = scene_.field->Locate(place);
  float grain = kInfinity;
  if (voxel.brick != nullptr) {
    grain = scene_.field->Spacing(voxel.key.level);
  } else {
    for (const LatestFrame& latest : scene_.frames) {
      const FrameCamera& camera = latest.surface->image->camera();
      const float finest = FinestIn(camera, place);
      if (Frustum(camera).MaySee({place - finest, place + finest})) grain = std::min(grain, finest);
    }
  }
  return std::max(grain < kInfinity ? grain : first_side_ / kBrickSide, LeastSide(place));
}

bool SeenSpace::IsAtCamera(Vec3 point) const {
  return std::ranges::any_of(scene_.frames, [&](const LatestFrame& latest) {
    const FrameCamera& camera = latest.surface->image->camera();
    return glm::distance(point, camera.origin) < CameraRadius(camera);
  });
}

SeenCubes SeenSpace::SurveyFrame(const FrameSurface& frame, const CubeBlock& block, uint64_t wanted,
                                 float least_side) const {
  const FrameCamera& camera = frame.image->camera();
  const Vec3 middle = block.corner + block.side;
  const bool is_finest = block.side <= std::max(FinestIn(camera, middle), least_side);
  SeenCubes cubes;
  if (is_finest) {
    cubes.seen = frame.sight().LookClosely(block, wanted);
  } else {
    const Sighting sighting = frame.sight().Look(block, wanted);
    cubes = {sighting.whole, sighting.maybe};
  }
  const float radius = CameraRadius(camera);
  const Aabb stand{camera.origin - radius, camera.origin + radius};
  if (frame.forgotten.empty() &&
      !Overlaps(stand, {block.corner, block.corner + kCellSide * block.side})) {
    return cubes;
  }
  for (; wanted != 0; wanted &= wanted - 1) {
    const uint64_t bit = wanted & -wanted;
    const Vec3 low = block.corner + Vec3(PlaceInCube(std::countr_zero(bit))) * block.side;
    const Aabb cube{low, low + block.side};
    if (!is_finest && Overlaps(stand, cube)) cubes.divisible |= bit;
    if (Contains(stand, cube.min) && Contains(stand, cube.max)) cubes.seen |= bit;
    for (const Aabb& region : frame.forgotten) {
      if (Overlaps(region, cube)) cubes.seen &= ~bit;
      if (Contains(region, cube.min) && Contains(region, cube.max)) cubes.divisible &= ~bit;
    }
  }
  return cubes;
}

SeenCubes SeenSpace::Survey(const CubeKey& first, uint64_t wanted, float least_side) const {
  SeenCubes cubes;
  for (uint64_t rest = scene_.field->base_spacing > 0 ? wanted : 0; rest != 0; rest &= rest - 1) {
    const Share share =
        SeenInMemory(*scene_.field, first.Beside(PlaceInCube(std::countr_zero(rest))));
    if (share == Share::kAll) cubes.seen |= rest & -rest;
    if (share == Share::kSome) cubes.divisible |= rest & -rest;
  }
  const float side = Side(first.level);
  const CubeBlock block{Vec3(first.x, first.y, first.z) * side, side, margin_};
  for (const LatestFrame& latest : scene_.frames) {
    if (cubes.seen == wanted) break;
    const SeenCubes in_frame =
        SurveyFrame(*latest.surface, block, wanted & ~cubes.seen, least_side);
    cubes.seen |= in_frame.seen;
    cubes.divisible |= in_frame.divisible;
  }
  cubes.divisible &= side > least_side ? ~cubes.seen : 0;
  return cubes;
}

}  // namespace splatcollide
