// The normals and outlines of a sensor image, from its inverse depth.
#include <algorithm>
#include <optional>

#include "scene/fusion/sensor_image.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/fusion/sensor_normals.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "scene/field/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// How inverse depth runs through a vector of pixels along one axis of the image.
struct Run {
  // A bend of more than this many pixel widths, plus this share of the slope, is a crease.
  static constexpr float kCreaseBend = 0.3F;
  static constexpr float kCreaseShare = 0.5F;
  // In pixel widths per pixel. A steeper slope may be a step between surfaces, so it must run on.
  static constexpr float kSteep = 5;

  HWY_INLINE Run(const float* pixel, ptrdiff_t step, float pitch, float noise) {
    const Floats q = Read(pixel);
    const Floats left = q - Read(pixel - step);
    const Floats right = Read(pixel + step) - q;
    const Floats far_left = Read(pixel - step) - Read(pixel - 2 * step);
    const Floats far_right = Read(pixel + 2 * step) - Read(pixel + step);
    const Floats width = q * Splat(pitch);
    const Floats least_bend = hn::MulAdd(width, Splat(kCreaseBend), q * Splat(noise));
    const auto straight = [&](Floats a, Floats b) HWY_ATTR {
      return hn::AbsDiff(a, b) <
             hn::MulAdd(hn::Min(hn::Abs(a), hn::Abs(b)), Splat(kCreaseShare), least_bend);
    };
    const Mask left_runs = straight(left, far_left);
    const Mask right_runs = straight(right, far_right);
    const Mask left_gentle = hn::Abs(left) < width * Splat(kSteep);
    const Mask right_gentle = hn::Abs(right) < width * Splat(kSteep);
    // A curve bends on both sides of the pixel too; a crease does not.
    const Floats least_beside = hn::Min(hn::AbsDiff(left, far_left), hn::AbsDiff(right, far_right));
    const Mask curves =
        hn::AbsDiff(left, right) < hn::MulAdd(least_beside, Splat(5), least_bend * Splat(0.5F));
    smooth =
        AllOf(straight(left, right), curves, hn::Or(left_gentle, hn::And(left_runs, right_runs)));
    convex = left > right;
    // At a crease or an edge, the straighter side that is the same surface gives the slope.
    const auto bend_of = [&](Mask gentle, Floats near, Floats far) HWY_ATTR {
      const Mask curves_away =
          hn::And(near * far > Splat(0), hn::Abs(near) < hn::Abs(far) * Splat(kSteep));
      return hn::IfThenElse(hn::Or(gentle, curves_away), hn::AbsDiff(near, far), Splat(kInfinity));
    };
    const Floats left_bend = bend_of(left_gentle, left, far_left);
    const Floats right_bend = bend_of(right_gentle, right, far_right);
    const Mask takes_left = left_bend < right_bend;
    const Mask has_side = hn::Min(left_bend, right_bend) < Splat(kInfinity);
    slope = hn::IfThenElse(smooth, (left + right) * Splat(0.5F),
                           hn::IfThenElseZero(has_side, hn::IfThenElse(takes_left, left, right)));
    has_plane = hn::Or(smooth, hn::Or(AllOf(takes_left, left_runs, left_gentle),
                                      AllOf(hn::Not(takes_left), right_runs, right_gentle)));
    const Mask is_wire = hn::And(left > Splat(0), right < Splat(0));
    has_slope = hn::Or(smooth, has_side);
    has_point = hn::Or(has_slope, is_wire);
  }

  Floats slope;  // Per pixel.
  Mask smooth, convex;
  Mask has_point;  // It does not hang between two surfaces,
  Mask has_slope;  // and is wider than a wire,
  Mask has_plane;  // and its slope can be trusted beyond it.
};

constexpr int kThinReach = 2;  // In pixels.

// Far background lies on both sides of the pixel, within about a voxel.
HWY_INLINE Mask IsThin(const float* pixel, ptrdiff_t stride) {
  const auto nearest_beside = [&](ptrdiff_t across, ptrdiff_t along) HWY_ATTR {
    const auto at = [&](ptrdiff_t side, ptrdiff_t ahead) HWY_ATTR {
      return Read(pixel + side * kThinReach * across + ahead * 2 * kThinReach * along);
    };
    // The tip of a corner is thin too, but widens to both sides.
    return hn::Max(hn::Max(at(-1, 0), at(1, 0)),
                   hn::Max(hn::Min(at(-1, -1), at(1, -1)), hn::Min(at(-1, 1), at(1, 1))));
  };
  return hn::Min(nearest_beside(1, stride), nearest_beside(stride, 1)) <
         Read(pixel) * Splat(1 - fusion::kThinGap);
}

// The frame's pixel that a sensor's pixel was taken from.
std::optional<Pixel> OriginOf(Pixel pixel, const SensorImage& sensor, const DepthImage& frame) {
  std::optional<Pixel> origin;
  const float depth = sensor.image.At(pixel);
  float least = frame.jump() * depth;
  const Pixel first{pixel.u * sensor.stride, pixel.v * sensor.stride};
  const Pixel end{std::min(first.u + sensor.stride, frame.camera().width),
                  std::min(first.v + sensor.stride, frame.camera().height)};
  for (Pixel other = first; other.v < end.v; ++other.v) {
    for (other.u = first.u; other.u < end.u; ++other.u) {
      const float miss = std::abs(frame.At(other) - depth);
      if (miss < least) std::tie(origin, least) = std::pair(other, miss);
    }
  }
  return origin;
}

}  // namespace

HWY_FLATTEN void FindSensorNormals(const Noise& frame_noise, SensorImage& sensor) {
  const DepthImage& frame = *sensor.frame;
  const bool is_exact = frame_noise.IsExact();
  const float lean = fusion::kLeanToCamera * frame_noise.share;
  const float least_cosine = fusion::kLeastCosine * (1 - frame_noise.blur / fusion::kWorstBlur);
  const DepthImage& image = sensor.image;
  const FrameCamera camera = image.camera();
  const Grid<float>& inverse = sensor.closeness[0];
  const float noise = fusion::kBendPerRoughness * sensor.roughness;
  for (int v = 0; v < camera.height; ++v) {
    const Floats level = Splat(image.row_level()[v]);
    const Floats level_step = Splat(0.5F * (image.row_level()[v + 1] - image.row_level()[v - 1]));
    const Floats y_step = Splat(0.5F * (image.row_y()[v + 1] - image.row_y()[v - 1]));
    for (int u = 0; u < camera.width; u += kLanes) {
      const float* pixel = &inverse.At(u, v);
      const Floats z = Read(&image.depth().At(u, v));
      const Run across(pixel, 1, camera.Pitch(), noise);
      const Run down(pixel, inverse.stride(), camera.Pitch(), noise);
      const Floats x = Read(image.column_x() + u);
      const Floats ahead = Read(image.column_z() + u);
      const Points ray{x * level, Splat(image.row_y()[v]), ahead * level};
      const auto step_of = [&](const float* column) HWY_ATTR {
        return (Read(column + u + 1) - Read(column + u - 1)) * Splat(0.5F) * level;
      };
      // The point is ray / q, so it moves along ray' - ray q' / q.
      const Points along_u =
          TimesPlus(ray, hn::Neg(across.slope * z),
                    {step_of(image.column_x()), Splat(0), step_of(image.column_z())});
      const Points along_v =
          TimesPlus(ray, hn::Neg(down.slope * z), {x * level_step, y_step, ahead * level_step});
      const Points normal = Normalized(Cross(along_v, Times(along_u, Splat(Square(camera.fx)))));
      const Mask is_surface =
          AllOf(z > Splat(kHole), z <= Splat(sensor.max_depth), across.has_point, down.has_point);
      // A noisy normal is leant towards the camera. Distances then grow faster along grazing rays,
      // where splats stand proud, so those views reach less far behind the surface.
      const Ints packed = PackNormals(
          is_exact ? normal : Normalized(TimesPlus(Normalized(ray), Splat(-lean), normal)));
      // Cleaning cuts holes in a sheet that hangs from a silhouette, and leaves strips like wires.
      const auto is_whole = [&](const Run& run, ptrdiff_t step) HWY_ATTR {
        const float* depth = &image.depth().At(u, v);
        return hn::Or(run.has_slope,
                      hn::Min(Read(depth - step), Read(depth + step)) > Splat(kHole));
      };
      const Mask usable = hn::And(
          is_surface, is_exact ? hn::And(across.has_plane, down.has_plane)
                               : AllOf(is_whole(across, 1), is_whole(down, image.depth().stride()),
                                       Dot(normal, Normalized(ray)) < Splat(-least_cosine)));
      Mask on_outline = hn::AndNot(hn::And(across.smooth, down.smooth), is_surface);
      const Ints flags = Choose(on_outline, SplatInt(kOnOutline), SplatInt(0));
      hn::StoreInterleaved2(hn::BitCast(IntTag(), z), Choose(usable, packed | flags, SplatInt(0)),
                            IntTag(), sensor.planes.At(u, v).data());
      // Noisy edges are no truer than the voxels, so there only thin things are worth an outline.
      if (!Any(on_outline)) continue;
      const Mask is_thin = IsThin(pixel, inverse.stride());
      if (!is_exact) on_outline = AllOf(on_outline, is_thin, usable);
      const uint64_t thin = ToBits(FloatTag(), is_thin);
      const uint64_t convex = ToBits(FloatTag(), hn::Or(hn::AndNot(across.smooth, across.convex),
                                                        hn::AndNot(down.smooth, down.convex)));
      ForEachBit(ToBits(FloatTag(), on_outline), [&](int i) {
        // The image's own border is no outline, and makes nothing thin.
        const int inset = std::min({v, camera.height - 1 - v, u + i, camera.width - 1 - u - i});
        if (inset < (((thin >> i) & 1U) != 0 ? kThinReach : 1)) return;
        const std::optional<Pixel> origin = OriginOf({u + i, v}, sensor, frame);
        if (!origin) return;
        sensor.outline.push_back(
            {frame.PointAt(*origin),
             (((convex >> i) & 1U) != 0 ? kOnOutline : 0) | (((thin >> i) & 1U) != 0 ? kOnWire : 0),
             *origin});
      });
    }
    sensor.planes.FinishRow(v, false);
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(FindSensorNormals);

void FindNormals(const Noise& noise, SensorImage& sensor) {
  sensor.planes.Resize(sensor.image.camera().width, sensor.image.camera().height);
  sensor.outline.clear();
  HWY_DYNAMIC_DISPATCH(FindSensorNormals)(noise, sensor);
}

}  // namespace splatcollide
#endif
