#include "collision/frame_ray.h"

#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "collision/frame_ray.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

struct Stretch {
  // Keeps the part where offset + t * rate >= 0.
  void Clip(float offset, float rate) {
    if (rate > 0) {
      begin = std::max(begin, -offset / rate);
    } else if (rate < 0) {
      end = std::min(end, -offset / rate);
    } else if (offset < 0) {
      end = -kInfinity;
    }
  }

  float begin, end;
};

// Walks a stretch of a ray in steps of at most a pixel, looking for where it passes from in front
// of the depth to behind it.
class Walk {
 public:
  Walk(const FrameSurface& frame, const FramePart& part, Vec3 origin, Vec3 direction,
       float max_distance)
      : frame_(frame),
        image_(*frame.image),
        camera_(image_.camera()),
        part_(part),
        origin_(origin),
        direction_(direction),
        max_distance_(max_distance),
        start_(camera_.ToCamera(origin)),
        along_(direction * camera_.axes) {}

  Hit Cast() {
    // The walk starts early and ends late, since whole pixels may hide a crossing near either end.
    const float overrun = kTileSide * camera_.Pitch() * glm::length(start_);
    Stretch stretch{-overrun, max_distance_ * (1 + kTileSide * camera_.Pitch()) + overrun};
    const Aabb& bounds = part_.tree.bounds;
    const float padding = image_.jump() * frame_.survey.diagnostics.max_depth;
    for (int axis = 0; axis < 3; ++axis) {
      stretch.Clip(origin_[axis] - bounds.min[axis] + padding, direction_[axis]);
      stretch.Clip(bounds.max[axis] + padding - origin_[axis], -direction_[axis]);
    }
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
  static constexpr int kBatch = 16;

  // The ray at one step, and the frame under it.
  struct Probe {
    float t = 0;
    Pixel pixel;
    float surface = kHole;
    float clearance = kInfinity;  // In front of the surface, in depth.
  };

  void CastInPinhole(Stretch stretch) {
    stretch.Clip(start_.z - 0.8F * frame_.survey.diagnostics.min_depth, along_.z);
    const auto clip_to_image = [&](int axis, float focal, float center, int size) {
      const float low = (-0.49F - center) / focal;
      const float high = (static_cast<float>(size) - 0.51F - center) / focal;
      stretch.Clip(start_[axis] - low * start_.z, along_[axis] - low * along_.z);
      stretch.Clip(high * start_.z - start_[axis], high * along_.z - along_[axis]);
    };
    clip_to_image(0, camera_.fx, camera_.cx, camera_.width);
    clip_to_image(1, camera_.fy, camera_.cy, camera_.height);
    if (!(stretch.begin < stretch.end)) return;
    const Vec3 first = start_ + stretch.begin * along_;
    const Vec3 last = start_ + stretch.end * along_;
    if (!(first.z > 0 && last.z > 0)) return;
    const Vec3 span = glm::abs(last / last.z - first / first.z);
    SetSteps(stretch, first.z, last.z, std::max(span.x * camera_.fx, span.y * camera_.fy));

    int walked = 0;
    for (int tile = 0; tile * kTileSide <= last_step_; tile += kBatch) {
      for (uint64_t open = TilesInRange(tile); open != 0; open &= open - 1) {
        const int step = (tile + std::countr_zero(open)) * kTileSide;
        if (step + kTileSide <= walked) continue;
        if (WalkBatch(step)) return;
        walked = step + kBatch;
      }
    }
  }

  void CastInPanorama(const Stretch& stretch) {
    const Vec3 first = start_ + stretch.begin * along_;
    const Vec3 last = start_ + stretch.end * along_;
    const float floor = 1e-3F * std::max(glm::length(first), glm::length(last));
    if (stretch.begin >= stretch.end || floor <= 0) return;
    const float chord = glm::distance(NormalizeOr(first, along_), NormalizeOr(last, along_));
    SetSteps(stretch, std::max(glm::length(first), floor), std::max(glm::length(last), floor),
             1.5F * chord / camera_.Pitch());
    for (int step = 0; step <= last_step_ && !WalkBatch(step); step += kBatch) {
    }
  }

  void SetSteps(const Stretch& stretch, float first_depth, float last_depth, float pixels) {
    stretch_ = stretch;
    depth_ratio_ = last_depth / first_depth;
    last_step_ = static_cast<int>(pixels < 2 * DepthFrame::kMaxSide ? pixels : 0) + 1;
    per_step_ = 1 / static_cast<float>(last_step_);
    was_behind_ = false;
  }

  // Equal steps in the image: a share k of the way there is k / (k + (1 - k) z1 / z0) in space.
  HWY_INLINE Floats DistanceAt(Floats step) const {
    const Floats k = hn::Min(step * Splat(per_step_), Splat(1));
    return hn::MulAdd(k / hn::MulAdd(Splat(1) - k, Splat(depth_ratio_), k),
                      Splat(stretch_.end - stretch_.begin), Splat(stretch_.begin));
  }

  HWY_INLINE Projection ProjectAt(Floats step) const {
    return Project(camera_, TimesPlus(Splat(along_), DistanceAt(step), Splat(start_)));
  }

  // A bit for each run of kTileSide steps whose depths meet those of the tiles around it.
  HWY_INLINE uint64_t TilesInRange(int first_tile) const {
    uint64_t open = 0;
    for (int i = 0; i < kBatch; i += kLanes) {
      const Floats step = hn::Iota(FloatTag(), first_tile + i) * Splat(kTileSide);
      const Projection middle = ProjectAt(step + Splat(0.5F * kTileSide));
      const Floats a = hn::MulAdd(DistanceAt(hn::Max(step - Splat(1), Splat(0))), Splat(along_.z),
                                  Splat(start_.z));
      const Floats b =
          hn::MulAdd(DistanceAt(step + Splat(kTileSide)), Splat(along_.z), Splat(start_.z));
      const Ints u = hn::ShiftRight<3>(middle.u);
      const Ints v = hn::ShiftRight<3>(middle.v);
      const Mask meets = hn::And(hn::Max(a, b) >= Gather(frame_.survey.nearest, u, v),
                                 hn::Min(a, b) <= Gather(frame_.survey.farthest, u, v));
      open |= ToBits(FloatTag(), hn::And(hn::Or(meets, hn::Not(middle.seen)),
                                         step <= Splat(static_cast<float>(last_step_))))
              << static_cast<unsigned>(i);
    }
    return open;
  }

  HWY_INLINE bool WalkBatch(int first_step) {
    uint64_t behind = 0;
    for (int i = 0; i < kBatch; i += kLanes) {
      const Projection ray = ProjectAt(hn::Iota(FloatTag(), first_step + i));
      const Floats z = Gather(image_.depth(), ray.u, ray.v);
      behind |= ToBits(FloatTag(), AllOf(ray.seen, z > Splat(kHole), z <= ray.depth))
                << static_cast<unsigned>(i);
    }
    const bool continues = was_behind_ && first_step == next_step_;
    uint64_t entries = behind & ~(behind << 1U | (continues ? 1U : 0U));
    was_behind_ = (behind >> (kBatch - 1U)) != 0;
    next_step_ = first_step + kBatch;
    for (; entries != 0; entries &= entries - 1) {
      if (Resolve(first_step + std::countr_zero(entries))) return true;
    }
    return false;
  }

  [[nodiscard]] Probe ProbeAt(int step) const {
    const float k = std::min(static_cast<float>(step) * per_step_, 1.0F);
    const float t =
        stretch_.begin + (stretch_.end - stretch_.begin) * k / (k + (1 - k) * depth_ratio_);
    const ImagePoint point = camera_.Project(origin_ + t * direction_);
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
      return Accept(glm::mix(before.t, after.t, share), pixel, image_.FootprintAt(pixel).normal);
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
    return glm::distance(origin_ + t * direction_, footprint.point) <= 2 * footprint.Radius() &&
           Accept(t, probe.pixel, footprint.normal);
  }

  bool Accept(float t, Pixel pixel, Vec3 normal) {
    if (!(t >= 0 && t <= max_distance_) || !part_.pixels.Contains(pixel)) return false;
    // On rough depth the smoothed normal may lean away from the ray; it then grazes.
    normal -= std::max(0.0F, glm::dot(normal, direction_)) * direction_;
    hit_ = {true, t, NormalizeOr(normal, -direction_), origin_ + t * direction_};
    return true;
  }

  const FrameSurface& frame_;
  const DepthImage& image_;
  const FrameCamera& camera_;
  const FramePart& part_;
  Vec3 origin_, direction_;
  float max_distance_;
  Vec3 start_, along_;  // In the camera's frame.
  Stretch stretch_{};
  float depth_ratio_ = 1;
  float per_step_ = 1;
  int last_step_ = 0;
  int next_step_ = 0;
  bool was_behind_ = false;
  Hit hit_;
};

}  // namespace

Hit WalkRay(const FrameSurface& frame, const FramePart& part, Vec3 origin, Vec3 direction,
            float max_distance) {
  return Walk(frame, part, origin, direction, max_distance).Cast();
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(WalkRay);

Hit CastAtFrame(const FrameSurface& frame, const FramePart& part, Vec3 origin, Vec3 direction,
                float max_distance) {
  return HWY_DYNAMIC_DISPATCH(WalkRay)(frame, part, origin, direction, max_distance);
}

}  // namespace splatcollide
#endif
