#include "collision/surface/piece_query.h"

namespace splatcollide {
namespace {

constexpr int kMostTrials = 6;
// A descent ends when a step would gain less than this share of the spacing, and of the piece.
constexpr float kPrecisionPerSpacing = 0.02F;
constexpr float kPrecisionPerSize = 1e-3F;
// A step of this many times the piece's size ends at its support point, as an endless one does.
constexpr float kEndlessStep = 64;
// In spacings: how much further than its nearest sample the blended surface is looked for.
constexpr float kSearchSlack = 2;
// How far a curved surface may fall from its plane, for each unit of a step.
constexpr float kFallPerStep = 0.25F;
// Normals within 60 degrees belong to one contact.
constexpr float kSameContactCosine = 0.5F;

std::optional<SurfaceSample> NearestSample(const SurfaceView& view, const Convex& convex,
                                           float reach) {
  FoundSample found;
  const float slack = view.PixelSlack(convex.Center());
  for (const TreeLink tree : view.trees()) FindNearestSample(tree, convex, reach + slack, found);
  if (found) return view.Describe(found);
  const auto under = view.NearestBetweenPixels(convex.Center(), reach + convex.BoundingRadius());
  if (!under) return std::nullopt;
  // The plane stands in for the samples that it lacks.
  const Vec3 normal = under->normal;
  const Vec3 corner = convex.CoreSupport(under->distance < 0 ? normal : -normal);
  const Vec3 foot = corner - glm::dot(normal, corner - under->point) * normal;
  return SurfaceSample{foot, normal, NearestOnCore(convex, foot).distance, slack};
}

// Finds the point of a piece's core where the surface's signed distance is least. The distance's
// gradient is the normal, so this is projected gradient descent: the first step, of endless length,
// is exact on a plane, and Barzilai and Borwein's step lengths follow a curved surface.
class Descent {
 public:
  Descent(const SurfaceView& view, const Convex& convex, const SurfaceSample& sample, Vec3 start,
          const NearestPlace& at_start)
      : convex_(convex), sample_(sample), point_(start), best_(at_start) {
    const float size = convex.BoundingRadius();
    const float precision =
        std::min(kPrecisionPerSpacing * sample.spacing, kPrecisionPerSize * size);
    float step = kInfinity;
    for (int trial = 0; trial < kMostTrials; ++trial) {
      const Vec3 next = step > kEndlessStep * size
                            ? convex.CoreSupport(-best_.normal)
                            : NearestOnCore(convex, point_ - step * best_.normal).point;
      const Vec3 move = next - point_;
      const float gain = -glm::dot(best_.normal, move);
      if (gain <= precision) break;
      const float length = glm::length(move);
      const float reach = std::max(std::abs(best_.distance), std::abs(best_.distance - gain));
      const auto there =
          view.Nearest(next, reach + kSearchSlack * sample.spacing + kFallPerStep * length);
      const bool usable = there && IsSameContact(*there);
      const float turn = usable ? glm::dot(move, there->normal - best_.normal) : 0;
      const float curved_step = turn > 0 ? Square(length) / turn : kInfinity;
      if (usable && there->distance < best_.distance) {
        point_ = next;
        best_ = *there;
        step = curved_step;
      } else {
        // A step that moves a quarter as far, or as the curvature suggests.
        step = std::min({curved_step, 0.5F * step, (turn > 0 ? 1 : 0.25F) * Square(length) / gain});
      }
    }
  }

  [[nodiscard]] const NearestPlace& best() const { return best_; }

 private:
  // A point of the piece may lie in the shadow of a surface that the piece does not cut there.
  [[nodiscard]] bool IsSameContact(const NearestPlace& there) const {
    if (there.distance >= 0) return true;
    if (there.on_rim) return false;
    const bool is_in = sample_.distance < convex_.radius || best_.distance < 0;
    return (is_in && glm::dot(there.normal, best_.normal) > kSameContactCosine) ||
           NearestOnCore(convex_, there.point).distance <= convex_.radius + sample_.spacing;
  }

  const Convex& convex_;
  const SurfaceSample& sample_;
  Vec3 point_;
  NearestPlace best_;
};

}  // namespace

std::optional<PieceContact> NearestToPiece(const SurfaceView& view, const Convex& convex,
                                           float reach) {
  const float radius = convex.radius;
  if (convex.data == nullptr && convex.half_extents == Vec3(0)) {
    const std::optional<NearestPlace> nearest = view.Nearest(convex.position, reach + radius);
    return nearest ? std::optional(PieceContact::OfBall(*nearest, radius)) : std::nullopt;
  }

  const std::optional<SurfaceSample> sample = NearestSample(view, convex, reach + radius);
  if (!sample) return std::nullopt;
  const CorePoint start = NearestOnCore(convex, sample->point);
  SurfaceContact contact{start.distance, sample->point, -start.normal};
  float gap = start.distance;
  if (const auto at_start =
          view.Nearest(start.point, std::abs(start.distance) + kSearchSlack * sample->spacing)) {
    const Descent descent(view, convex, *sample, start.point, *at_start);
    // Something thin, wholly inside the piece, is deeper in it than the piece is in it.
    if (descent.best().distance <= start.distance + sample->spacing) {
      contact = descent.best();

      const float highest =
          glm::dot(at_start->normal, convex.CoreSupport(at_start->normal) - at_start->point);
      gap = std::max(contact.distance, std::min(start.distance, -highest));
    }
  }
  if (gap - radius > reach) return std::nullopt;
  contact.distance -= radius;
  return PieceContact{contact, gap - radius};
}

}  // namespace splatcollide
