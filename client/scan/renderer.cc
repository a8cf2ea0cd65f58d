// EWA splatting (Zwicker, Pfister, van Baar and Gross, 2001) as 3D Gaussian Splatting uses it
// (Kerbl, Kopanas, Leimkühler and Drettakis, 2023): project, sort by the depth of centres, blend
// from the front. The image is cut into bands of rows, which threads sort and blend on their own.
#include "scan/renderer.h"

#include <hwy/cache_control.h>
#include <hwy/contrib/sort/vqsort.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>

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

// gsplat's constants.
constexpr float kBlurPixels2 = 0.3F;
constexpr float kMinAlpha = 1.0F / 255;
constexpr float kLogMinAlpha = -5.5412635F;
constexpr float kMaxAlpha = 0.999F;
constexpr float kFrustumSlack = 0.15F;  // Of the image's size, on each side.

// Tells the groups of splats that cannot reach a view's pixels.
class Culler {
 public:
  Culler(const View& view, glm::vec2 depths) : view_(view), depths_(depths) {
    constexpr float kBlurReachPixels = 3;
    constexpr float kReachSigmas = 3.34F;  // Where an opaque splat's alpha falls to its minimum.
    for (int side = 0; side < 4; ++side) {
      const int axis = side / 2;
      const auto size = static_cast<float>(axis == 0 ? view.width : view.height);
      const float to_edge =
          side % 2 == 0 ? size - view.principal_point[axis] : view.principal_point[axis];
      const glm::vec3 outwards = view.axes[axis] * (side % 2 == 0 ? 1.0F : -1.0F);
      normals_[side] = outwards - view.axes[2] * (to_edge + kBlurReachPixels) / view.focal[axis];
      // The projection stretches a splat by the length of its Jacobian's row.
      const float slope = (std::abs(to_edge) + kFrustumSlack * size) / view.focal[axis];
      reaches_[side] = kReachSigmas * std::hypot(1.0F, slope);
    }
  }

  [[nodiscard]] bool Hides(const GroupBounds& group) const {
    const glm::vec3 offset = group.center - view_.eye;
    const auto least_along = [&](glm::vec3 direction) {
      return glm::dot(direction, offset) - glm::dot(glm::abs(direction), group.half_size);
    };
    bool hidden =
        least_along(view_.axes[2]) > depths_.y || least_along(-view_.axes[2]) > -depths_.x;
    for (int side = 0; side < 4 && !hidden; ++side) {
      hidden = least_along(normals_[side]) > reaches_[side] * group.largest_sigma;
    }
    return hidden;
  }

 private:
  const View& view_;
  glm::vec2 depths_;
  std::array<glm::vec3, 4> normals_{};
  std::array<float, 4> reaches_{};
};

// `depths` are the nearest and the farthest that are drawn.
void ProjectRun(const Splats& splats, std::span<const GroupBounds> groups, const View& view,
                glm::vec2 depths, size_t run_index, ProjectedRun& run) {
  const Culler culler(view, depths);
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

  run.footprints.clear();
  run.keys_by_band.resize((view.height + kBandRows - 1) / kBandRows);
  for (auto& keys : run.keys_by_band) keys.clear();
  const size_t end = std::min(splats.size(), (run_index + 1) * kRunSplats);
  for (size_t first = run_index * kRunSplats; first < end; first += hn::Lanes(d)) {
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

    // The rows of the projection's Jacobian, in the world's frame.
    const V inverse_z = all(1) / z;
    std::array<V, 2> center;
    std::array<V3, 2> jacobian;
    for (int i = 0; i < 2; ++i) {
      const V slope = dot(axes[i], offset) * inverse_z;
      center[i] = hn::MulAdd(slope, all(view.focal[i]), all(view.principal_point[i]));
      const V clamped = hn::Min(hn::Max(slope, all(min_slope[i])), all(max_slope[i]));
      for (int k = 0; k < 3; ++k) {
        jacobian[i][k] =
            hn::NegMulAdd(clamped, axes[2][k], axes[i][k]) * inverse_z * all(view.focal[i]);
      }
    }
    const auto& c = block.covariance;
    const auto spread = [&](const V3& v) HWY_ATTR {
      return V3{dot({load(c[0]), load(c[1]), load(c[2])}, v),
                dot({load(c[1]), load(c[3]), load(c[4])}, v),
                dot({load(c[2]), load(c[4]), load(c[5])}, v)};
    };
    const V3 spread_x = spread(jacobian[0]);
    const std::array<V, 2> variance = {dot(jacobian[0], spread_x) + all(kBlurPixels2),
                                       dot(jacobian[1], spread(jacobian[1])) + all(kBlurPixels2)};
    const V covariance = dot(jacobian[1], spread_x);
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

    const V scale = all(-0.5F) / determinant;
    const std::array<V, 11> columns = {center[0],
                                       center[1],
                                       variance[1] * scale,
                                       all(-2) * covariance * scale,
                                       variance[0] * scale,
                                       log_opacity,
                                       low[0],
                                       high[0],
                                       low[1],
                                       high[1],
                                       z};
    HWY_ALIGN float out[11][Splats::kBlockSize];
    for (size_t i = 0; i < columns.size(); ++i) hn::Store(columns[i], d, out[i]);
    for (; lanes != 0; lanes &= lanes - 1) {
      const int i = std::countr_zero(lanes);
      const auto pixel = [&](int column) { return static_cast<uint16_t>(out[column][i]); };
      // Positive floats sort as their bits do.
      const uint64_t key = uint64_t{std::bit_cast<uint32_t>(out[10][i])} << 32 |
                           (run_index * kRunSplats + run.footprints.size());
      run.footprints.push_back({out[0][i], out[1][i], out[2][i], out[3][i], out[4][i], out[5][i],
                                pixel(6), pixel(7), pixel(8), pixel(9)});
      for (int band = pixel(8) / kBandRows; band <= pixel(9) / kBandRows; ++band) {
        run.keys_by_band[band].push_back(key);
      }
    }
  }
}

// A band is stored as tiles of 4 x 4 pixels. Most splats are a few pixels across, so a square
// wastes fewer lanes than a piece of a row.
constexpr int kTileSide = 4;
constexpr int kTilePixels = kTileSide * kTileSide;
HWY_ALIGN constexpr float kTileX[kTilePixels] = {0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3};
HWY_ALIGN constexpr float kTileY[kTilePixels] = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};

struct alignas(64) Tile {
  float transmittance[kTilePixels];
  float depth[kTilePixels];
};

// Blends a splat into a tile whose first pixel centre is at an offset from it. Returns whether the
// tile still lets light through.
HWY_INLINE bool Blend(const Footprint& splat, float depth, glm::vec2 offset, float opaque,
                      Tile& tile) {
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
    hn::Store(
        hn::IfThenElse(before > hn::Set(d, 0.5F), hn::Set(d, depth), hn::Load(d, tile.depth + i)),
        d, tile.depth + i);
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
void RenderBand(std::span<const ProjectedRun> runs, const View& view, int band, float opaque,
                DepthImage& image) {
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
  const int rows = std::min(kBandRows, view.height - top);
  const size_t columns = (view.width + kTileSide - 1) / kTileSide;
  Tile clear{};
  std::ranges::fill(clear.transmittance, 1.0F);
  std::vector<Tile> tiles(columns * ((rows + kTileSide - 1) / kTileSide), clear);
  std::vector<uint8_t> open(tiles.size(), 1);
  size_t open_count = tiles.size();

  constexpr size_t kPrefetchAhead = 12;
  for (size_t rank = 0; rank < keys.size() && open_count > 0; ++rank) {
    hwy::Prefetch(footprint(std::min(rank + kPrefetchAhead, keys.size() - 1)));
    const Footprint splat = *footprint(rank);
    const auto depth = std::bit_cast<float>(static_cast<uint32_t>(keys[rank] >> 32));
    const int last_row = std::min(splat.bottom - top, rows - 1) / kTileSide;
    for (int row = std::max(splat.top - top, 0) / kTileSide; row <= last_row; ++row) {
      const glm::ivec2 reached = ColumnsReached(splat, top + row * kTileSide) / kTileSide;
      for (int column = reached.x; column <= reached.y; ++column) {
        const size_t tile = row * columns + column;
        if (open[tile] == 0) continue;
        const glm::vec2 corner(column * kTileSide, top + row * kTileSide);
        open[tile] =
            Blend(splat, depth, corner + 0.5F - glm::vec2(splat.x, splat.y), opaque, tiles[tile]);
        open_count -= 1 - open[tile];
      }
    }
  }

  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < view.width; ++x) {
      const Tile& tile = tiles[y / kTileSide * columns + x / kTileSide];
      const int i = y % kTileSide * kTileSide + x % kTileSide;
      const size_t pixel = static_cast<size_t>(top + y) * view.width + x;
      image.median_depth[pixel] = tile.transmittance[i] <= 0.5F ? tile.depth[i] : 0;
      image.alpha[pixel] = static_cast<uint8_t>(255.5F - 255 * tile.transmittance[i]);
    }
  }
}

}  // namespace splatcollide::scan::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide::scan {

HWY_EXPORT(ProjectRun);
HWY_EXPORT(RenderBand);

Renderer::Renderer(const Splats& splats, float near, Alpha alpha)
    // Under half a step of transmittance, alpha has rounded to 255.
    : splats_(splats), near_(near), opaque_(alpha == Alpha::kExact ? 0.5F / 255 : 0.5F) {
  for (size_t first = 0; first < splats.size(); first += Splats::kGroupSize) {
    glm::vec3 low(INFINITY);
    glm::vec3 high(-INFINITY);
    float largest_trace = 0;
    for (size_t i = first; i < std::min(first + Splats::kGroupSize, splats.size()); ++i) {
      low = glm::min(low, splats.Center(i));
      high = glm::max(high, splats.Center(i));
      const glm::mat3 covariance = splats.Covariance(i);
      largest_trace =
          std::max(largest_trace, covariance[0][0] + covariance[1][1] + covariance[2][2]);
    }
    groups_.push_back({(low + high) / 2.0F, (high - low) / 2.0F, std::sqrt(largest_trace)});
  }
}

DepthImage Renderer::Render(const View& view, float far) {
  constexpr size_t kRunSplats = HWY_STATIC_DISPATCH(kRunSplats);
  constexpr int kBandRows = HWY_STATIC_DISPATCH(kBandRows);
  runs_.resize((splats_.size() + kRunSplats - 1) / kRunSplats);
  tbb::parallel_for(size_t{0}, runs_.size(), [&](size_t run) {
    HWY_DYNAMIC_DISPATCH(ProjectRun)(splats_, groups_, view, {near_, far}, run, runs_[run]);
  });
  const size_t pixels = static_cast<size_t>(view.width) * view.height;
  DepthImage image{std::vector<float>(pixels), std::vector<uint8_t>(pixels)};
  tbb::parallel_for(0, (view.height + kBandRows - 1) / kBandRows, [&](int band) {
    HWY_DYNAMIC_DISPATCH(RenderBand)(runs_, view, band, opaque_, image);
  });
  return image;
}

}  // namespace splatcollide::scan
#endif
