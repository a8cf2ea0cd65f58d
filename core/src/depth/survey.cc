#include "depth/survey.h"

#include <array>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "depth/survey.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// -1 where the mask is set.
HWY_INLINE Ints ToInts(Mask mask) {
  return hn::BitCast(IntTag(), hn::VecFromMask(FloatTag(), mask));
}

// Fills a row of tiles from the ranges of its pixel columns.
void ReduceColumns(const float* nearest_columns, const float* farthest_columns, int tiles,
                   float* nearest, float* farthest) {
  const OctetTag tag;
  for (ptrdiff_t tile = 0; tile < tiles; ++tile) {
    auto least = hn::Set(tag, kInfinity);
    auto most = hn::Zero(tag);
    for (int i = 0; i < kTileSide; i += kOctetLanes) {
      least = hn::Min(least, hn::LoadU(tag, nearest_columns + tile * kTileSide + i));
      most = hn::Max(most, hn::LoadU(tag, farthest_columns + tile * kTileSide + i));
    }
    nearest[tile] = Least(least);
    farthest[tile] = Most(most);
  }
}

}  // namespace

void Survey(const DepthImage& image, float max_depth, DepthSurvey& survey) {
  const FrameCamera camera = image.camera();
  const int tiles_across = DivideUp(camera.width, kTileSide);
  const int tiles_down = DivideUp(camera.height, kTileSide);
  survey.nearest.Resize(tiles_across, tiles_down);
  survey.farthest.Resize(tiles_across, tiles_down);
  std::vector<float> nearest_columns(tiles_across * kTileSide + kLanes, kInfinity);
  std::vector<float> farthest_columns(nearest_columns.size());

  Ints valid = SplatInt(0);
  Ints transparent = SplatInt(0);
  Floats frame_nearest = Splat(kInfinity);
  Floats frame_farthest = Splat(0);
  Points low = Splat(Vec3(kInfinity));
  Points high = Splat(Vec3(-kInfinity));
  for (int tile_v = 0; tile_v < tiles_down; ++tile_v) {
    std::array<Vec3, kTileSide> row_rays{};
    for (int row = 0; row < kTileSide; ++row)
      row_rays[row] = camera.axes[1] * image.row_y()[tile_v * kTileSide + row];
    for (int u = 0; u < camera.width; u += kLanes) {
      const Mask inside = hn::FirstN(FloatTag(), std::min(kLanes, camera.width - u));
      const Points level_ray = TimesPlus(Splat(camera.axes[0]), Read(image.column_x() + u),
                                         Times(Splat(camera.axes[2]), Read(image.column_z() + u)));
      Floats nearest = Splat(kInfinity);
      Floats farthest = Splat(0);
      HWY_UNROLL(8)
      for (int row = 0; row < kTileSide; ++row) {
        const int v = tile_v * kTileSide + row;
        __builtin_prefetch(&image.depth().At(u, v + kTileSide));
        const Floats stored = hn::IfThenElseZero(inside, Read(&image.depth().At(u, v)));
        const Mask surface = hn::And(stored > Splat(kHole), stored <= Splat(max_depth));
        valid = valid - ToInts(surface);
        transparent = transparent - ToInts(stored == Splat(kTransparent));
        const Floats z = OnlyWhere(surface, stored);
        nearest = hn::Min(z, nearest);
        farthest = hn::Max(z, farthest);
        const Points ray = TimesPlus(level_ray, Splat(image.row_level()[v]), Splat(row_rays[row]));
        Widen(Times(ray, z), low, high);
      }
      Write(nearest, &nearest_columns[u]);
      Write(farthest, &farthest_columns[u]);
      frame_nearest = hn::Min(frame_nearest, nearest);
      frame_farthest = hn::Max(frame_farthest, farthest);
    }
    ReduceColumns(nearest_columns.data(), farthest_columns.data(), tiles_across,
                  survey.nearest.Row(tile_v), survey.farthest.Row(tile_v));
  }

  const double pixels = static_cast<double>(camera.width) * camera.height;
  const auto share = [pixels](Ints counts) HWY_ATTR {
    return static_cast<float>(hn::GetLane(hn::SumOfLanes(IntTag(), counts)) / pixels);
  };
  const Aabb about_camera = BoundsOfLanes(low, high);
  survey.diagnostics = {
      .valid_share = share(valid),
      .transparent_share = share(transparent),
      .min_depth = share(valid) > 0 ? Least(frame_nearest) : 0,
      .max_depth = Most(frame_farthest),
      .world_bounds = {about_camera.min + camera.origin, about_camera.max + camera.origin}};
}

bool DepthsAlike(const Grid<float>& a, const Grid<float>& b, float tolerance) {
  for (int v = 0; v < a.height(); ++v) {
    Mask alike = hn::FirstN(FloatTag(), kLanes);
    for (int u = 0; u < a.width(); u += kLanes) {
      const Floats first = Read(&a.At(u, v));
      const Floats second = Read(&b.At(u, v));
      alike =
          hn::And(alike, hn::Or(first == second, hn::AbsDiff(first, second) <= Splat(tolerance)));
    }
    if (Any(hn::Not(alike))) return false;
  }
  return true;
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(Survey);
HWY_EXPORT(DepthsAlike);

void SurveyDepth(const DepthImage& image, float max_depth, DepthSurvey& survey) {
  HWY_DYNAMIC_DISPATCH(Survey)(image, max_depth, survey);
}

bool LookAlike(const DepthImage& a, const DepthImage& b, float tolerance) {
  FrameCamera moved = a.camera();
  moved.origin = b.camera().origin;
  moved.axes = b.camera().axes;
  // A tenth of a pixel.
  const float turn = 0.1F * moved.Pitch();
  const Mat3 difference = a.camera().axes - moved.axes;
  return moved == b.camera() &&
         glm::distance(a.camera().origin, moved.origin) <= 0.1F * tolerance &&
         glm::length(difference[0]) + glm::length(difference[1]) + glm::length(difference[2]) <=
             turn &&
         HWY_DYNAMIC_DISPATCH(DepthsAlike)(a.depth(), b.depth(), tolerance);
}

}  // namespace splatcollide
#endif
