#include "collision/surface/space_state.h"

#include <algorithm>

#include "scene/field/forgetting.h"

namespace splatcollide {
namespace {

struct FrameReading {
  State state = State::kUnknown;
  float room = 0;  // How far the frame sees past the point.
};

FrameReading ReadFrame(const FrameSurface& frame, Vec3 point) {
  const DepthImage& image = *frame.image;
  const ImagePoint projected = image.camera().Project(point);
  if (!image.camera().Sees(projected) || AnyMeets(frame.forgotten, {point, point})) return {};
  const float z = image.Sample(projected);
  if (projected.depth < z) return {State::kClear, z - projected.depth};
  return {frame.IsSurface(z) ? State::kHidden : State::kUnknown};
}

// What any frame sees through is clear.
FrameReading ReadFrames(const SceneState& scene, Vec3 point) {
  FrameReading all;
  for (const LatestFrame& latest : scene.frames) {
    const FrameReading one = ReadFrame(*latest.surface, point);
    if (all.state == State::kUnknown || one.room > all.room) all = one;
  }
  return all;
}

// One noisy view may see a point through a gap, or a dent, that the mean of all views closes.
bool IsOutvoted(const SceneState& scene, Vec3 point, float spacing) {
  return !Noise(scene.history.noise / spacing).IsExact() && scene.field->IsInside(point);
}

// Memory knows only the centres of its cells. A point is clear if a centre around it was seen empty
// and no surface lies between the two.
bool IsReachedFromSeenSpace(const SurfaceView& view, Vec3 point, const VoxelPlace& place,
                            std::optional<SurfaceContact> barrier) {
  const Field& field = *view.scene().field;
  const float cell_size = kCellSide * field.Spacing(place.key.level);
  const Vec3 corner = field.Bounds(place.key).min;
  const Index3 own = place.voxel >> 2;
  const Index3 toward = (place.voxel & 2) - 1;
  for (int octant = 0; octant < 8; ++octant) {
    const Index3 cell = own + toward * OctantCorner(octant);
    Vec3 center = corner + (Vec3(cell) + 0.5F) * cell_size;
    if (barrier && barrier->distance < 0 && glm::dot(center - barrier->point, barrier->normal) > 0)
      continue;
    const bool is_inside = (cell & ~(kCellSide - 1)) == Index3(0);
    const VoxelPlace other =
        is_inside ? VoxelPlace{place.brick, place.key, kCellSide * cell} : field.Locate(center);
    if (other.brick == nullptr || (other.brick->space[other.cell()] & kSeenEmpty) == 0) continue;
    if (other.key.level != place.key.level) {
      center = field.Bounds(other.key).min +
               (Vec3(other.voxel >> 2) + 0.5F) * (kCellSide * field.Spacing(other.key.level));
    }
    if (IsOutvoted(view.scene(), center, field.Spacing(other.key.level))) continue;
    const Hit hit = view.RaycastMemory(center, NormalizeOr(point - center, Vec3(1, 0, 0)),
                                       glm::distance(center, point));
    if (!hit.hit) return true;
    barrier = {-1, hit.point, hit.normal};
  }
  return false;
}

}  // namespace

State StateInFrame(const FrameSurface& frame, Vec3 point) { return ReadFrame(frame, point).state; }

State StateOfSpace(const SurfaceView& view, Vec3 point,
                   const std::optional<NearestPlace>& nearest) {
  const SceneState& scene = view.scene();
  // While memory holds nothing but a latest frame, that frame knows all of it, and more finely.
  const uint64_t distinct = scene.history.distinct_frames;
  const auto is_fused = [](const LatestFrame& latest) { return latest.last_fused != nullptr; };
  if (distinct == 0 || (distinct == 1 && std::ranges::any_of(scene.frames, is_fused))) {
    return ReadFrames(scene, point).state;
  }
  const VoxelPlace place = scene.field->Locate(point);
  if (place.brick == nullptr) return ReadFrames(scene, point).state;
  const float spacing = scene.field->Spacing(place.key.level);
  const Space space = place.brick->space[place.cell()];

  // Near a surface, its sides decide; further behind it may be the open space under a table.
  const bool has_side = nearest && nearest->side_known;
  if (has_side && nearest->distance >= 0 && nearest->distance <= kCellSide * spacing)
    return State::kClear;
  const bool is_behind = has_side && nearest->distance < 0;
  const bool is_just_behind = is_behind && nearest->distance > -0.5F * spacing;
  const bool has_voxels = place.brick->shell && place.brick->shell->Find(place.cell()) != nullptr;
  const bool is_open = (space & kSeenEmpty) != 0 && (space & kEmptinessBits) != 0 && !has_voxels;
  if (is_open && !is_just_behind) return State::kClear;
  const FrameReading frames = ReadFrames(scene, point);
  // Memory overrules a frame only as far as views may disagree.
  if (frames.room > (is_behind ? kMaxDistance * spacing : 0)) return State::kClear;
  if (is_just_behind) return State::kHidden;
  if (space == 0) {
    if (is_behind && nearest->distance > -kCellSide * spacing) return State::kHidden;
    // A view may have ended before the cell's centre.
    const bool is_seen = (place.brick->seen.InCell(place.cell()) & BitsOfCube(place.voxel, 1)) != 0;
    return is_seen ? State::kClear : frames.state;
  }
  if (has_voxels && IsOutvoted(scene, point, spacing)) return State::kHidden;
  return IsReachedFromSeenSpace(view, point, place,
                                is_behind ? std::optional<SurfaceContact>(nearest) : std::nullopt)
             ? State::kClear
             : State::kHidden;
}

}  // namespace splatcollide
