#include "collision/surface/frame_ray.h"

#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "collision/surface/frame_ray.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// Distances along a ray.
struct Stretch {
  float begin, end;
};

// The part of a stretch that is within the guide's planes. `start` is from the camera.
HWY_INLINE Stretch Clip(const RayGuide& guide, Vec3 start, Vec3 direction, Stretch stretch) {
  Floats begin = Splat(stretch.begin);
  Floats end = Splat(stretch.end);
  HWY_UNROLL(2)
  for (int i = 0; i < RayGuide::kPlanes; i += kLanes) {
    const Points normal{Read(&guide.normals[0][i]), Read(&guide.normals[1][i]),
                        Read(&guide.normals[2][i])};
    const Floats height = Dot(normal, start) + Read(&guide.offsets[i]);
    const Floats rate = Dot(normal, direction);
    // Along a plane this is +inf inside it, -inf outside, and NaN on it.
    const Floats away = height / hn::Abs(rate);
    begin = hn::Max(OnlyWhere(rate > Splat(0), hn::Neg(away)), begin);
    end = hn::Min(OnlyWhere(rate <= Splat(0), away), end);
  }
  return {Most(begin), Least(end)};
}

// Walks a stretch of a ray in steps of at most a pixel, looking for where it passes from in front
// of the depth to behind it.
class Walk {
 public:
  HWY_INLINE Walk(const FrameSurface& frame, bool meets_doubted, Vec3 origin, Vec3 direction,
                  float max_distance)
      : frame_(frame),
        image_(*frame.image),
        camera_(image_.camera()),
        meets_doubted_(meets_doubted),
        origin_(origin),
        direction_(direction),
        max_distance_(max_distance),
        start_(camera_.ToCamera(origin)),
        along_(direction * camera_.axes) {}

  HWY_INLINE Hit Cast() {
    // The walk starts early and ends late, since whole pixels may hide a crossing near either end.
    const float overrun = kTileSide * camera_.Pitch() * glm::length(start_);
    const Stretch stretch =
        Clip(frame_.ray_guide, origin_ - camera_.origin, direction_,
             {-overrun, max_distance_ * (1 + kTileSide * camera_.Pitch()) + overrun});
    if (!(stretch.begin < stretch.end)) return {};
    if (!camera_.panorama) {
      CastInPinhole(stretch);
      return hit_;
    }
    // Either side of its closest approach, the ray spans at most a right angle.
    const float closest = std::clamp(-glm::dot(start_, along_), stretch.begin, stretch.end);
    CastInPanorama({stretch.begin, closest});
    if (!hit_.hit) CastInPanorama({closest, stretch.end});
    return hit_;
  }

 private:
  // A run looks at eight places, the first of which ended the run before.
  static constexpr int kStepsPerRun = 7;
  static constexpr int kPanoramaRun = 16;

  // The ray at one step, and the frame under it.
  struct Probe {
    float t = 0;
    Pixel pixel;
    float surface = kHole;
    float clearance = kInfinity;  // In front of the surface, in depth.
  };

  // (u + 0.5, v + 0.5, 1 / depth), all of which change evenly from step to step.
  [[nodiscard]] HWY_INLINE Vec3 ToScreen(Vec3 in_camera) const {
    const float inverse = 1 / in_camera.z;
    const auto within = [](float place, int size) {
      constexpr float kInset = 0.01F;  // In pixels, so that rounding stays in the image.
      return std::min(std::max(kInset, place + 0.5F), static_cast<float>(size) - kInset);
    };
    return {within(camera_.fx * in_camera.x * inverse + camera_.cx, camera_.width),
            within(camera_.fy * in_camera.y * inverse + camera_.cy, camera_.height), inverse};
  }

  HWY_INLINE void CastInPinhole(const Stretch& stretch) {
    const Vec3 first = start_ + stretch.begin * along_;
    const Vec3 last = start_ + stretch.end * along_;
    if (!(std::min(first.z, last.z) > 0.5F * FrameCamera::kMinDepth)) return;
    const Vec3 from = ToScreen(first);
    const Vec3 to = ToScreen(last);
    SetSteps(stretch, last.z * from.z, std::max(std::abs(to.x - from.x), std::abs(to.y - from.y)));
    first_share_ = from * per_step_;
    last_share_ = to * per_step_;
    for (int first_run = 0; first_run * kStepsPerRun < last_step_; first_run += kLanes) {
      for (uint64_t open = RunsInRange(first_run); open != 0; open &= open - 1) {
        const int step = (first_run + std::countr_zero(open)) * kStepsPerRun;
        if (ResolveEntries(step, BehindInPinhole(step))) return;
      }
    }
  }

  HWY_NOINLINE void CastInPanorama(const Stretch& stretch) {
    const Vec3 first = start_ + stretch.begin * along_;
    const Vec3 last = start_ + stretch.end * along_;
    // Of the far end's range, so that a ray through the camera takes a bounded number of steps.
    constexpr float kLeastRangeShare = 1e-3F;
    // The arc of a right angle is longer than its chord, and pixels narrow towards the poles.
    constexpr float kStepsPerChord = 1.5F;
    const float floor = kLeastRangeShare * std::max(glm::length(first), glm::length(last));
    if (stretch.begin >= stretch.end || floor <= 0) return;
    const float chord = glm::distance(NormalizeOr(first, along_), NormalizeOr(last, along_));
    SetSteps(stretch, std::max(glm::length(last), floor) / std::max(glm::length(first), floor),
             kStepsPerChord * chord / camera_.Pitch());
    for (int step = 0; step < last_step_; step += kPanoramaRun - 1) {
      if (ResolveEntries(step, BehindInPanorama(step))) return;
    }
  }

  HWY_INLINE void SetSteps(const Stretch& stretch, float depth_ratio, float pixels) {
    stretch_ = stretch;
    depth_ratio_ = depth_ratio;
    last_step_ = static_cast<int>(pixels < 2 * DepthFrame::kMaxSide ? pixels : 0) + 1;
    per_step_ = 1 / static_cast<float>(last_step_);
  }

  template <class V>
  HWY_INLINE Triple<V> ScreenAt(V step) const {
    const V last = hn::Set(hn::DFromV<V>(), static_cast<float>(last_step_));
    const V taken = hn::Min(step, last);
    return TimesPlus(Splat<V>(last_share_), taken, Times(Splat<V>(first_share_), last - taken));
  }

  // A bit for each run whose depths meet those of the tiles around its middle.
  [[nodiscard]] HWY_INLINE uint64_t RunsInRange(int first_run) const {
    const RayGuide& guide = frame_.ray_guide;
    const Floats step = CountFrom(FloatTag(), first_run) * Splat(kStepsPerRun);
    const Points middle = ScreenAt(step + Splat(0.5F * kStepsPerRun));
    const auto cell = [](Floats place) HWY_ATTR {
      return hn::ShiftRight<3>(Truncate(place + Splat(0.5F * kTileSide)));
    };
    const Ints range = Gather(guide.ranges, cell(middle.x), cell(middle.y));
    const Floats most = hn::ConvertTo(FloatTag(), hn::ShiftRight<16>(range));
    const Floats least = hn::ConvertTo(FloatTag(), range & SplatInt(RayGuide::kFullScale));
    const Floats inverse = middle.z * Splat(guide.scale);
    constexpr float kHalfRoundedUp = 0.51F;
    const Floats half = Splat(kHalfRoundedUp * kStepsPerRun *
                              std::abs(last_share_.z - first_share_.z) * guide.scale);
    return ToBits(FloatTag(), AllOf(inverse - half <= most, inverse + half >= least, least < most,
                                    step < Splat(static_cast<float>(last_step_))));
  }

  // These give a bit for each step from `first_step` at which the ray is behind the depth.
  [[nodiscard]] HWY_INLINE uint64_t BehindInPinhole(int first_step) const {
    const OctetTag tag;
    uint64_t behind = 0;
    for (int i = 0; i <= kStepsPerRun; i += kOctetLanes) {
      const Triple<Octets> ray = ScreenAt(CountFrom(tag, first_step + i));
      const Octets z = Gather(image_.depth(), Truncate(ray.x), Truncate(ray.y));
      behind |= ToBits(tag, hn::And(z > hn::Set(tag, kHole), z * ray.z <= hn::Set(tag, 1)))
                << static_cast<unsigned>(i);
    }
    return behind;
  }

  [[nodiscard]] HWY_INLINE uint64_t BehindInPanorama(int first_step) const {
    uint64_t behind = 0;
    for (int i = 0; i < kPanoramaRun; i += kLanes) {
      const Floats k = hn::Min(CountFrom(FloatTag(), first_step + i) * Splat(per_step_), Splat(1));
      const Floats t = hn::MulAdd(k / hn::MulAdd(Splat(1) - k, Splat(depth_ratio_), k),
                                  Splat(stretch_.end - stretch_.begin), Splat(stretch_.begin));
      const Projection ray = Project(camera_, TimesPlus(Splat(along_), t, Splat(start_)));
      const Floats z = Gather(image_.depth(), ray.u, ray.v);
      behind |= ToBits(FloatTag(), AllOf(ray.seen, z > Splat(kHole), z <= ray.depth))
                << static_cast<unsigned>(i);
    }
    return behind;
  }

  HWY_INLINE bool ResolveEntries(int first_step, uint64_t behind) {
    uint64_t entries = behind & ~(behind << 1U | (first_step > 0 ? 1U : 0U));
    for (; entries != 0; entries &= entries - 1) {
      if (Resolve(first_step + std::countr_zero(entries))) return true;
    }
    return false;
  }

  // Equal steps in the image: a share k of the way there is k / (k + (1 - k) z1 / z0) in space.
  [[nodiscard]] HWY_INLINE Probe ProbeAt(int step) const {
    const float k = std::min(static_cast<float>(step) * per_step_, 1.0F);
    const float t =
        stretch_.begin + (stretch_.end - stretch_.begin) * k / (k + (1 - k) * depth_ratio_);
    const Vec3 screen = static_cast<float>(last_step_) * glm::mix(first_share_, last_share_, k);
    const ImagePoint point =
        camera_.panorama ? camera_.ProjectInPanorama(start_ + t * along_)
                         : ImagePoint{screen.x - 0.5F, screen.y - 0.5F, start_.z + t * along_.z};
    if (!camera_.Sees(point)) return {t};
    const float surface = image_.Sample(point);
    if (!frame_.IsSurface(surface)) return {t};
    return {t, Pixel::Holding(point), surface, surface - point.depth};
  }

  // The nearest pixel puts the ray behind at `step`; interpolated depth says where it crosses.
  bool Resolve(int step) {
    constexpr int kMostStepsBack = 6;
    constexpr int kMostStepsOn = 64;
    Probe after = ProbeAt(step);
    Probe before = after;
    if (after.clearance > 0) {
      for (int i = step + 1; after.clearance > 0; ++i) {
        if (i > std::min(last_step_, step + kMostStepsOn) || after.surface == kHole) return false;
        before = std::exchange(after, ProbeAt(i));
      }
    } else {
      for (int i = step - 1; before.clearance <= 0; --i) {
        if (i < std::max(0, step - kMostStepsBack)) return false;
        after = std::exchange(before, ProbeAt(i));
      }
    }
    if (std::abs(before.surface - after.surface) <= 2 * image_.jump() * after.surface) {
      const float share = before.clearance / (before.clearance - after.clearance);
      const Pixel pixel = share < 0.5F ? before.pixel : after.pixel;
      const float t = glm::mix(before.t, after.t, share);
      if (!Counts(t, pixel)) return false;
      SetHit(t, image_.FootprintAt(pixel).normal);
      return true;
    }
    // At a depth edge the ray may only be passing into a shadow.
    return MeetsPixel(after) || MeetsPixel(before);
  }

  bool MeetsPixel(const Probe& probe) {
    if (probe.surface == kHole || !frame_.IsSurface(image_.At(probe.pixel))) return false;
    const Footprint footprint = image_.FootprintAt(probe.pixel);
    const float rate = glm::dot(footprint.normal, direction_);
    if (rate >= 0) return false;
    const float t = glm::dot(footprint.normal, footprint.point - origin_) / rate;
    if (glm::distance(origin_ + t * direction_, footprint.point) > 2 * footprint.Radius() ||
        !Counts(t, probe.pixel)) {
      return false;
    }
    SetHit(t, footprint.normal);
    return true;
  }

  [[nodiscard]] HWY_INLINE bool Counts(float t, Pixel pixel) const {
    return t >= 0 && t <= max_distance_ &&
           (frame_.solid.pixels.Contains(pixel) ||
            (meets_doubted_ && frame_.doubted.pixels.Contains(pixel))) &&
           frame_.Reaches(pixel, origin_ + t * direction_);
  }

  HWY_INLINE void SetHit(float t, Vec3 normal) {
    // On rough depth the smoothed normal may lean away from the ray; it then grazes.
    normal -= std::max(0.0F, glm::dot(normal, direction_)) * direction_;
    hit_ = {true, t, NormalizeOr(normal, -direction_), origin_ + t * direction_};
  }

  const FrameSurface& frame_;
  const DepthImage& image_;
  const FrameCamera& camera_;
  bool meets_doubted_;
  Vec3 origin_, direction_;
  float max_distance_;
  Vec3 start_, along_;  // In the camera's frame.
  Stretch stretch_{};
  float depth_ratio_ = 1;
  float per_step_ = 1;
  int last_step_ = 0;
  // The two ends on the screen, over the count of steps. Weighing these never cancels digits.
  Vec3 first_share_{0};
  Vec3 last_share_{0};
  Hit hit_;
};

}  // namespace

Hit WalkRay(const FrameSurface& frame, bool meets_doubted, Vec3 origin, Vec3 direction,
            float max_distance) {
  return Walk(frame, meets_doubted, origin, direction, max_distance).Cast();
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(WalkRay);

Hit CastAtFrame(const FrameSurface& frame, bool meets_doubted, Vec3 origin, Vec3 direction,
                float max_distance) {
  return HWY_DYNAMIC_DISPATCH(WalkRay)(frame, meets_doubted, origin, direction, max_distance);
}

}  // namespace splatcollide
#endif
