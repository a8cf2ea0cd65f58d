#include "scene/patch_grid.h"

#include <algorithm>
#include <vector>

#include "scene/fusion_constants.h"
#include "scene/memory_surface.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/patch_grid.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// One row of pixels of a vector of patches.
struct Quad {
  explicit HWY_INLINE Quad(const float* first) {
    hn::LoadInterleaved4(FloatTag(), first, a, b, c, d);
  }
  HWY_INLINE Floats Mean() const { return (a + b + c + d) * Splat(0.25F); }
  // Least squares, per pixel.
  HWY_INLINE Floats Slope() const { return hn::MulAdd(d - a, Splat(0.3F), (c - b) * Splat(0.1F)); }
  HWY_INLINE Floats Lowest() const { return hn::Min(hn::Min(a, b), hn::Min(c, d)); }
  HWY_INLINE Floats Highest() const { return hn::Max(hn::Max(a, b), hn::Max(c, d)); }
  HWY_INLINE Floats LowestDepth() const {
    const auto unless_hole = [](Floats z) HWY_ATTR {
      return hn::IfThenElse(z > Splat(kHole), z, Splat(kInfinity));
    };
    return hn::Min(hn::Min(unless_hole(a), unless_hole(b)),
                   hn::Min(unless_hole(c), unless_hole(d)));
  }
  HWY_INLINE Floats WorstMiss(Floats middle, Floats slope) const {
    const auto miss = [&](Floats z, float offset) HWY_ATTR {
      return hn::AbsDiff(hn::MulAdd(slope, Splat(offset), middle), z);
    };
    return hn::Max(hn::Max(miss(a, -1.5F), miss(b, -0.5F)), hn::Max(miss(c, 0.5F), miss(d, 1.5F)));
  }

  Floats a, b, c, d;
};

// The spacing that memory uses at depth `z`: the voxel times the next power of two.
HWY_INLINE Floats SpacingAt(const PatchGrid& patches, Floats z) {
  const Floats exponent_bits = Splat(kInfinity);
  const Floats power = hn::And(z * Splat(2 / patches.finest_range), exponent_bits);
  return Splat(patches.voxel_size) * hn::Max(power, Splat(1));
}

void FitPlanes(const DepthImage& image, PatchGrid& patches) {
  const ptrdiff_t stride = image.depth().stride();

  for (int v = 0; v < patches.depth.height(); ++v) {
    for (int u = 0; u < patches.depth.width(); u += kLanes) {
      const float* first = &image.depth().At(kPatchSide * u, kPatchSide * v);
      const Quad r0(first);
      const Quad r1(first + stride);
      const Quad r2(first + 2 * stride);
      const Quad r3(first + 3 * stride);
      const Floats z = (r0.Mean() + r1.Mean() + r2.Mean() + r3.Mean()) * Splat(0.25F);
      const Floats slope_u = (r0.Slope() + r1.Slope() + r2.Slope() + r3.Slope()) * Splat(0.25F);
      const Floats slope_v =
          hn::MulAdd(r3.Mean() - r0.Mean(), Splat(0.3F), (r2.Mean() - r1.Mean()) * Splat(0.1F));
      const auto miss = [&](const Quad& row, float offset) HWY_ATTR {
        return row.WorstMiss(hn::MulAdd(slope_v, Splat(offset), z), slope_u);
      };
      const Floats worst = hn::Max(hn::Max(miss(r0, -1.5F), miss(r1, -0.5F)),
                                   hn::Max(miss(r2, 0.5F), miss(r3, 1.5F)));
      const Floats lowest =
          hn::Min(hn::Min(r0.Lowest(), r1.Lowest()), hn::Min(r2.Lowest(), r3.Lowest()));
      const Floats highest =
          hn::Max(hn::Max(r0.Highest(), r1.Highest()), hn::Max(r2.Highest(), r3.Highest()));
      const Mask whole = hn::And(lowest > Splat(kHole), highest <= Splat(patches.max_depth));
      const Floats nearest = hn::Min(hn::Min(r0.LowestDepth(), r1.LowestDepth()),
                                     hn::Min(r2.LowestDepth(), r3.LowestDepth()));
      Write(hn::IfThenElseZero(highest > Splat(kHole), nearest), &patches.nearest.At(u, v));
      Write(hn::IfThenElseZero(whole, z), &patches.mean.At(u, v));
      Write(hn::IfThenElseZero(whole, slope_u), &patches.slope_u.At(u, v));
      Write(hn::IfThenElseZero(whole, slope_v), &patches.slope_v.At(u, v));
      Write(worst, &patches.misfit.At(u, v));
    }
    patches.nearest.FinishRow(v, false);
    patches.mean.FinishRow(v, false);
  }
}

void FindNearestAround(PatchGrid& patches) {
  const auto nearest = [&](int u, int v) HWY_ATTR {
    const Floats z = Read(&patches.nearest.At(u, v));
    return hn::IfThenElse(z > Splat(kHole), z, Splat(kInfinity));
  };
  for (int v = 0; v <= patches.nearest.height(); ++v) {
    for (int u = 0; u <= patches.nearest.width(); u += kLanes) {
      Write(hn::Min(hn::Min(nearest(u - 1, v - 1), nearest(u, v - 1)),
                    hn::Min(nearest(u - 1, v), nearest(u, v))),
            &patches.nearest_around.At(u, v));
    }
  }
}

// How a patch's depth runs between the patches `reach` away on either side.
struct Span {
  HWY_INLINE Span(const float* mean, ptrdiff_t step, int reach, Floats pixel_width) {
    // Inverse depth is linear across a plane.
    const Floats z = Read(mean);
    const Floats before = z / Read(mean - reach * step);
    const Floats after = z / Read(mean + reach * step);
    slope = (before - after) * z * Splat(0.5F / static_cast<float>(kPatchSide * reach));
    const Floats facing =
        pixel_width / hn::Sqrt(hn::MulAdd(slope, slope, pixel_width * pixel_width));
    bend = (before + after - Splat(2)) * z * facing;
  }

  Floats slope;  // Per pixel.
  Floats bend;   // Twice the patch's distance from the line; not finite beside an empty patch.
};

// The median of the bends that a smooth curve does not explain, which is about 0 for exact depth.
float MeasureRoughness(const DepthImage& image, const PatchGrid& patches) {
  constexpr int kRowStride = 6;
  constexpr size_t kFewestBends = 32;
  std::vector<float> bends;
  for (int v = kRowStride / 2; v < patches.mean.height(); v += kRowStride) {
    for (int u = 0; u < patches.mean.width(); u += kLanes) {
      const float* mean = &patches.mean.At(u, v);
      const Floats width = Read(mean) * Splat(image.camera().Pitch());
      Floats bend = Splat(0);
      for (const ptrdiff_t step : {ptrdiff_t{1}, patches.mean.stride()}) {
        // A parabola bends four times as much over twice the reach.
        bend = bend + hn::AbsDiff(Span(mean, step, 2, width).bend,
                                  Splat(4) * Span(mean, step, 1, width).bend);
      }
      std::array<float, kLanes> some{};
      Write(bend * Splat(0.25F) / SpacingAt(patches, Read(mean)), some.data());
      for (int i = 0; i < kLanes; ++i) {
        if ((u + i) % 4 == 0 && some[i] < kInfinity) bends.push_back(some[i]);
      }
    }
  }
  if (bends.size() < kFewestBends) return 0;
  const auto middle = bends.begin() + std::ssize(bends) / 2;
  std::ranges::nth_element(bends, middle);
  return std::min(*middle, fusion::kMaxRoughness);
}

// The slope over the widest span that is straight to within the frame's noise, so that rough
// ground has the normal of the ground and not of its grain.
HWY_INLINE Floats SteadySlope(const float* mean, ptrdiff_t step, Floats own, Floats pixel_width,
                              Floats spacing, float roughness) {
  const Floats noise = spacing * Splat(0.02F + fusion::kNoisePerRoughness * roughness);
  const Span wide(mean, step, 4, pixel_width);
  const Mask wide_holds = hn::Abs(wide.bend) < noise;
  if (!Any(hn::Not(wide_holds))) return wide.slope;
  const Span middle(mean, step, 2, pixel_width);
  const Span narrow(mean, step, 1, pixel_width);
  // A step between two surfaces would pass for a steep, straight slope.
  const Mask narrow_holds =
      hn::AbsDiff(narrow.slope, own) * Splat(kPatchSide) < noise + Splat(0.5F) * spacing;
  return hn::IfThenElse(wide_holds, wide.slope,
                        hn::IfThenElse(hn::Abs(middle.bend) < noise, middle.slope,
                                       hn::IfThenElse(narrow_holds, narrow.slope, own)));
}

void PlaceInWorld(const DepthImage& image, PatchGrid& patches) {
  const FrameCamera camera = image.camera();
  const float handedness = glm::determinant(camera.axes) > 0 ? 1 : -1;
  for (int v = 0; v < patches.depth.height(); ++v) {
    const int row = kPatchSide * v + 1;
    const Floats level = Splat(0.5F * (image.row_level()[row] + image.row_level()[row + 1]));
    const Floats y = Splat(0.5F * (image.row_y()[row] + image.row_y()[row + 1]));
    const Floats level_step = Splat(image.row_level()[row + 1] - image.row_level()[row]);
    const Floats y_step = Splat(image.row_y()[row + 1] - image.row_y()[row]);
    for (int u = 0; u < patches.depth.width(); u += kLanes) {
      const float* mean = &patches.mean.At(u, v);
      const Floats spacing = SpacingAt(patches, Read(mean));
      const Floats pixel_width = Read(mean) * Splat(camera.Pitch());
      const Floats slope_u = Read(&patches.slope_u.At(u, v));
      const Floats slope_v = Read(&patches.slope_v.At(u, v));
      // A step between two surfaces misses its fitted plane by 0.75 of the slope or more, while a
      // grazing plane's noise is stretched along the ray by far less.
      const Floats allowed = hn::Max(
          spacing * Splat(fusion::kFlatness + fusion::kMisfitPerRoughness * patches.roughness),
          hn::Max(pixel_width, (hn::Abs(slope_u) + hn::Abs(slope_v)) * Splat(0.4F)));
      const Floats z = hn::IfThenElseZero(Read(&patches.misfit.At(u, v)) < allowed, Read(mean));
      Write(z, &patches.depth.At(u, v));
      if (!Any(z > Splat(0))) {
        Write(SplatInt(0), &patches.packed_normal.At(u, v));
        continue;
      }
      const Quad column_x(image.column_x() + ptrdiff_t{kPatchSide} * u);
      const Quad column_z(image.column_z() + ptrdiff_t{kPatchSide} * u);
      const Points ray =
          FromFrame(camera.axes, Points{column_x.Mean() * level, y, column_z.Mean() * level});
      const Points ray_by_u = FromFrame(camera.axes, Points{column_x.Slope() * level * z, Splat(0),
                                                            column_z.Slope() * level * z});
      const Points ray_by_v = FromFrame(
          camera.axes,
          Points{column_x.Mean() * level_step * z, y_step * z, column_z.Mean() * level_step * z});
      const Floats to_unit = Splat(camera.fx) / hn::Max(z, Splat(FrameCamera::kMinDepth));
      const Points steady_u = TimesPlus(
          ray, SteadySlope(mean, 1, slope_u, pixel_width, spacing, patches.roughness), ray_by_u);
      const Points steady_v = TimesPlus(ray,
                                        SteadySlope(mean, patches.mean.stride(), slope_v,
                                                    pixel_width, spacing, patches.roughness),
                                        ray_by_v);
      const Points normal =
          Normalized(Cross(Times(steady_v, to_unit * Splat(handedness)), Times(steady_u, to_unit)));

      const auto write = [u, v](const Points& points, std::array<Grid<float>, 3>& grids) HWY_ATTR {
        Write(points.x, &grids[0].At(u, v));
        Write(points.y, &grids[1].At(u, v));
        Write(points.z, &grids[2].At(u, v));
      };
      write(TimesPlus(ray, z, Splat(camera.origin)), patches.center);
      write(Times(TimesPlus(ray, slope_u, ray_by_u), Splat(kPatchSide)), patches.side_u);
      write(Times(TimesPlus(ray, slope_v, ray_by_v), Splat(kPatchSide)), patches.side_v);
      const auto bits = [&](Floats component) HWY_ATTR {
        const Floats scaled =
            hn::IfThenElseZero(z > Splat(0), component * Splat(kPackedNormalUnit));
        return hn::NearestInt(scaled) & SplatInt(0x3FF);
      };
      Write(hn::ShiftLeft<22>(bits(normal.x)) | hn::ShiftLeft<12>(bits(normal.y)) |
                hn::ShiftLeft<2>(bits(normal.z)),
            &patches.packed_normal.At(u, v));
    }
  }
}

}  // namespace

void FitAll(const DepthImage& image, PatchGrid& patches) {
  FitPlanes(image, patches);
  FindNearestAround(patches);
  const auto set_finest_range = [&](float voxels, float least_pixels_per_spacing) {
    const float by_pixels = 1 / (least_pixels_per_spacing * image.camera().Pitch());
    patches.finest_range = patches.voxel_size * std::min(voxels, by_pixels);
  };
  // Finer spacings would only repeat what one exact pixel says, or what two noisy ones do.
  set_finest_range(fusion::kFinestRange, 0.5F);
  patches.roughness = MeasureRoughness(image, patches);
  if (patches.IsRough()) set_finest_range(fusion::kRoughFinestRange, 2);
  PlaceInWorld(image, patches);
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(FitAll);

void FitPatches(const FrameSurface& frame, float voxel_size, PatchGrid& patches) {
  const FrameCamera& camera = frame.image->camera();
  patches.voxel_size = voxel_size;
  patches.max_depth = frame.max_depth;

  const int across = DivideUp(camera.width, kPatchSide);
  const int down = DivideUp(camera.height, kPatchSide);
  for (Grid<float>* grid : {&patches.nearest, &patches.nearest_around, &patches.depth,
                            &patches.mean, &patches.misfit, &patches.slope_u, &patches.slope_v}) {
    grid->Resize(across, down);
  }
  for (auto* grids : {&patches.center, &patches.side_u, &patches.side_v}) {
    for (Grid<float>& grid : *grids) grid.Resize(across, down);
  }
  patches.packed_normal.Resize(across, down);
  HWY_DYNAMIC_DISPATCH(FitAll)(*frame.image, patches);
}

}  // namespace splatcollide
#endif
