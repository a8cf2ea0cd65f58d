#include "scene/frames/ray_guide.h"

#include "scene/frames/frame_surface.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/frames/ray_guide.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

// `counts` is above 0 for the tiles that hold a pixel that counts.
void FillRanges(const DepthSurvey& survey, const Grid<float>& counts, RayGuide& guide) {
  const Floats scale = Splat(guide.scale);
  for (int v = 0; v < guide.ranges.height(); ++v) {
    for (int u = 0; u < guide.ranges.width(); u += kLanes) {
      Floats nearest = Splat(kInfinity);
      Floats farthest = Splat(0);
      Mask any = hn::FirstN(FloatTag(), 0);
      for (int i = 0; i < 4; ++i) {
        const auto read = [&](const Grid<float>& grid)
                              HWY_ATTR { return Read(&grid.At(u - i % 2, v - i / 2)); };
        const Mask has_surface = read(survey.farthest) > Splat(0);
        nearest = hn::Min(OnlyWhere(has_surface, read(survey.nearest)), nearest);
        farthest = hn::Max(farthest, read(survey.farthest));
        any = hn::Or(any, hn::And(has_surface, read(counts) > Splat(0)));
      }
      const Floats most = hn::IfThenElseZero(any, scale / nearest + Splat(2));
      const Floats least = hn::IfThenElse(any, hn::Max(scale / farthest - Splat(1), Splat(0)),
                                          Splat(RayGuide::kFullScale));
      Write(hn::ShiftLeft<16>(hn::ConvertTo(IntTag(), most)) | hn::ConvertTo(IntTag(), least),
            &guide.ranges.At(u, v));
    }
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(FillRanges);

namespace {

// A ray is walked from this share of the frame's least depth.
constexpr float kNearShare = 0.8F;
// In pixels. Unlike a Frustum's, these sides lie just inside the image, since a walk reads pixels.
constexpr float kHalfRoundedDown = 0.49F;
// Leaves room for rounding a range outwards.
constexpr int32_t kScaleHeadroom = 4;

void SetPlanes(const FrameSurface& frame, RayGuide& guide) {
  const FrameCamera& camera = frame.image->camera();
  const FrameDiagnostics& seen = frame.survey.diagnostics;
  guide.normals = {};
  guide.offsets = {};
  int count = 0;
  const auto add = [&](Vec3 normal, float offset) {
    for (int axis = 0; axis < 3; ++axis) guide.normals[axis][count] = normal[axis];
    guide.offsets[count++] = offset;
  };
  const Aabb pixels = Union(frame.solid.tree.bounds, frame.doubted.tree.bounds);
  const float padding = frame.image->jump() * seen.max_depth;
  for (int axis = 0; axis < 3; ++axis) {
    add(Mat3(1)[axis], camera.origin[axis] - pixels.min[axis] + padding);
    add(-Mat3(1)[axis], pixels.max[axis] - camera.origin[axis] + padding);
  }
  if (camera.panorama) return;
  const Vec3 ahead = camera.axes[2];
  add(ahead, -kNearShare * seen.min_depth);
  const auto add_sides = [&](Vec3 across, float focal, float center, int size) {
    add(across + (kHalfRoundedDown + center) / focal * ahead, 0);
    add((static_cast<float>(size - 1) + kHalfRoundedDown - center) / focal * ahead - across, 0);
  };
  add_sides(camera.axes[0], camera.fx, camera.cx, camera.width);
  add_sides(camera.axes[1], camera.fy, camera.cy, camera.height);
}

}  // namespace

void BuildRayGuide(const FrameSurface& frame, RayGuide& guide) {
  SetPlanes(frame, guide);
  const int across = frame.survey.nearest.width();
  const int down = frame.survey.nearest.height();
  Grid<float> counts;
  counts.Resize(across, down);
  const uint64_t* solid = frame.solid.pixels.words().data();
  const uint64_t* doubted = frame.doubted.pixels.words().data();
  for (int v = 0; v < down; ++v) {
    for (int u = 0; u < across; ++u) counts.At(u, v) = (*solid++ | *doubted++) != 0 ? 1 : 0;
  }
  guide.scale = (RayGuide::kFullScale - kScaleHeadroom) * frame.survey.diagnostics.min_depth;
  guide.ranges.Resize(across + 1, down + 1);
  HWY_DYNAMIC_DISPATCH(FillRanges)(frame.survey, counts, guide);
}

}  // namespace splatcollide
#endif
