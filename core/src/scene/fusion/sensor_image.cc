// All of this works on inverse depth, which is linear across a plane, and 0 where there is none.
#include "scene/fusion/sensor_image.h"

#include <algorithm>

#include "scene/fusion/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/fusion/sensor_image.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// Sets each row of `out` to value(u, v).
template <class Value>
HWY_INLINE void FillGrid(int width, int height, bool wrap, Grid<float>& out, const Value& value) {
  out.Resize(width, height);
  for (int v = 0; v < height; ++v) {
    float* row = out.Row(v);
    for (int u = 0; u < width; u += kLanes) Write(value(u, v), row + u);
    out.FinishRow(v, wrap);
  }
}

// Each 2x2 pixels become their first, which keeps planes exact. One that stands out in front takes
// its place, so that wires and silhouettes survive.
void Halve(const Grid<float>& in, float jump, bool wrap, Grid<float>& out) {
  FillGrid(DivideUp(in.width(), 2), DivideUp(in.height(), 2), wrap, out,
           [&](int u, int v) HWY_ATTR {
             Floats first, right, below, diagonal, next, unused, next_below, next_diagonal;
             hn::LoadInterleaved2(FloatTag(), &in.At(2 * u, 2 * v), first, right);
             hn::LoadInterleaved2(FloatTag(), &in.At(2 * u, 2 * v + 1), below, diagonal);
             const auto known = [](Floats z) HWY_ATTR {
               return hn::IfThenElse(z > Splat(kHole), z, Splat(kInfinity));
             };
             const Floats own = known(first);
             const Floats nearest = hn::Min(known(right), hn::Min(known(below), known(diagonal)));
             const Mask nearer = nearest < own * Splat(1 - 0.5F * jump);
             if (!Any(nearer)) return first;
             hn::LoadInterleaved2(FloatTag(), &in.At(2 * u + 2, 2 * v), next, unused);
             hn::LoadInterleaved2(FloatTag(), &in.At(2 * u, 2 * v + 2), next_below, unused);
             hn::LoadInterleaved2(FloatTag(), &in.At(2 * u + 2, 2 * v + 2), next_diagonal, unused);
             const auto if_proud = [&](Floats z, Floats beyond) HWY_ATTR {
               const Floats level = z / own + z / known(beyond);
               return hn::IfThenElse(hn::And(z > Splat(kHole), level < Splat(2 - jump)), z, own);
             };
             const Floats proud =
                 hn::Min(if_proud(right, next),
                         hn::Min(if_proud(below, next_below), if_proud(diagonal, next_diagonal)));
             return hn::IfThenElse(proud < own, proud, first);
           });
}

float Median(std::vector<float>& values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Roughness is the median fourth difference, which is about 0 on any smooth curve.
void MeasureDepthAndRoughness(const Grid<float>& inverse, SensorImage& sensor) {
  constexpr int kSamplesAcross = 32;
  constexpr int kStep = 2;
  constexpr size_t kFewestBends = 32;
  const int stride = DivideUp(inverse.width(), kSamplesAcross);
  const float pitch = sensor.image.camera().Pitch();
  std::vector<float> depths;
  std::vector<float> bends;
  for (int v = std::min(stride, inverse.height()) / 2; v < inverse.height(); v += stride) {
    for (int u = stride / 2; u < inverse.width(); u += stride) {
      const float* q = &inverse.At(u, v);
      if (*q * sensor.max_depth < 1) continue;
      depths.push_back(1 / *q);
      const ptrdiff_t step = kStep * ((u / stride + v / stride) % 2 == 0 ? 1 : inverse.stride());
      if (std::min({q[-2 * step], q[-step], q[step], q[2 * step]}) == 0) continue;
      const float bend = q[-2 * step] + q[2 * step] - 4 * (q[-step] + q[step]) + 6 * *q;
      const float slope = (q[2 * step] - q[-2 * step]) / (4 * kStep * pitch);
      bends.push_back(std::abs(bend) / (6 * std::hypot(*q, slope)));
    }
  }
  sensor.median_depth = Median(depths);
  // A frame of nothing but small things must not pass for very noisy.
  constexpr float kMostRoughness = 0.01F;
  sensor.roughness = bends.size() < kFewestBends ? 0 : std::min(Median(bends), kMostRoughness);
}

// One pass of an a-trous filter (Holschneider and others), which stops at bends above `noise`.
void Smooth(const Grid<float>& in, ptrdiff_t step, float step_angle, float noise, bool wrap,
            Grid<float>& out) {
  FillGrid(in.width(), in.height(), wrap, out, [&](int u, int v) HWY_ATTR {
    const float* pixel = &in.At(u, v);
    const Floats q = Read(pixel);
    const Floats before = Read(pixel - step) - q;
    const Floats after = Read(pixel + step) - q;
    // A slanted surface stretches its noise along the ray.
    const Floats slope = hn::Min(hn::Abs(before), hn::Abs(after)) * Splat(1 / step_angle);
    const Floats allowed = Splat(noise) * (q + hn::Min(slope, q * Splat(4)));
    const Floats bend = before + after;
    return hn::MulAdd(hn::IfThenElseZero(hn::Abs(bend) < allowed, bend), Splat(0.3F), q);
  });
}

void BuildPyramids(SensorImage& sensor) {
  const bool wrap = sensor.image.camera().panorama;
  const auto halve = [wrap](const Grid<float>& in, Grid<float>& out) HWY_ATTR {
    const auto greatest = [&](int u, int v) HWY_ATTR {
      Floats a, b, c, d;
      hn::LoadInterleaved2(FloatTag(), &in.At(2 * u, 2 * v), a, b);
      hn::LoadInterleaved2(FloatTag(), &in.At(2 * u, 2 * v + 1), c, d);
      return hn::Max(hn::Max(a, b), hn::Max(c, d));
    };
    FillGrid(DivideUp(in.width(), 2), DivideUp(in.height(), 2), wrap, out, greatest);
  };
  for (size_t level = 0; level < sensor.closeness.size(); ++level) {
    const Grid<float>& in = sensor.closeness[level];
    if (level > 0) {
      halve(sensor.closeness[level - 1], sensor.closeness[level]);
      halve(level == 1 ? sensor.image.depth() : sensor.farthest[level - 1], sensor.farthest[level]);
    }
    const auto around = [&](int u, int v) HWY_ATTR {
      const auto row = [&](int at) HWY_ATTR {
        const float* q = &in.At(u, at);
        return hn::Max(Read(q), hn::Max(Read(q - 1), Read(q + 1)));
      };
      return hn::Max(row(v), hn::Max(row(v - 1), row(v + 1)));
    };
    FillGrid(in.width(), in.height(), wrap, sensor.closeness_around[level], around);
  }
}

}  // namespace

void SmoothSensor(const DepthImage& frame, SensorImage& sensor) {
  const FrameCamera& camera = sensor.image.camera();
  const bool wrap = camera.panorama;
  const Grid<float>* thinned = &frame.depth();
  for (int stride = 1, i = 0; stride < sensor.stride; stride *= 2, i = 1 - i) {
    Grid<float>& out = 2 * stride == sensor.stride ? sensor.image.depth() : sensor.scratch[i];
    Halve(*thinned, frame.jump(), wrap, out);
    thinned = &out;
  }
  Grid<float>& inverse = sensor.closeness[0];
  FillGrid(camera.width, camera.height, wrap, inverse, [&](int u, int v) HWY_ATTR {
    const Floats z = Read(&thinned->At(u, v));
    return hn::IfThenElseZero(z > Splat(kHole), Splat(1) / z);
  });
  MeasureDepthAndRoughness(inverse, sensor);

  Grid<float>& between = sensor.closeness_around[0];
  const float rounding = sensor.median_depth > 0
                             ? frame.resolution().StepAt(sensor.median_depth) / sensor.median_depth
                             : 0;
  // Rounding alone bends by this share of its step.
  constexpr float kRoughnessOfRounding = 0.35F;
  sensor.roughness = std::max(0.0F, sensor.roughness - kRoughnessOfRounding * rounding);
  const float terrace = std::min(1.5F * rounding, camera.Pitch());
  for (const int step : {1, 2, 4}) {
    // Noise is averaged by the views; only the terraces of rounding need the wider passes.
    const float bump = fusion::kBendPerRoughness * sensor.roughness;
    if (step > 1 && terrace < std::max(bump, 0.02F * camera.Pitch())) break;
    const float angle = static_cast<float>(step) * camera.Pitch();
    Smooth(inverse, step, angle, std::max(bump, terrace), wrap, between);
    Smooth(between, step * between.stride(), angle, std::max(bump, terrace), wrap, inverse);
  }
  FillGrid(camera.width, camera.height, wrap, sensor.image.depth(), [&](int u, int v) HWY_ATTR {
    const Floats q = Read(&inverse.At(u, v));
    return hn::IfThenElse(q > Splat(0), Splat(1) / q, Read(&thinned->At(u, v)));
  });
  BuildPyramids(sensor);
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(SmoothSensor);

void SmoothFrame(const DepthImage& frame, float max_depth, SensorImage& sensor) {
  FrameCamera camera = frame.camera();
  // Few pixels at a long focal length are all needed.
  constexpr int kLeastSide = 64;
  for (sensor.stride = 1; 1 / camera.Pitch() > fusion::kMostSensorFocal &&
                          std::min(camera.width, camera.height) >= 2 * kLeastSide;
       sensor.stride *= 2) {
    camera = camera.Thinned(2);
  }
  sensor.image.Reset(camera, frame.resolution());
  sensor.frame = &frame;
  sensor.max_depth = max_depth;
  const size_t levels =
      std::bit_width(static_cast<unsigned>(std::max(camera.width, camera.height)));
  for (auto* pyramid : {&sensor.closeness, &sensor.closeness_around, &sensor.farthest}) {
    pyramid->resize(std::max<size_t>(levels, 2));
  }
  HWY_DYNAMIC_DISPATCH(SmoothSensor)(frame, sensor);
}

PixelBox SensorImage::PixelsOver(Vec3 center, Vec3 extents) const {
  const FrameCamera& camera = image.camera();
  const glm::vec2 last(camera.width - 1, camera.height - 1);
  const glm::vec2 focal(camera.fx, camera.fy);
  glm::vec2 low(0);
  glm::vec2 high = last;
  if (!camera.panorama && center.z > 1.01F * extents.z) {
    const glm::vec2 least = glm::vec2(center) - glm::vec2(extents);
    const glm::vec2 most = glm::vec2(center) + glm::vec2(extents);
    const float near = center.z - extents.z;
    const float far = center.z + extents.z;
    low = glm::min(least / near, least / far) * focal + glm::vec2(camera.cx, camera.cy);
    high = glm::max(most / near, most / far) * focal + glm::vec2(camera.cx, camera.cy);
  } else if (const float level = std::hypot(center.x, center.z), radius = glm::length(extents);
             camera.panorama && level > 1.5F * radius) {
    const ImagePoint middle = camera.ProjectInPanorama(center);
    const glm::vec2 reach = focal * std::asin(radius / level);
    low = glm::vec2(middle.u, middle.v) - reach;
    high = glm::vec2(middle.u, middle.v) + reach;
    if (low.x < 0 || high.x > last.x) std::tie(low.x, high.x) = std::pair(0.0F, last.x);
  }
  return {glm::clamp(low, glm::vec2(0), last), glm::clamp(high + 1.0F, glm::vec2(0), last)};
}

DepthRange SensorImage::RangeOver(const PixelBox& pixels) const {
  const auto [first, end] = pixels;
  // The level at which that spans 3 to 5 cells.
  const auto span = static_cast<unsigned>(std::max(end.x - first.x, end.y - first.y));
  const int level = std::max(1, static_cast<int>(std::bit_width(span)) - 2);
  float closest = 0;
  DepthRange range;
  for (int v = first.y >> level; v <= end.y >> level; ++v) {
    for (int u = first.x >> level; u <= end.x >> level; ++u) {
      closest = std::max(closest, closeness[level].At(u, v));
      range.farthest = std::max(range.farthest, farthest[level].At(u, v));
    }
  }
  if (closest > 0) range.nearest = 1 / closest;
  return range;
}

}  // namespace splatcollide
#endif
