#include "scene/fusion/attention.h"

#include "scene/scene_state.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/fusion/attention.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

constexpr int kSamplesAcross = Attention::kSide / 2;  // Of a tile.

// The samples of a tile that have changed.
struct Changes {
  DepthRange depths;
  int count = 0;
};

DepthRange Join(const DepthRange& a, const DepthRange& b) {
  return {std::min(a.nearest, b.nearest), std::max(a.farthest, b.farthest)};
}

}  // namespace

// Looks up the nearest of each 2x2 of the sensor's pixels in the frame before. It has changed if it
// lies outside the depths around its place there, by more than `tolerance` at the median depth. A
// tile with under `fewest` such samples wakes no brick, but its pixels are compared with memory.
void MarkChanges(const SensorImage& sensor, const DepthImage& before, float tolerance, int fewest,
                 Grid<Attention::Tile>& tiles) {
  const FrameCamera& camera = sensor.image.camera();
  const FrameCamera then = before.camera();
  const Mat3 to_before = glm::transpose(then.axes) * camera.axes;
  const Points eye = Splat(then.ToCamera(camera.origin));
  // In the frame's pixels: the sample may be any of its 2x2, and its place is rounded.
  const int reach = std::min(sensor.stride + sensor.stride / 2 + 1, Grid<float>::kBorder);
  const Floats sky = Splat(2 * sensor.max_depth);
  const Grid<float>& closeness = sensor.closeness[1];
  Grid<Changes> changes;
  changes.Resize(tiles.width(), tiles.height());
  for (int v = 0; v < closeness.height(); ++v) {
    for (int u = 0; u < closeness.width(); u += kLanes) {
      const Mask shows = Read(&sensor.farthest[1].At(u, v)) > Splat(kHole);
      const Floats z = hn::Min(Splat(1) / Read(&closeness.At(u, v)), sky);
      const Points ray =
          RaysThrough(sensor.image, hn::ShiftLeft<1>(CountFrom(IntTag(), u)), SplatInt(2 * v));
      const Projection place = Project(then, Plus(FromFrame(to_before, Times(ray, z)), eye));
      const Floats slack = hn::Max(z * Splat(1 / sensor.median_depth), Splat(1)) * Splat(tolerance);
      Floats least = Splat(kInfinity);
      Floats most = Splat(0);
      Mask differs = shows;
      // Most samples need only the first of these.
      for (const Pixel step :
           {Pixel{0, 0}, Pixel{-1, -1}, Pixel{1, 1}, Pixel{1, -1}, Pixel{-1, 1}}) {
        if (!Any(hn::And(differs, place.seen))) break;
        const Floats stored = Gather(before.depth(), place.u + SplatInt(step.u * reach),
                                     place.v + SplatInt(step.v * reach));
        const Floats depth =
            OnlyWhere(hn::And(place.seen, stored > Splat(kHole)), hn::Min(stored, sky));
        least = hn::Min(depth, least);
        most = hn::Max(depth, most);
        differs =
            hn::AndNot(hn::And(place.depth > least - slack, place.depth < most + slack), shows);
      }
      if (!Any(differs)) continue;
      // Where nothing was known, all the space in front is new too.
      std::array<float, kLanes> nearest, farthest;
      Write(hn::Min(z, hn::IfThenElseZero(most > Splat(0), least)), nearest.data());
      Write(z, farthest.data());
      const uint64_t was_in_view = ToBits(FloatTag(), place.seen);
      ForEachBit(ToBits(FloatTag(), differs), [&](int i) {
        if (u + i >= closeness.width()) return;
        auto& [depths, count] = changes.At((u + i) / kSamplesAcross, v / kSamplesAcross);
        depths = Join(depths, {nearest[i], farthest[i]});
        count += ((was_in_view >> i) & 1U) != 0 ? 1 : fewest;
      });
    }
  }
  for (int v = 0; v < tiles.height(); ++v) {
    for (int u = 0; u < tiles.width(); ++u) {
      const auto& [depths, count] = changes.At(u, v);
      Attention::Tile& tile = tiles.At(u, v);
      if (count > 0) tile.was_explained = false;
      if (count >= fewest) tile.change = Join(tile.change, depths);
    }
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(MarkChanges);

namespace {

// 2^32 over the golden ratio. Its multiples spread evenly, and so do every second or third of them,
// which is what one source of several gets.
constexpr uint32_t kGoldenStep = 0x9E3779B9;
constexpr size_t kTileLevel = std::countr_zero(unsigned{Attention::kSide});

// Neighbours get phases far apart. The steps are those of Roberts's R3 sequence.
uint32_t PhaseOf(int32_t x, int32_t y, int32_t z) {
  return static_cast<uint32_t>(x) * 0xD1B54A33U + static_cast<uint32_t>(y) * 0xABC98389U +
         static_cast<uint32_t>(z) * 0x8CB92BA7U;
}

// In any of the frame's tiles from the one that holds `first` to the one that holds `last`.
bool HasPixelsOfItsOwn(const FrameSurface& frame, Pixel first, Pixel last) {
  const int across = DivideUp(frame.image->camera().width, kTileSide);
  uint64_t pixels = 0;
  for (int v = first.v / kTileSide; v <= last.v / kTileSide; ++v) {
    for (int u = first.u / kTileSide; u <= last.u / kTileSide; ++u) {
      pixels |=
          frame.solid.pixels.words()[v * across + u] | frame.doubted.pixels.words()[v * across + u];
    }
  }
  return pixels != 0;
}

float TurnShare(const SensorImage& sensor, const FrameCamera& then) {
  FrameCamera now = sensor.frame->camera();
  const float travel = glm::distance(now.origin, then.origin);
  const float turn =
      std::max(glm::distance(now.axes[0], then.axes[0]), glm::distance(now.axes[2], then.axes[2]));
  now.origin = then.origin;
  now.axes = then.axes;
  const bool barely_moved = now == then && travel < fusion::kNewViewAngle * sensor.median_depth &&
                            turn < fusion::kSmallTurn;
  if (!barely_moved || sensor.closeness.size() <= kTileLevel) return 1;
  return std::max(travel / (fusion::kTravelPerTurn * sensor.median_depth), fusion::kLeastTurnShare);
}

}  // namespace

void Attention::Plan(const SensorImage& sensor, const Resolution& resolution,
                     const LatestFrame* before, uint64_t frame_number) {
  turn_share_ = before != nullptr ? TurnShare(sensor, before->last_fused->camera()) : 1;
  if (turn_share_ >= 1) return;
  clock_ = static_cast<uint32_t>(frame_number) * kGoldenStep;
  const FrameCamera& camera = sensor.image.camera();
  tiles_.Resize(DivideUp(camera.width, kSide), DivideUp(camera.height, kSide));
  CarryOver(sensor, *before);
  const Noise noise = resolution.NoiseAt(kInfinity);
  // The least that memory itself takes for a change.
  const float tolerance = (fusion::kLeastChange + noise.spread) * resolution.median_spacing;
  // Splats flicker at their silhouettes, and single samples would wake most bricks in view. So on
  // noisy depth a change takes as many as a wire across a tile makes.
  const int fewest = noise.IsExact() ? 1 : kSide / 2;
  HWY_DYNAMIC_DISPATCH(MarkChanges)(sensor, *before->last_fused, tolerance, fewest, tiles_);
}

// Starts each tile from the tiles around its place in the frame before.
void Attention::CarryOver(const SensorImage& sensor, const LatestFrame& before) {
  // A newcomer needs every frame until memory has taken it in, or has refused it for as long again.
  constexpr int kPatientFrames = 2 * fusion::kStreakToChange;
  const DepthImage& image = sensor.image;
  const FrameSurface& frame = *before.surface;
  const FrameCamera& then = frame.image->camera();
  const int reach = kSide * sensor.stride / 2;
  for (int v = 0; v < tiles_.height(); ++v) {
    for (int u = 0; u < tiles_.width(); ++u) {
      Tile& tile = tiles_.At(u, v) = {};
      const float closest = sensor.closeness[kTileLevel].At(u, v);
      if (closest * sensor.max_depth < 1) continue;
      const Vec3 ray = image.RayInCamera(kSide * u + kSide / 2, kSide * v + kSide / 2);
      const Vec3 point = image.camera().origin + image.camera().axes * (ray / closest);
      if (const int frames = before.newcomers ? before.newcomers->FramesNear(point) : 0;
          frames > 0 && frames < kPatientFrames) {
        tile.change = {1 / closest, (1 + Newcomers::kMostApproach) / closest};
      }
      const ImagePoint was = then.Project(point);
      if (!then.Sees(was)) continue;
      const Pixel middle = Pixel::Holding(was);
      const Pixel first{std::max(middle.u - reach, 0), std::max(middle.v - reach, 0)};
      const Pixel last{std::min(middle.u + reach, then.width - 1),
                       std::min(middle.v + reach, then.height - 1)};
      tile.was_explained = !HasPixelsOfItsOwn(frame, first, last);
    }
  }
}

bool Attention::IsTurnOf(uint32_t phase) const {
  return turn_share_ >= 1 || static_cast<float>(clock_ + phase) < turn_share_ * 0x1p32F;
}

// Eight bricks share a turn, since a brick that changes makes its neighbours find their surfels
// anew.
bool Attention::HasTurn(const CubeKey& key) const {
  return IsTurnOf(PhaseOf(key.x >> 1, key.y >> 1, key.z >> 1));
}

bool Attention::ShowsChange(const PixelBox& pixels, const DepthRange& depths) const {
  for (int v = pixels.first.y / kSide; v <= pixels.last.y / kSide; ++v) {
    for (int u = pixels.first.x / kSide; u <= pixels.last.x / kSide; ++u) {
      const DepthRange& change = tiles_.At(u, v).change;
      if (change.nearest <= depths.farthest && change.farthest >= depths.nearest) return true;
    }
  }
  return false;
}

bool Attention::IsStillExplained(Pixel tile) const {
  if (IsTurnOf(PhaseOf(tile.u, tile.v, 0))) return false;
  const auto& [change, was_explained] = tiles_.At(tile.u, tile.v);
  return was_explained && change.farthest == 0;
}

}  // namespace splatcollide
#endif
