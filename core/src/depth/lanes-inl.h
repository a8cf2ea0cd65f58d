// The projection of vectors of points into a depth image, for each Highway target.
// This file is included once per target, hence the toggling guard.
#if defined(SPLATCOLLIDE_DEPTH_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPLATCOLLIDE_DEPTH_LANES_INL_H
#undef SPLATCOLLIDE_DEPTH_LANES_INL_H
#else
#define SPLATCOLLIDE_DEPTH_LANES_INL_H
#endif

#include "depth/depth_image.h"
#include "geometry/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

HWY_INLINE Mask HaveDepth(Floats depth) {
  return hn::And(depth > Splat(kHole), depth < Splat(kTransparent));
}

// The pixels that hold some points. Lanes that the camera does not see get pixel (0, 0).
struct Projection {
  Ints u, v;
  Floats depth;
  Mask seen;
};

HWY_INLINE Projection Project(const FrameCamera& camera, const Points& in_camera) {
  const auto& [x, y, z] = in_camera;
  const Floats last_u = Splat(static_cast<float>(camera.width - 1));
  const Floats last_v = Splat(static_cast<float>(camera.height - 1));
  const Floats inverse = Splat(1) / hn::Max(z, Splat(FrameCamera::kMinDepth));
  Floats depth = z;
  Floats u = hn::Round(hn::MulAdd(x * inverse, Splat(camera.fx), Splat(camera.cx)));
  Floats v = hn::Round(hn::MulAdd(y * inverse, Splat(camera.fy), Splat(camera.cy)));
  if (camera.panorama) {
    const Floats level_squared = hn::MulAdd(x, x, z * z);
    depth = hn::Sqrt(hn::MulAdd(y, y, level_squared));
    u = hn::MulAdd(Atan2(x, z), Splat(camera.fx), Splat(camera.cx));
    v = hn::MulAdd(Atan2(y, hn::Sqrt(level_squared)), Splat(camera.fy), Splat(camera.cy));
    u = hn::Clamp(hn::Round(u), Splat(0), last_u);
    v = hn::Clamp(hn::Round(v), Splat(0), last_v);
  }
  const Mask seen = AllOf(depth > Splat(FrameCamera::kMinDepth), u >= Splat(0), v >= Splat(0),
                          u <= last_u, v <= last_v);
  return {hn::ConvertTo(IntTag(), hn::IfThenElseZero(seen, u)),
          hn::ConvertTo(IntTag(), hn::IfThenElseZero(seen, v)), depth, seen};
}

template <class T, class Indices>
HWY_INLINE auto Gather(const Grid<T>& grid, Indices u, Indices v) {
  const hn::DFromV<Indices> tag;
  return hn::GatherIndex(hn::Rebind<T, hn::DFromV<Indices>>(), grid.Row(0),
                         v * hn::Set(tag, static_cast<int32_t>(grid.stride())) + u);
}

// In the camera's frame, at depth 1.
HWY_INLINE Points RaysThrough(const DepthImage& image, Ints u, Ints v) {
  const FrameCamera& camera = image.camera();
  const FloatTag tag;
  if (!camera.panorama) {
    return {(hn::ConvertTo(tag, u) - Splat(camera.cx)) * Splat(1 / camera.fx),
            (hn::ConvertTo(tag, v) - Splat(camera.cy)) * Splat(1 / camera.fy), Splat(1)};
  }
  const Floats level = hn::GatherIndex(tag, image.row_level(), v);
  return {hn::GatherIndex(tag, image.column_x(), u) * level, hn::GatherIndex(tag, image.row_y(), v),
          hn::GatherIndex(tag, image.column_z(), u) * level};
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#endif
