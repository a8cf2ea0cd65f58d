// Turns manifolds into the solver's patches.
//
// Patches are speculative: they are made before the surfaces meet, and let the gap close and no
// more. A patch's plane can also catch a fast body that would in truth pass by, so such patches are
// replaced by those at the place where a cast of the shape really hits.
#include "dynamics/patch_finder.h"

#include "collision/contacts/scene_manifolds.h"
#include "dynamics/body_manifolds.h"

namespace splatcollide {
namespace {

constexpr float kLookAheadMargins = 4;  // Clearance is measured so far, to be good for some rounds.
constexpr float kSameSlope = 0.99F;     // The cosine of 8 degrees.

float Combine(CombineRule rule, float a, float b) {
  switch (rule) {
    case CombineRule::kMinimum:
      return std::min(a, b);
    case CombineRule::kProduct:
      return a * b;
    case CombineRule::kMaximum:
      return std::max(a, b);
    case CombineRule::kAverage:
      break;
  }
  return 0.5F * (a + b);
}

// A patch with no points yet. `b` is null for the scene and the bounds.
Patch MaterialOf(const Body& a, const Body* b) {
  Patch patch;
  const bool b_is_dynamic = b != nullptr && b->dynamic();
  if (a.response == ContactResponse::kSlide ||
      (b_is_dynamic && b->response == ContactResponse::kSlide)) {
    return patch;
  }
  patch.friction = a.friction;
  patch.restitution = a.restitution;
  patch.rolling_radius = a.rolling_resistance * a.inner_radius;
  if (b == nullptr) return patch;
  patch.friction = Combine(std::max(a.friction_rule, b->friction_rule), a.friction, b->friction);
  const CombineRule rule = std::max(a.restitution_rule, b->restitution_rule);
  if (b_is_dynamic || rule != CombineRule::kAverage) {
    patch.restitution = Combine(rule, a.restitution, b->restitution);
  }
  if (b_is_dynamic) {
    // The smaller body is the one that rolls.
    patch.rolling_radius = 0.5F * (a.rolling_resistance + b->rolling_resistance) *
                           std::min(a.inner_radius, b->inner_radius);
  }
  return patch;
}

class PatchFinder {
 public:
  // `b` is null for the scene.
  PatchFinder(const Round& round, Body& a, const Motion& motion_a, const Body* b,
              const Motion& motion_b, std::vector<Patch>& found)
      : round_(round), a_(a), b_(b), found_(found) {
    found_.clear();
    skin_ = std::min(motion_a.skin, motion_b.skin);
    travel_ = motion_a.travel - motion_b.travel;
    distance_ = glm::length(travel_);
    swing_ = motion_a.swing + motion_b.swing;
    continuous_ = (a_.continuous && a_.kind != BodyKind::kStatic) ||
                  (b_ != nullptr && b_->continuous && b_->dynamic());
    margin_ =
        skin_ + swing_ + (continuous_ ? distance_ : std::min(distance_, kFastPerSkin * skin_));
  }

  // Returns the contact's slack.
  float Find() {
    if (b_ != nullptr) {
      FindWithBody();
    } else {
      FindWithScene();
    }
    if (found_.empty()) return clearance_ - 0.5F * skin_;
    // Patches made for the end of a long way are good for this round only.
    return is_for_one_round_ ? 0 : kReusePerSkin * skin_;
  }

 private:
  // `manifold` was found with a moved by `ahead`.
  void Add(const Manifold& manifold, ContactSource source, Vec3 ahead) {
    if (manifold.count == 0) return;
    Patch patch = MaterialOf(a_, b_);
    patch.normal = manifold.normal;
    patch.skin = skin_;
    patch.source = source;
    patch.count = manifold.count;
    const Vec3 center = a_.center + ahead;
    for (uint32_t i = 0; i < manifold.count; ++i) {
      const auto& [point, separation] = manifold.points[i];
      patch.arms[i] = {point - center + 0.5F * separation * patch.normal, 1};
      patch.separations[i] = separation - glm::dot(patch.normal, ahead);
    }
    if (b_ != nullptr)
      patch.arm_offset = center - b_->center - SeparationOf(manifold) * patch.normal;
    if (found_.size() < kMaxPatchesPerContact) {
      found_.push_back(patch);
    } else if (Patch& widest = *std::ranges::max_element(found_, {}, &Patch::Separation);
               patch.Separation() < widest.Separation()) {
      widest = patch;
    }
  }

  [[nodiscard]] Approach approach() const { return {skin_, travel_, distance_, swing_, margin_}; }

  void FindWithWall(const HalfSpace& wall, const Convex& piece) {
    const auto add = [&](const Manifold& manifold, Vec3 ahead) {
      Add(manifold, ContactSource::kBounds, ahead);
    };
    clearance_ = std::min(clearance_, FindWallManifold(wall, piece, margin_, add));
  }

  void FindWithBody() {
    const auto add = [&](const Manifold& manifold, Vec3 ahead) {
      Add(manifold, ContactSource::kBody, ahead);
    };
    const ManifoldRange range = FindBodyManifolds(a_, *b_, approach(), add);
    clearance_ = range.clearance;
    is_for_one_round_ = range.is_for_one_round;
  }

  void FindWithScene() {
    const bool fast = continuous_ && distance_ > kFastPerSkin * skin_;
    SceneSearch search{.margin = fast ? skin_ + swing_ : margin_,
                       .look_ahead = a_.radius + kLookAheadMargins * margin_,
                       .touch = kTouchPerSkin * skin_,
                       .unseen = round_.Unseen(),
                       .support_margin = margin_};
    if (a_.support) {
      const Vec3 strayed = Sideways(a_.center - a_.support->point, a_.support->normal);
      if (glm::length(strayed) > round_.settings.SupportReach()) a_.support.reset();
    }
    if (a_.support) {
      search.support = {a_.support->point, a_.support->normal};
      a_.support->in_use = false;
    }
    ForEachConvex(a_.shape, a_.pose, [&](const Convex& piece) {
      FindWithSurface(piece, search, fast);
      if (!round_.settings.world_bounds) return;
      ForEachWall(*round_.settings.world_bounds,
                  [&](const HalfSpace& wall) { FindWithWall(wall, piece); });
    });
    if (LengthSquared(ground_normal_) > 0) {
      const Vec3 normal = glm::normalize(ground_normal_);
      const Vec3 point = a_.center + glm::dot(ground_point_ - a_.center, normal) * normal;
      a_.support = Support{point, normal, a_.support && a_.support->in_use};
    }
  }

  void FindWithSurface(const Convex& piece, const SceneSearch& search, bool fast) {
    const SceneManifolds near = FindSceneManifolds(round_.scene, piece, search);
    clearance_ = std::min(clearance_, near.clearance);
    const size_t first_patch = found_.size();
    Vec3 lift(0);
    Vec3 path = travel_;
    for (const auto& [manifold, footing] : near.manifolds) {
      NoteGround(manifold, footing);
      if (footing == Footing::kAssumed) {
        a_.support->in_use = true;
      } else if (fast && approach().WouldCross(manifold)) {
        continue;
      }
      Add(manifold, SourceOf(manifold, footing), Vec3(0));
      // The cast starts clear of what the piece touches, and runs along it.
      const float separation = SeparationOf(manifold);
      if (separation > Approach::kApartPerSkin * skin_) continue;
      const float wanted_lift = search.touch - separation - glm::dot(lift, manifold.normal);
      lift += std::max(wanted_lift, 0.F) * manifold.normal;
      path -= std::min(glm::dot(path, manifold.normal), 0.F) * manifold.normal;
    }
    if (fast && near.clearance < margin_) FindAhead(piece, search, lift, path, first_patch);
  }

  void FindAhead(Convex piece, SceneSearch search, Vec3 lift, Vec3 path, size_t first_patch) {
    is_for_one_round_ = true;
    const float length = glm::length(path);
    if (length <= search.touch) return;
    const Vec3 direction = path / length;
    piece.position += lift;
    const Hit hit = SweepSolid(round_.scene, piece, direction, length + skin_);
    if (!hit.hit) return;
    const Vec3 ahead = hit.distance * direction;
    piece.position += ahead - lift;
    search.look_ahead = search.support_margin = search.margin;
    const size_t end_patch = found_.size();
    SceneManifolds there = FindSceneManifolds(round_.scene, piece, search);
    const auto blocks = [&](const SceneManifold& found) {
      return glm::dot(found.manifold.normal, direction) < 0;
    };
    // A ragged rim may give no manifold that stops the piece; the hit itself does.
    if (hit.distance > 0 && std::ranges::none_of(there.manifolds, blocks)) {
      there.manifolds.push_back({{hit.normal, 1, {{{hit.point, 0}}}}});
    }
    for (const auto& [manifold, footing] : there.manifolds) {
      const float separation = SeparationOf(manifold) - glm::dot(manifold.normal, ahead);
      bool is_new = separation > -Approach::kApartPerSkin * skin_;
      for (size_t i = first_patch; i < end_patch; ++i) {
        is_new &= glm::dot(found_[i].normal, manifold.normal) < kSameSlope ||
                  separation < found_[i].Separation() - search.touch;
      }
      if (!is_new) continue;
      Add(manifold, SourceOf(manifold, footing), ahead);
      NoteGround(manifold, footing);
    }
  }

  [[nodiscard]] ContactSource SourceOf(const Manifold& manifold, Footing footing) const {
    if (footing == Footing::kAssumed) return ContactSource::kAssumed;
    const auto& [point, separation] = manifold.points[0];
    return SourceNear(round_.scene, point - 0.5F * separation * manifold.normal,
                      round_.tuning.unseen_depth);
  }

  // A rim's normal says nothing of the ground's slope, so a body that has touched only rims, as
  // around a hole in the depth, takes the ground to be level.
  void NoteGround(const Manifold& manifold, Footing footing) {
    const bool smooth = footing == Footing::kSmooth;
    if (!smooth && (a_.support || ground_normal_ != Vec3(0))) return;
    const Vec3 up = UpOf(round_.settings);
    const float cosine = glm::dot(manifold.normal, up);
    if (cosine < kMinSupportCosine || (ground_is_smooth_ && cosine <= glm::dot(ground_normal_, up)))
      return;
    const ManifoldPoint& deepest = *std::ranges::min_element(
        std::span(manifold.points).first(manifold.count), {}, &ManifoldPoint::separation);
    if (deepest.separation + std::min(0.F, glm::dot(manifold.normal, travel_)) >
        kReusePerSkin * skin_) {
      return;
    }
    ground_is_smooth_ = smooth;
    ground_normal_ = smooth ? manifold.normal : up;
    ground_point_ = deepest.point - 0.5F * deepest.separation * manifold.normal;
  }

  const Round& round_;
  Body& a_;  // Only its one contact with the scene changes it.
  const Body* b_;
  std::vector<Patch>& found_;
  float skin_ = 0;
  Vec3 travel_{0};  // Of a against b.
  float distance_ = 0;
  float swing_ = 0;
  float margin_ = 0;
  bool continuous_ = false;
  bool is_for_one_round_ = false;
  float clearance_ = kInfinity;
  Vec3 ground_point_{0};
  Vec3 ground_normal_{0};
  bool ground_is_smooth_ = false;
};

}  // namespace

float FindPatchesBetween(const Round& round, Body& a, const Motion& motion_a, const Body* b,
                         const Motion& motion_b, std::vector<Patch>& found) {
  return PatchFinder(round, a, motion_a, b, motion_b, found).Find();
}

}  // namespace splatcollide
