// EWA splatting (Zwicker, Pfister, van Baar and Gross, 2001) as 3D Gaussian Splatting uses it
// (Kerbl, Kopanas, Leimkühler and Drettakis, 2023): project, sort by the depth of centres, blend
// from the front. The image is cut into bands of rows, which threads sort and blend on their own.
// Depth is cut into slabs, so that what a near wall hides is neither sorted nor blended.
#include "scan/renderer.h"

#include <hwy/cache_control.h>
#include <hwy/contrib/sort/vqsort.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include "scan/ray_depth.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scan/renderer.cc"
#include <hwy/foreach_target.h>
// These must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace splatcollide::scan::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kBandRows = 32;
constexpr size_t kRunSplats = size_t{1} << 14;
constexpr int kTileSide = TiledImage::kTileSide;
constexpr int kTilePixels = kTileSide * kTileSide;

// gsplat's constants.
constexpr float kMinAlpha = 1.0F / 255;
constexpr float kLogMinAlpha = -5.5412635F;
constexpr float kMaxAlpha = 0.999F;

// Projects the run that starts at splat `begin`. Its keys count from `first_key`.
void ProjectRun(const Splats& splats, std::span<const GroupBounds> groups, size_t begin,
                const Culler& culler, const TiledImage& image, size_t first_key,
                ProjectedRun& run) {
  const View& view = culler.view();
  const glm::vec2 depths = culler.depths();
  run.footprints.clear();
  run.keys_by_band.resize((view.height + kBandRows - 1) / kBandRows);
  for (auto& keys : run.keys_by_band) keys.clear();

  const hn::CappedTag<float, Splats::kBlockSize> d;
  using V = decltype(hn::Zero(d));
  using V3 = std::array<V, 3>;
  const auto all = [d](float value) HWY_ATTR { return hn::Set(d, value); };
  const auto all3 = [&](glm::vec3 v) HWY_ATTR { return V3{all(v.x), all(v.y), all(v.z)}; };
  const auto dot = [](const V3& a, const V3& b) HWY_ATTR {
    return hn::MulAdd(a[0], b[0], hn::MulAdd(a[1], b[1], a[2] * b[2]));
  };
  const V3 eye = all3(view.eye);
  const std::array<V3, 3> axes = {all3(view.axes[0]), all3(view.axes[1]), all3(view.axes[2])};
  const glm::vec2 size(view.width, view.height);
  const glm::vec2 min_slope = (-kFrustumSlack * size - view.principal_point) / view.focal;
  const glm::vec2 max_slope = ((1 + kFrustumSlack) * size - view.principal_point) / view.focal;

  const size_t end = std::min(splats.size(), begin + kRunSplats);
  for (size_t first = begin; first < end; first += hn::Lanes(d)) {
    if (first % Splats::kGroupSize == 0 && culler.Hides(groups[first / Splats::kGroupSize])) {
      first += Splats::kGroupSize - hn::Lanes(d);
      continue;
    }
    const Splats::Block& block = splats.blocks()[first / Splats::kBlockSize];
    const auto load = [&](const float* column)
                          HWY_ATTR { return hn::Load(d, column + first % Splats::kBlockSize); };
    const V3 offset = {load(block.center[0]) - eye[0], load(block.center[1]) - eye[1],
                       load(block.center[2]) - eye[2]};
    const V z = dot(axes[2], offset);
    const V opacity = load(block.opacity);
    auto visible =
        hn::And(hn::And(z > all(depths.x), z <= all(depths.y)), opacity > all(kMinAlpha));
    if (hn::AllFalse(d, visible)) continue;

    const V inverse_z = all(1) / z;
    const auto& c = block.covariance;
    std::array<V, 2> center;
    std::array<V, 2> variance;
    std::array<V3, 2> jacobian;
    std::array<V3, 2> product;
    for (int i = 0; i < 2; ++i) {
      const V slope = dot(axes[i], offset) * inverse_z;
      center[i] = hn::MulAdd(slope, all(view.focal[i]), all(view.principal_point[i]));
      const V clamped = hn::Min(hn::Max(slope, all(min_slope[i])), all(max_slope[i]));
      for (int k = 0; k < 3; ++k) {
        jacobian[i][k] =
            hn::NegMulAdd(clamped, axes[2][k], axes[i][k]) * inverse_z * all(view.focal[i]);
      }
      product[i] = {dot({load(c[0]), load(c[1]), load(c[2])}, jacobian[i]),
                    dot({load(c[1]), load(c[3]), load(c[4])}, jacobian[i]),
                    dot({load(c[2]), load(c[4]), load(c[5])}, jacobian[i])};
      variance[i] = dot(jacobian[i], product[i]) + all(kBlurPixels2);
    }
    const V covariance = dot(jacobian[1], product[0]);
    const V determinant = hn::NegMulAdd(covariance, covariance, variance[0] * variance[1]);
    visible = hn::And(visible, hn::And(determinant > all(0), determinant < all(1e30F)));

    // Bound the ellipse on which alpha falls to its minimum.
    const V log_opacity = hn::Log(d, hn::Max(opacity, all(kMinAlpha)));
    const V reach2 = all(2) * (log_opacity - all(kLogMinAlpha));
    std::array<V, 2> low;
    std::array<V, 2> high;
    for (int i = 0; i < 2; ++i) {
      const V radius = hn::Sqrt(reach2 * variance[i]);
      visible = hn::And(visible, radius > all(0));
      low[i] = hn::Max(hn::Ceil(center[i] - radius - all(0.5F)), all(0));
      high[i] = hn::Min(hn::Floor(center[i] + radius - all(0.5F)), all(size[i] - 1));
      visible = hn::And(visible, low[i] <= high[i]);
    }
    std::array<uint8_t, 8> mask{};
    hn::StoreMaskBits(d, visible, mask.data());
    uint32_t lanes = mask[0] | mask[1] << 8;
    if (lanes == 0) continue;
    HWY_ALIGN int32_t box[4][Splats::kBlockSize];
    const hn::RebindToSigned<decltype(d)> whole;
    for (int i = 0; i < 2; ++i) {
      hn::Store(hn::ConvertTo(whole, low[i]), whole, box[2 * i]);
      hn::Store(hn::ConvertTo(whole, high[i]), whole, box[2 * i + 1]);
    }
    for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
      const int i = std::countr_zero(rest);
      lanes ^= uint32_t{image.Hides(box[0][i], box[1][i], box[2][i], box[3][i])} << i;
    }
    if (lanes == 0) continue;

    const V scale = all(-0.5F) / determinant;
    const std::array<V, 7> columns = {center[0],
                                      center[1],
                                      variance[1] * scale,
                                      all(-2) * covariance * scale,
                                      variance[0] * scale,
                                      log_opacity,
                                      z};
    HWY_ALIGN float out[7][Splats::kBlockSize];
    for (size_t i = 0; i < columns.size(); ++i) hn::Store(columns[i], d, out[i]);
    for (; lanes != 0; lanes &= lanes - 1) {
      const int i = std::countr_zero(lanes);
      const auto pixel = [&](int side) { return static_cast<uint16_t>(box[side][i]); };
      // Positive floats sort as their bits do.
      const uint64_t key =
          uint64_t{std::bit_cast<uint32_t>(out[6][i])} << 32 | (first_key + run.footprints.size());
      run.footprints.push_back({out[0][i], out[1][i], out[2][i], out[3][i], out[4][i], out[5][i],
                                static_cast<uint32_t>(first + i), pixel(0), pixel(1), pixel(2),
                                pixel(3)});
      for (int band = pixel(2) / kBandRows; band <= pixel(3) / kBandRows; ++band) {
        run.keys_by_band[band].push_back(key);
      }
    }
  }
}

HWY_ALIGN constexpr float kTileX[kTilePixels] = {0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3};
HWY_ALIGN constexpr float kTileY[kTilePixels] = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};

// Blends a splat into a tile whose first pixel centre is at an offset from it. Returns whether the
// tile still lets light through.
HWY_INLINE bool BlendTile(const Footprint& splat, glm::vec2 offset, float opaque,
                          TiledImage::Tile& tile) {
  const hn::CappedTag<float, kTilePixels> d;
  bool open = false;
  for (size_t i = 0; i < kTilePixels; i += hn::Lanes(d)) {
    const auto dx = hn::Set(d, offset.x) + hn::Load(d, kTileX + i);
    const auto dy = hn::Set(d, offset.y) + hn::Load(d, kTileY + i);
    const auto power =
        hn::MulAdd(dx, hn::MulAdd(dx, hn::Set(d, splat.xx), dy * hn::Set(d, splat.xy)),
                   hn::MulAdd(dy * dy, hn::Set(d, splat.yy), hn::Set(d, splat.log_opacity)));
    const auto floor = hn::Set(d, kLogMinAlpha);
    const auto alpha = hn::IfThenElseZero(
        power >= floor,
        hn::Min(hn::Exp(d, hn::Clamp(power, floor, hn::Zero(d))), hn::Set(d, kMaxAlpha)));
    const auto before = hn::Load(d, tile.transmittance + i);
    const auto left = hn::NegMulAdd(alpha, before, before);
    // Zero keeps the products from decaying into slow subnormal numbers.
    const auto lit = left > hn::Set(d, opaque);
    hn::Store(hn::IfThenElseZero(lit, left), d, tile.transmittance + i);
    const auto crossed = hn::And(before > hn::Set(d, 0.5F), left <= hn::Set(d, 0.5F));
    const hn::RebindToUnsigned<decltype(d)> du;
    hn::Store(hn::IfThenElse(hn::RebindMask(du, crossed), hn::Set(du, splat.index),
                             hn::Load(du, tile.median_splat + i)),
              du, tile.median_splat + i);
    open |= !hn::AllFalse(d, lit);
  }
  return open;
}

// The first and last pixel columns that a splat can reach in a row of tiles. A streak that lies
// aslant fills little of its bounding rectangle. On each line of pixels its ellipse is an interval,
// whose middle moves in step with the line and which is widest nearest to the splat's centre.
HWY_INLINE glm::ivec2 ColumnsReached(const Footprint& splat, int first_row) {
  const glm::vec2 whole(splat.left, splat.right);
  if (splat.right - splat.left < 3 * kTileSide) return whole;
  const float low = static_cast<float>(first_row) + 0.5F - splat.y;
  const float high = low + (kTileSide - 1);
  const float nearest = std::clamp(0.0F, low, high);
  const float shear = -splat.xy / (2 * splat.xx);
  const float spare =
      splat.log_opacity - kLogMinAlpha + (splat.yy + shear * splat.xy / 2) * nearest * nearest;
  const float half_width = std::sqrt(std::max(spare, 0.0F) / -splat.xx) + 1;
  const glm::vec2 reached = splat.x + glm::vec2(std::min(shear * low, shear * high) - half_width,
                                                std::max(shear * low, shear * high) + half_width);
  return std::isfinite(reached.x + reached.y) ? glm::clamp(reached, whole.x, whole.y) : whole;
}

// A pixel is finished once its transmittance is no more than `opaque`.
void BlendBand(std::span<const ProjectedRun> runs, int band, float opaque, TiledImage& image) {
  thread_local const hwy::Sorter sorter;
  thread_local std::vector<uint64_t> sorted;
  std::vector<uint64_t>& keys = sorted;
  keys.clear();
  for (const ProjectedRun& run : runs) {
    keys.insert(keys.end(), run.keys_by_band[band].begin(), run.keys_by_band[band].end());
  }
  if (keys.empty()) return;
  sorter(keys.data(), keys.size(), hwy::SortAscending());
  const auto footprint = [&](size_t rank) {
    const auto index = static_cast<uint32_t>(keys[rank]);
    return &runs[index / kRunSplats].footprints[index % kRunSplats];
  };

  const int top = band * kBandRows;
  const int bottom = top + kBandRows - 1;
  constexpr size_t kPrefetchAhead = 12;
  for (size_t rank = 0; rank < keys.size(); ++rank) {
    hwy::Prefetch(footprint(std::min(rank + kPrefetchAhead, keys.size() - 1)));
    const Footprint splat = *footprint(rank);
    const int last_row = std::min<int>(splat.bottom, bottom) / kTileSide;
    for (int row = std::max<int>(splat.top, top) / kTileSide; row <= last_row; ++row) {
      const glm::ivec2 reached = ColumnsReached(splat, row * kTileSide) / kTileSide;
      const std::span<TiledImage::Tile> tiles = image.Tiles(row);
      const std::span<uint8_t> open = image.OpenFlags(row);
      for (int column = reached.x; column <= reached.y; ++column) {
        if (open[column] == 0) continue;
        const glm::vec2 corner(column * kTileSide, row * kTileSide);
        open[column] =
            BlendTile(splat, corner + 0.5F - glm::vec2(splat.x, splat.y), opaque, tiles[column]);
      }
    }
  }
}

}  // namespace splatcollide::scan::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide::scan {

HWY_EXPORT(ProjectRun);
HWY_EXPORT(BlendBand);

Renderer::Renderer(const Splats& splats, float near, Alpha alpha)
    : splats_(splats),
      near_(near),
      // Under half a step of transmittance, alpha has rounded to 255.
      opaque_(alpha == Alpha::kExact ? 0.5F / 255 : 0.5F),
      groups_(BoundGroups(splats, Splats::kGroupSize)),
      run_bounds_(BoundGroups(splats, HWY_STATIC_DISPATCH(kRunSplats))) {}

DepthImage Renderer::Render(const View& view, float far) {
  SplatImage image = Blend(view, far);
  return {DepthsAlongRays(splats_, view, image.median_splats), std::move(image.alpha)};
}

SplatImage Renderer::Blend(const View& view, float far) {
  // Each slab ends twice as far off as the last. Little hides anything this near to the camera.
  constexpr float kLeastSlabInNears = 16;
  constexpr int kMostHalvings = 4;
  float deepest = 0;
  for (const GroupBounds& run : run_bounds_) {
    deepest = std::max(deepest, -run.LeastAlong(-view.axes[2], view.eye));
  }
  image_.Clear(view.width, view.height);
  float begin = near_;
  for (int halvings = kMostHalvings; halvings > 0; --halvings) {
    const float end = std::ldexp(std::min(deepest, far), -halvings);
    if (end > kLeastSlabInNears * near_) DrawSlab(Culler(view, {std::exchange(begin, end), end}));
  }
  DrawSlab(Culler(view, {begin, far}));
  return image_.ToRows();
}

void Renderer::DrawSlab(const Culler& culler) {
  constexpr size_t kRunSplats = HWY_STATIC_DISPATCH(kRunSplats);
  constexpr int kBandRows = HWY_STATIC_DISPATCH(kBandRows);
  if (image_.CountOpenTiles() == 0) return;
  std::vector<size_t> shown;
  for (size_t run = 0; run < run_bounds_.size(); ++run) {
    if (!culler.Hides(run_bounds_[run])) shown.push_back(run);
  }
  runs_.resize(std::max(runs_.size(), shown.size()));
  tbb::parallel_for(size_t{0}, shown.size(), [&](size_t i) {
    HWY_DYNAMIC_DISPATCH(ProjectRun)
    (splats_, groups_, shown[i] * kRunSplats, culler, image_, i * kRunSplats, runs_[i]);
  });
  tbb::parallel_for(0, (culler.view().height + kBandRows - 1) / kBandRows, [&](int band) {
    HWY_DYNAMIC_DISPATCH(BlendBand)(std::span(runs_).first(shown.size()), band, opaque_, image_);
  });
}

}  // namespace splatcollide::scan
#endif
