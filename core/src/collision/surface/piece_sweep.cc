// A sweep has two halves. Samples that run into the piece find its faces and edges; rays from its
// corners find the surface between samples.
#include "collision/surface/piece_query.h"

namespace splatcollide {
namespace {

// Below this sine a piece is moving along a surface, not into it: normals are no truer.
constexpr float kLeastApproach = 5e-3F;

// Within the angle of this cosine, 60 degrees, a piece is squarely behind a surface.
constexpr float kBehindCosine = 0.5F;

float Approach(Vec3 normal, Vec3 direction) { return -glm::dot(normal, direction); }

class Sweeper {
 public:
  Sweeper(const SurfaceView& view, const Convex& convex, Vec3 direction, float max_distance)
      : view_(view),
        convex_(convex),
        direction_(direction),
        spacing_(std::max(view.scene().memory_info.voxel_size, view.PixelSlack(convex.position))),
        range_(max_distance + spacing_) {}

  Hit Sweep() {
    MeetSamples();
    if (convex_.kind == ShapeKind::kHull) {
      for (const Vec3 vertex : convex_.data->hull.vertices) CastCorner(convex_.ToWorld(vertex));
    } else if (convex_.kind == ShapeKind::kBox) {
      for (int corner = 0; corner < 8; ++corner) {
        const Vec3 signs = 2.0F * Vec3(corner % 2, corner / 2 % 2, corner / 4) - 1.0F;
        CastCorner(convex_.ToWorld(signs * convex_.half_extents));
      }
    } else {
      CastBall(convex_.ToWorld(convex_.half_extents));
      if (convex_.half_extents.y > 0) CastBall(convex_.ToWorld(-convex_.half_extents));
    }
    if (hit_.hit && convex_.BoundingRadius() > 0) Polish();
    return hit_;
  }

 private:
  [[nodiscard]] float Range() const { return std::min(range_, hit_.distance); }

  // Out of the surface, for a sample that the piece touches after `distance`.
  [[nodiscard]] Vec3 ContactNormal(Vec3 point, float distance) const {
    return -NearestOnCore(convex_, point - distance * direction_).normal;
  }

  float StartDepth() {
    if (!start_depth_) {
      const auto start = NearestToPiece(view_, convex_, 0);
      start_depth_ = start ? std::max(0.0F, -start->contact.distance) : 0;
    }
    return *start_depth_;
  }

  bool Blocks(const FoundSample& found) {
    const SurfaceSample sample = view_.Describe(found);
    const bool approaches = Approach(sample.normal, direction_) > kLeastApproach;
    if (found.distance == 0) return approaches;
    if (!approaches) {
      // More of a surface that the piece already slides on is no obstacle; the rim of another is.
      const Vec3 lowest = convex_.CoreSupport(-sample.normal) + found.distance * direction_;
      const float depth = convex_.radius - glm::dot(sample.normal, lowest - sample.point);
      constexpr float kSlidingSlack = 0.1F;  // Of that depth, and of the spacing.
      if (depth <= (1 + kSlidingSlack) * StartDepth() + kSlidingSlack * sample.spacing)
        return false;
    }
    const Vec3 contact_normal = ContactNormal(sample.point, found.distance);
    if (glm::dot(contact_normal, sample.normal) <= -kBehindCosine) return false;
    // A body must not leave a wall's back half way; a query passes through, as a ray does.
    return view_.audience() == SurfaceView::For::kBodies ||
           !ComesFromBehind(sample, contact_normal);
  }

  // A piece that moves the way a surface faces meets only its rim, and that only from the side.
  [[nodiscard]] bool ComesFromBehind(const SurfaceSample& sample, Vec3 contact_normal) const {
    const float outward = -Approach(sample.normal, direction_);
    if (outward <= kLeastApproach) return false;
    if (outward >= kBehindCosine) return true;
    // In spacings: a rim has no surface this far towards the piece.
    constexpr float kPastRim = 2.5F;
    const Vec3 to_piece = contact_normal - glm::dot(contact_normal, sample.normal) * sample.normal;
    const auto onward = view_.Nearest(
        sample.point + kPastRim * sample.spacing * NormalizeOr(to_piece, Vec3(0)), sample.spacing);
    return onward.has_value();
  }

  void MeetSamples() {
    if (convex_.BoundingRadius() == 0) return;
    FoundSample first{.distance = range_};
    for (const TreeLink tree : view_.trees()) {
      SweepAtSamples(
          tree, convex_, direction_, [this](const FoundSample& s) { return Blocks(s); }, first);
    }
    if (!first) return;
    const SurfaceSample sample = view_.Describe(first);
    hit_ = {true, first.distance,
            first.distance > 0 ? ContactNormal(sample.point, first.distance) : sample.normal,
            sample.point};
  }

  void CastCorner(Vec3 corner) {
    // From a little way back, in case the corner rests just under the surface.
    const float lead = 0.5F * spacing_;
    const Hit ray = view_.Raycast(corner - lead * direction_, direction_, Range() + lead);
    if (!ray.hit || Approach(ray.normal, direction_) <= kLeastApproach) return;
    hit_ = {true, std::max(0.0F, ray.distance - lead), ray.normal, ray.point};
  }

  // A ball that is small beside the spacing may pass between samples; its centre cannot.
  void CastBall(Vec3 center) {
    constexpr float kSmallBall = 2;  // In spacings.
    // In radii: the centre of a ball that touches at a slant of 7 degrees is this far from the
    // surface.
    constexpr float kMostLag = 8;
    if (convex_.radius >= kSmallBall * spacing_) return;
    CastCorner(center);
    if (!hit_.hit) hit_ = view_.Raycast(center, direction_, range_ + kMostLag * convex_.radius);
  }

  // Newton's method on the piece's distance, back from the first place where it is known to touch.
  void Polish() {
    constexpr int kMostSteps = 4;
    constexpr float kLeastSlope = 0.05F;  // Under 3 degrees, a step would overshoot.
    // In spacings: an answer this much later belongs to another surface, and one this near is
    // final.
    constexpr float kMostLater = 0.25F;
    constexpr float kPrecision = 0.02F;
    const float latest = hit_.distance;
    float distance = latest;
    for (int i = 0; i < kMostSteps; ++i) {
      Convex moved = convex_;
      moved.position += distance * direction_;
      const std::optional<PieceContact> nearest = NearestToPiece(view_, moved, spacing_);
      if (!nearest) return;
      const SurfaceContact& contact = nearest->contact;
      const float approach = Approach(contact.normal, direction_);
      if (approach < kLeastSlope) return;
      const float next = distance + contact.distance / approach;
      if (next > latest + kMostLater * spacing_) return;
      distance = std::clamp(next, 0.0F, latest);
      hit_ = {true, distance, contact.normal, contact.point};
      if (std::abs(contact.distance) < kPrecision * spacing_ || distance == 0 || distance == latest)
        return;
    }
  }

  const SurfaceView& view_;
  const Convex& convex_;
  Vec3 direction_;
  float spacing_;
  float range_;  // Past the sweep's end, since the surface comes a little before its samples.
  std::optional<float> start_depth_;
  Hit hit_;
};

}  // namespace

Hit SweepPiece(const SurfaceView& view, const Convex& convex, Vec3 direction, float max_distance) {
  const Hit hit = Sweeper(view, convex, direction, std::min(max_distance, kFarthest)).Sweep();
  return hit.distance <= max_distance ? hit : Hit();
}

}  // namespace splatcollide
