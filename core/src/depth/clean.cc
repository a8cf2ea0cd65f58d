#include "depth/clean.h"

#include <span>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "depth/clean.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// A vector of pixels and their neighbours.
struct Window {
  HWY_INLINE Floats At(ptrdiff_t offset) const { return Read(center + offset); }
  // The pixel at `offset`, `steps` pixels away, is on the same surface. Never so for empty ones.
  HWY_INLINE Mask Joins(ptrdiff_t offset, float steps = 1) const {
    return hn::AbsDiff(At(offset), depth) < depth * Splat(jump * steps);
  }

  const float* center;
  ptrdiff_t stride;
  float jump;
  Floats depth;
};

// Replaces the image by filter(window) at every pixel.
template <class Filter>
void Apply(const Filter& filter, DepthImage& image, Grid<float>& scratch) {
  const Grid<float>& source = image.depth();
  const int width = source.width();
  const ptrdiff_t stride = source.stride();
  const float jump = image.jump();
  for (int v = 0; v < source.height(); ++v) {
    const float* in = source.Row(v);
    float* out = scratch.Row(v);
    for (int u = 0; u < width; u += kLanes) {
      Write(filter(Window{in + u, stride, jump, Read(in + u)}), out + u);
    }
    scratch.FinishRow(v, image.camera().panorama);
  }
  std::swap(image.depth(), scratch);
}

// The first pixels of the vectors that hold an edge, a hole or a spike, as offsets from the image's
// first. A pixel that is level with those after it is plainly surface, or else too empty to bridge.
std::vector<int32_t> FindTrouble(const DepthImage& image) {
  const Grid<float>& depth = image.depth();
  const auto stride = static_cast<int32_t>(depth.stride());
  const float* pixels = depth.Row(0);
  const int width = depth.width();
  const Floats above = Splat(1 + 0.99F * image.jump());
  const Floats below = Splat(1 - 0.99F * image.jump());
  std::vector<int32_t> in_row(DivideUp(width, kLanes));
  std::vector<int32_t> trouble;
  for (int v = 0; v < depth.height(); ++v) {
    int32_t* end = in_row.data();
    for (int32_t offset = v * stride; offset < v * stride + width; offset += kLanes) {
      const auto at = [&](int32_t step) HWY_ATTR { return Read(pixels + offset + step); };
      Floats most = at(1);
      Floats least = most;
      HWY_UNROLL(4)
      for (const int32_t step : {2, 3, stride, 2 * stride}) {
        most = hn::Max(most, at(step));
        least = hn::Min(least, at(step));
      }
      *end = offset;
      end += Any(hn::Or(most > at(0) * above, least < at(0) * below)) ? 1 : 0;
    }
    trouble.insert(trouble.end(), in_row.data(), end);
  }
  return trouble;
}

// As Apply, for the vectors at `offsets` alone.
template <class Filter>
void ApplyAt(std::span<const int32_t> offsets, const Filter& filter, DepthImage& image,
             Grid<float>& scratch) {
  Grid<float>& depth = image.depth();
  float* pixels = depth.Row(0);
  float* filtered = scratch.Row(0);
  const ptrdiff_t stride = depth.stride();
  const float jump = image.jump();
  for (const int32_t offset : offsets) {
    Write(filter(Window{pixels + offset, stride, jump, Read(pixels + offset)}), filtered + offset);
  }
  for (const int32_t offset : offsets) Write(Read(filtered + offset), pixels + offset);
  for (int v = 0; v < depth.height(); ++v) depth.FinishRow(v, image.camera().panorama);
}

struct Median {
  static HWY_INLINE Floats Middle(Floats a, Floats b, Floats c) {
    return hn::Max(hn::Min(a, b), hn::Min(hn::Max(a, b), c));
  }

  // The median of nine is the middle of: the rows' greatest least, middle middle and least
  // greatest.
  HWY_INLINE Floats operator()(const Window& window) const {
    const Floats z = window.depth;
    Floats greatest_least = Splat(0);
    Floats least_greatest = Splat(kInfinity);
    const auto row_middle = [&](ptrdiff_t row) HWY_ATTR {
      const auto value = [&](ptrdiff_t column) HWY_ATTR {
        const Floats neighbour = window.At(row * window.stride + column);
        return hn::IfThenElse(HaveDepth(neighbour), neighbour, z);
      };
      const Floats a = value(-1);
      const Floats b = value(0);
      const Floats c = value(1);
      greatest_least = hn::Max(greatest_least, hn::Min(a, hn::Min(b, c)));
      least_greatest = hn::Min(least_greatest, hn::Max(a, hn::Max(b, c)));
      return Middle(a, b, c);
    };
    const Floats middle = Middle(row_middle(-1), row_middle(0), row_middle(1));
    return hn::IfThenElse(HaveDepth(z), Middle(greatest_least, middle, least_greatest), z);
  }
};

// Averages pairs of opposite neighbours that agree with the pixel to within rounding. That leaves
// planes, edges and creases in place, and turns terraces back into slopes.
struct Dequantize {
  static constexpr int kRadius = 12;

  HWY_INLINE Floats operator()(const Window& window) const {
    const Floats z = window.depth;
    const Floats step =
        hn::MulAdd(z, hn::MulAdd(z, Splat(resolution.inverse), Splat(resolution.relative)),
                   Splat(resolution.absolute));
    const ptrdiff_t along = vertical ? window.stride : 1;
    Floats sum = Splat(0);
    Floats count = Splat(1);
    for (ptrdiff_t k = 1; k <= kRadius; ++k) {
      const Floats before = window.At(-k * along);
      const Floats after = window.At(k * along);
      const Floats bend = Splat(2) * (Splat(2) * before * after / (before + after) - z);
      const Mask agrees = hn::Abs(bend) < Splat(1.5F) * step;
      sum = sum + hn::IfThenElseZero(agrees, bend);
      count = count + hn::IfThenElseZero(agrees, Splat(2));
    }
    return hn::IfThenElse(HaveDepth(z), hn::Max(z + sum / count, z * Splat(0.5F)), z);
  }

  DepthResolution resolution;
  bool vertical;
};

struct RemoveArtefacts {
  // A plane at a grazing angle: inverse depth runs straight for three pixels each way, or very
  // straight one way, as it does up to a crease.
  static HWY_INLINE Mask OnPlane(const Window& window, ptrdiff_t step) {
    const auto change = [&](ptrdiff_t offset)
                            HWY_ATTR { return window.depth / window.At(offset) - Splat(1); };
    const Floats expected = (change(step) - change(-step)) * Splat(1.5F);
    const Floats slack = hn::Abs(expected) * Splat(0.25F);
    // As a share of the first step. One side is weaker evidence, so it has a fifth of the slack.
    constexpr float kOneSidedSlack = 0.05F;
    const auto ends_plane = [&](ptrdiff_t way) HWY_ATTR {
      const Floats first = change(way);
      return hn::AbsDiff(change(2 * way), first + first) +
                 hn::AbsDiff(change(3 * way), first * Splat(3)) <
             hn::Abs(first) * Splat(kOneSidedSlack);
    };
    return hn::Or(AllOf(hn::AbsDiff(change(3 * step), expected) < slack,
                        hn::Abs(change(-3 * step) + expected) < slack,
                        hn::Abs(change(step) + change(-step)) < slack),
                  hn::Or(ends_plane(step), ends_plane(-step)));
  }

  // The pixel hangs between a nearer and a farther neighbour, touching neither.
  static HWY_INLINE Mask Hangs(const Window& window, ptrdiff_t step) {
    const Floats nearer = hn::Min(window.At(-step), window.At(step));
    const Floats farther = hn::Max(window.At(-step), window.At(step));
    return AllOf(nearer > Splat(kHole),
                 nearer<window.depth * Splat(1 - window.jump), farther> window.depth *
                     Splat(1 + window.jump));
  }

  static HWY_INLINE Mask Runs(const Window& window, ptrdiff_t step) {
    return AllOf(window.Joins(step), window.Joins(2 * step, 1.5F), window.Joins(3 * step, 2));
  }

  // Its surface reaches each of the three rings around the pixel, as even a wire's does.
  static HWY_INLINE Mask Spreads(const Window& window) {
    Mask spreads = HaveDepth(window.depth);
    for (ptrdiff_t ring = 1; ring <= 3; ++ring) {
      const float steps = 0.5F + 0.5F * static_cast<float>(ring);
      const ptrdiff_t rows = ring * window.stride;
      Mask reaches = hn::FirstN(FloatTag(), 0);
      for (ptrdiff_t i = -ring; i < ring; ++i) {
        const ptrdiff_t row = i * window.stride;
        reaches = hn::Or(
            hn::Or(reaches, window.Joins(i - rows, steps)),
            hn::Or(window.Joins(rows - i, steps),
                   hn::Or(window.Joins(row + ring, steps), window.Joins(-row - ring, steps))));
      }
      spreads = hn::And(spreads, reaches);
    }
    return spreads;
  }

  HWY_INLINE Floats operator()(const Window& window) const {
    const ptrdiff_t down = window.stride;
    const Mask has_depth = HaveDepth(window.depth);
    // Plainly surface: in a run of four along one axis, and joined along the other.
    const Mask runs_across = hn::Or(Runs(window, 1), Runs(window, -1));
    const Mask suspect = hn::AndNot(
        hn::And(runs_across, hn::Or(window.Joins(down), window.Joins(-down))), has_depth);
    if (!Any(suspect)) return window.depth;

    Mask flying = hn::FirstN(FloatTag(), 0);
    Mask supported = hn::Or(runs_across, hn::Or(Runs(window, down), Runs(window, -down)));
    if (Any(hn::AndNot(supported, suspect))) supported = hn::Or(supported, Spreads(window));
    for (const ptrdiff_t step : {ptrdiff_t{1}, down}) {
      const Mask hangs = hn::And(suspect, Hangs(window, step));
      if (!Any(hangs)) continue;
      const Mask grazing = hn::And(hangs, OnPlane(window, step));
      flying = hn::Or(flying, hn::AndNot(grazing, hangs));
      supported = hn::Or(supported, grazing);
    }
    return hn::IfThenZeroElse(hn::And(suspect, hn::Or(flying, hn::Not(supported))), window.depth);
  }
};

struct BridgePinholes {
  // Interpolates between the nearest depths within two pixels each way, if they are one surface.
  static HWY_INLINE Floats Across(const Window& window, ptrdiff_t step) {
    const Mask next_before = HaveDepth(window.At(-step));
    const Mask next_after = HaveDepth(window.At(step));
    const Floats before = hn::IfThenElse(next_before, window.At(-step), window.At(-2 * step));
    const Floats after = hn::IfThenElse(next_after, window.At(step), window.At(2 * step));
    const Floats to_before = hn::IfThenElse(next_before, Splat(1), Splat(2));
    const Floats to_after = hn::IfThenElse(next_after, Splat(1), Splat(2));
    const Floats span = to_before + to_after;
    const Mask joined =
        hn::AbsDiff(before, after) < hn::Min(before, after) * span * Splat(0.5F * window.jump);
    if (!Any(hn::AndNot(HaveDepth(window.depth), joined))) return Splat(kHole);
    return hn::IfThenElseZero(joined, before + (after - before) * to_before / span);
  }

  HWY_INLINE Floats operator()(const Window& window) const {
    const Mask empty = hn::Not(HaveDepth(window.depth));
    if (!Any(empty)) return window.depth;
    const Floats sideways = Across(window, 1);
    const Floats upright = Across(window, window.stride);
    // A transparent slit is a real gap, so only an enclosed transparent pixel is bridged.
    const Mask enclosed = hn::And(HaveDepth(sideways), HaveDepth(upright));
    const Floats bridge = hn::IfThenElse(HaveDepth(sideways), sideways, upright);
    const Mask bridged = hn::Or(enclosed, hn::And(HaveDepth(bridge), window.depth == Splat(kHole)));
    return hn::IfThenElse(hn::And(empty, bridged), bridge, window.depth);
  }
};

// Whether rounding makes terraces taller than a pixel is wide, at the depths the frame holds.
bool IsTerraced(const DepthImage& image) {
  constexpr int kStride = 16;
  int terraced = 0;
  int smooth = 0;
  for (int v = 0; v < image.camera().height; v += kStride) {
    for (int u = 0; u < image.camera().width; u += kStride) {
      const float z = image.At({u, v});
      if (!HasDepth(z)) continue;
      ++(image.resolution().StepAt(z) > 1.5F * z * image.camera().Pitch() ? terraced : smooth);
    }
  }
  return terraced > smooth;
}

}  // namespace

void Clean(bool median_filter, DepthImage& image, Grid<float>& scratch) {
  // In a smaller image, everything would look like a floater.
  constexpr int kMinSide = 8;
  const FrameCamera& camera = image.camera();
  scratch.Resize(camera.width, camera.height);
  if (median_filter) Apply(Median(), image, scratch);
  if (std::min(camera.width, camera.height) < kMinSide) return;
  const std::vector<int32_t> trouble = FindTrouble(image);
  ApplyAt(trouble, RemoveArtefacts(), image, scratch);
  ApplyAt(trouble, BridgePinholes(), image, scratch);
  if (!IsTerraced(image)) return;
  for (const bool vertical : {false, true}) {
    Apply(Dequantize{image.resolution(), vertical}, image, scratch);
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(Clean);

void CleanDepth(bool median_filter, DepthImage& image, Grid<float>& scratch) {
  HWY_DYNAMIC_DISPATCH(Clean)(median_filter, image, scratch);
}

}  // namespace splatcollide
#endif
