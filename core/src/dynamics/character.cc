// Moves an upright capsule by sliding it along what it hits (Fauerby 2003). A stride that a wall
// cuts short is tried again from `max_step` higher, and kept if it lands on walkable ground.
//
// Casts use a capsule that is thinner by a skin, and then back off by that skin. So a capsule that
// rests on a surface can move along it, and still ends at distance 0 from what it runs into.
#include <absl/strings/str_cat.h>

#include <glm/gtc/constants.hpp>

#include "collision/scene_manifolds.h"
#include "collision/solid_surface.h"
#include "dynamics/body_search.h"
#include "geometry/checks.h"
#include "geometry/parallel.h"
#include "geometry/precision.h"

namespace splatcollide {
namespace {

constexpr int kMaxSlides = 5;
constexpr int kMaxStrides = 64;  // Longer moves take longer strides.
constexpr float kStridePerRadius = 0.5F;
constexpr float kSkinPerRadius = 1.F / 30;
constexpr float kLeastApproach = 0.25F;  // A cosine; it caps how far a cast backs off.

struct Push {
  BodyId body = 0;
  Vec3 direction{0};
};
using Pushes = absl::InlinedVector<Push, 2>;

Vec3 AnyTangent(Vec3 up) {
  return glm::normalize(glm::cross(up, std::abs(up.x) < 0.5F ? Vec3(1, 0, 0) : Vec3(0, 1, 0)));
}

class Walker {
 public:
  Walker(const Scene& scene, const Tuning& tuning, const CharacterOptions& options,
         const BodySearch* bodies, const CharacterMove& move)
      : scene_(options.include_scene ? &scene.state() : nullptr),
        bodies_(bodies),
        settings_(scene.settings()),
        up_(UpOf(settings_)),
        radius_(move.radius.value_or(tuning.character_radius)),
        height_(move.height.value_or(tuning.character_height)),
        max_step_(move.max_step.value_or(tuning.character_step)),
        skin_(kSkinPerRadius * radius_),
        unseen_depth_(2 * tuning.unseen_depth),
        edge_width_(std::max(0.15F * radius_, 1.5F * scene.memory().voxel_size)),
        // Half a degree of grace lets a slope of exactly the limit pass.
        min_cosine_(std::max(std::cos(glm::radians(move.max_slope_deg + 0.5F)), 0.01F)),
        capsule_(Shape(), Pose{}) {
    capsule_.kind = ShapeKind::kCapsule;
    capsule_.radius = radius_ - skin_;
    capsule_.half_extents = {0, std::max(0.5F * height_ - radius_, 0.F), 0};
    const Vec3 side = AnyTangent(up_);
    capsule_.axes = Mat3(side, up_, glm::cross(side, up_));
  }

  CharacterResult Walk(Vec3 feet, Vec3 displacement, Pushes& pushes) const {
    const float rise = glm::dot(displacement, up_);
    const Vec3 across = Flatten(displacement);
    Stance stance{Free(feet)};
    const bool was_stuck = stance.feet != feet;
    const bool jumps = rise > 1e-4F * glm::length(displacement);
    if (!jumps) stance = Land(stance.feet, 2 * skin_).value_or(stance);

    const float length = glm::length(across);
    const auto strides = static_cast<int>(
        std::clamp<float>(std::ceil(length / (kStridePerRadius * radius_)), 1, kMaxStrides));
    const float share = 1.F / static_cast<float>(strides);
    for (int i = 0; i < strides; ++i) {
      if (stance.grounded) {
        if (length > 0) stance = Stride(stance, share * across, pushes);
        if (stance.grounded) continue;
      } else {
        stance = {Slide(stance.feet, share * across, pushes).feet};
      }
      stance = jumps ? Stance{Slide(stance.feet, share * rise * up_, pushes).feet}
                     : Fall(stance.feet, -share * rise);
    }
    // One that slips off a bump keeps to the ground, as one that walks off it does.
    if (!jumps && !stance.grounded && (was_stuck || Lower(feet, 2 * skin_))) {
      stance = Land(stance.feet, 0.25F * radius_).value_or(stance);
    }
    const Vec3 ahead = stance.feet + 2 * radius_ * NormalizeOr(across, Vec3(0));
    return {stance.feet, stance.grounded, stance.normal, stance.body, IsGroundUnseen(ahead)};
  }

 private:
  struct Stance {
    Vec3 feet{0};
    bool grounded = false;
    Vec3 normal{0};
    float ground_height = 0;  // Of what it stands on, which on an edge is above its feet.
    BodyId body = 0;
    Vec3 contact_normal{0};
  };
  struct Slid {
    Vec3 feet{0};
    std::optional<Vec3> wall;  // The normal of the first one met.
  };

  [[nodiscard]] Vec3 Flatten(Vec3 v) const { return v - glm::dot(v, up_) * up_; }
  [[nodiscard]] bool IsWalkable(Vec3 normal) const { return glm::dot(normal, up_) >= min_cosine_; }
  [[nodiscard]] Convex CapsuleAt(Vec3 feet) const {
    Convex capsule = capsule_;
    capsule.position = feet + (radius_ + capsule.half_extents.y) * up_;
    return capsule;
  }

  template <class Cast>
  void CastAtBounds(Hit& hit, Cast&& cast) const {
    if (!settings_.world_bounds) return;
    ForEachWall(*settings_.world_bounds, [&](const HalfSpace& wall) {
      const std::optional<CastHit> found = cast(wall);
      if (found && found->distance < hit.distance)
        hit = {true, found->distance, found->normal, found->point};
    });
  }

  [[nodiscard]] Hit RayAlong(Vec3 origin, Vec3 direction, float length) const {
    Hit hit = scene_ != nullptr ? RaycastSolid(*scene_, origin, direction, length) : Hit{};
    if (bodies_ != nullptr) bodies_->Raycast(origin, direction, length, hit);
    CastAtBounds(hit,
                 [&](const HalfSpace& wall) { return CastRay(wall, origin, direction, length); });
    return hit;
  }
  [[nodiscard]] Hit RayDown(Vec3 origin, float length) const {
    return RayAlong(origin, -up_, length);
  }

  // The hit's distance is that of the full capsule, and is negative if that is already in it.
  [[nodiscard]] Hit Cast(Vec3 feet, Vec3 direction, float length) const {
    const Convex capsule = CapsuleAt(feet);
    // The thin capsule meets a glancing surface later than the full one, by up to this much.
    const float lag = skin_ / kLeastApproach;
    const float reach = length + lag;
    Hit hit = scene_ != nullptr ? SweepSolid(*scene_, capsule, direction, reach) : Hit{};
    if (bodies_ != nullptr) bodies_->Sweep(capsule, direction, reach, hit);
    CastAtBounds(
        hit, [&](const HalfSpace& wall) { return CastConvex(wall, capsule, direction, reach); });
    hit.distance -= skin_ / std::max(-glm::dot(hit.normal, direction), kLeastApproach);
    return hit.hit && hit.distance <= length ? hit : Hit{};
  }

  // Pushes the capsule out of what it is in.
  [[nodiscard]] Vec3 Free(Vec3 feet) const {
    for (int i = 0; i < kMaxSlides; ++i) {
      const Convex capsule = CapsuleAt(feet);
      QueryResult deepest;
      if (const auto found =
              scene_ != nullptr ? NearestSolid(*scene_, capsule, 0.5F * skin_) : std::nullopt) {
        deepest.distance = found->distance;
        deepest.normal = found->normal;
      }
      if (bodies_ != nullptr) bodies_->Nearest(capsule, 0.5F * skin_, deepest);
      if (deepest.distance >= 0.5F * skin_) break;
      const float depth = skin_ - deepest.distance;
      const float cosine = glm::dot(deepest.normal, up_);
      if (IsWalkable(deepest.normal)) {
        feet += depth / std::max(cosine, 0.5F) * up_;
      } else if (cosine > 0 && cosine < 0.95F) {
        feet += depth / (1 - Square(cosine)) * Flatten(deepest.normal);
      } else {
        feet += depth * deepest.normal;
      }
    }
    return feet;
  }

  // Ground that is too steep acts as an upright wall, except on a move straight up or down.
  Slid Slide(Vec3 feet, Vec3 move, Pushes& pushes) const {
    Slid slid{feet};
    const Vec3 wanted = move;
    const bool is_level = std::abs(glm::dot(move, up_)) < 0.5F * glm::length(move);
    std::optional<Vec3> last_normal;
    for (int i = 0; i < kMaxSlides; ++i) {
      const float length = glm::length(move);
      if (length < 1e-3F * skin_ || glm::dot(move, wanted) <= 0) break;
      const Hit hit = Cast(slid.feet, move / length, length);
      const float share = std::clamp(hit.distance / length, 0.F, 1.F);
      slid.feet += share * move;
      if (!hit.hit) break;
      move *= 1 - share;
      Vec3 normal = hit.normal;
      if (IsWalkable(normal)) {
        if (!is_level) break;
        // Up a ramp, at the same pace over the ground.
        move -= std::min(glm::dot(move, normal), 0.F) / glm::dot(normal, up_) * up_;
        move += 0.01F * skin_ * normal;
        continue;
      }
      if (!slid.wall) slid.wall = NormalizeOr(Flatten(normal), Vec3(0));
      if (is_level) {
        normal = NormalizeOr(Flatten(normal), normal);
        if (hit.body != 0 && std::ranges::count(pushes, hit.body, &Push::body) == 0) {
          pushes.push_back({hit.body, -normal});
        }
        if (glm::dot(hit.normal, up_) < 0) move = Flatten(move);
      }
      move -= std::min(glm::dot(move, normal), 0.F) * normal;
      if (last_normal && glm::dot(move, *last_normal) < 0 &&
          glm::dot(normal, *last_normal) < 0.99F) {
        const Vec3 crease = NormalizeOr(glm::cross(normal, *last_normal), Vec3(0));
        move = glm::dot(move, crease) * crease;
      }
      // A hair away from the wall, or rounding would find it in the way again.
      move += 0.01F * std::min(skin_, glm::length(move)) * static_cast<float>(1 + 10 * i) * normal;
      last_normal = normal;
    }
    return slid;
  }

  // Where the capsule comes to rest if it is lowered by up to `depth`, walkable or not.
  [[nodiscard]] std::optional<Stance> Lower(Vec3 feet, float depth) const {
    const Hit hit = Cast(feet, -up_, depth);
    if (!hit.hit) return std::nullopt;
    Stance stance{feet - std::max(hit.distance, IsWalkable(hit.normal) ? -skin_ : 0) * up_,
                  IsWalkable(hit.normal),
                  hit.normal,
                  glm::dot(hit.point, up_),
                  hit.body,
                  hit.normal};
    if (glm::dot(hit.normal, up_) > 0.99F || glm::dot(hit.normal, up_) < 0.02F) return stance;
    // On an edge or a bump, what counts is the ground just past it.
    const Vec3 onward = -glm::normalize(Flatten(hit.normal));
    const Vec3 past = hit.point + edge_width_ * onward;
    const float reach = edge_width_ * std::min(std::tan(std::acos(min_cosine_)), 2.F) + 2 * skin_;
    const Hit top = RayDown(past + reach * up_, reach + std::max(reach, max_step_));
    if (!top.hit || !IsWalkable(top.normal)) return stance;
    // A knob on a wall is no foothold, whatever ground lies behind the wall.
    const float run = 2 * edge_width_;
    if (!stance.grounded && RayAlong(past + reach * up_ - run * onward, onward, run).hit) {
      return stance;
    }
    if (top.distance <= 2 * reach) stance.normal = top.normal;
    if (!IsWalkable(stance.normal)) stance.normal = up_;
    if (!stance.grounded || glm::dot(top.normal, up_) > glm::dot(hit.normal, up_) + 0.02F) {
      stance.ground_height = std::max(stance.ground_height, glm::dot(top.point, up_));
    }
    stance.grounded = true;
    return stance;
  }

  // As Lower, for walkable ground only. Unseen ground near known ground is taken to be level.
  [[nodiscard]] std::optional<Stance> Land(Vec3 feet, float depth) const {
    std::optional<Stance> stance = Lower(feet, depth);
    if (stance && stance->grounded && glm::dot(feet - stance->feet, up_) <= 0) return stance;
    if (IsGroundUnseen(feet) && HasGroundNear(feet))
      return Stance{feet, true, up_, glm::dot(feet, up_)};
    return stance && !stance->grounded ? Wedge(stance->feet) : stance;
  }

  // A capsule that a steep face holds just above the floor stands on that floor.
  [[nodiscard]] std::optional<Stance> Wedge(Vec3 feet) const {
    const Vec3 x = 0.25F * radius_ * capsule_.axes[0];
    const Vec3 z = 0.25F * radius_ * capsule_.axes[2];
    for (const Vec3 aside : {Vec3(0), x, -x, z, -z}) {
      const Hit floor = RayDown(feet + aside + radius_ * up_, 1.25F * radius_);
      if (!floor.hit || !IsWalkable(floor.normal)) continue;
      Pushes unused;
      const Vec3 settled = Slide(feet, std::min(radius_ - floor.distance, 0.F) * up_, unused).feet;
      return Stance{settled, true, floor.normal, glm::dot(floor.point, up_), floor.body};
    }
    return std::nullopt;
  }

  Stance Stride(const Stance& from, Vec3 move, Pushes& pushes) const {
    const Slid slid = Slide(from.feet, move, pushes);
    const float snap = max_step_ + 2 * skin_;
    Stance best = Land(slid.feet, snap).value_or(Stance{slid.feet});
    if (!slid.wall || max_step_ == 0) return best;

    // It steps up from the ground that it stands on, however it hangs on an edge.
    const float highest = from.ground_height + max_step_ + skin_;
    const float wanted_lift = max_step_ + 2 * skin_;
    const float lift = std::clamp(Cast(from.feet, up_, wanted_lift).distance, 0.F, wanted_lift);
    const auto progress = [&](Vec3 feet) { return glm::dot(feet - from.feet, move); };
    Pushes unused;
    // A stride within the skin would come down beside the edge that it should be on.
    const float into_wall = glm::dot(slid.feet - from.feet - move, *slid.wall);
    Vec3 attempt = move - std::max(2 * skin_ - into_wall, 0.F) * *slid.wall;
    for (int i = 0; i < 2; ++i) {
      const Vec3 lifted = Slide(from.feet + lift * up_, attempt, unused).feet;
      if (progress(lifted) <= progress(best.feet) + 0.01F * LengthSquared(move)) break;
      const std::optional<Stance> landed = Lower(lifted, lift + snap);
      if (!landed) break;
      const bool is_level = glm::dot(landed->contact_normal, up_) > 0.99F;
      const bool gains = !is_level || glm::distance(landed->feet, best.feet) > 3 * skin_;
      if (landed->grounded && landed->ground_height <= highest && gains) return *landed;
      if (is_level) break;
      // Too high or too steep; a lesser bump may still be in the way along it.
      const Vec3 wall = NormalizeOr(Flatten(landed->contact_normal), Vec3(0));
      attempt = move - glm::dot(move, wall) * wall;
    }
    return best;
  }

  [[nodiscard]] Stance Fall(Vec3 feet, float depth) const {
    if (const std::optional<Stance> landed = Land(feet, std::max(depth, skin_))) return *landed;
    Pushes unused;
    feet = Slide(feet, -depth * up_, unused).feet;
    return Land(feet, skin_).value_or(Stance{feet});
  }

  [[nodiscard]] bool IsGroundUnseen(Vec3 feet) const {
    if (scene_ == nullptr || SpaceAt(*scene_, feet - unseen_depth_ * up_) == State::kClear)
      return false;
    const float above = std::max(max_step_, 2 * radius_);
    if (RayDown(feet + above * up_, above + max_step_ + radius_).hit) return false;
    // Inside a wall there is no ground, and that is known.
    const Vec3 knee = feet + above * up_;
    if (SpaceAt(*scene_, knee) != State::kHidden) return true;
    const std::optional<SurfaceContact> wall = NearestSolid(*scene_, knee, 2 * radius_);
    return !wall || wall->on_rim || wall->distance > 0;
  }

  [[nodiscard]] bool HasGroundNear(Vec3 feet) const {
    constexpr int kRays = 48;
    for (int i = 0; i < kRays; ++i) {
      // A sunflower's spiral covers the disc evenly.
      const float turn = 2.39996F * static_cast<float>(i);
      const Vec3 spoke = std::cos(turn) * capsule_.axes[0] + std::sin(turn) * capsule_.axes[2];
      const float distance =
          settings_.SupportReach() * std::sqrt(static_cast<float>(i + 1) / kRays);
      const Hit hit = RaycastSolid(*scene_, feet + distance * spoke + unseen_depth_ * up_, -up_,
                                   2 * unseen_depth_);
      if (hit.hit && IsWalkable(hit.normal)) return true;
    }
    return false;
  }

  const SceneState* scene_;
  const BodySearch* bodies_;
  const Settings& settings_;
  Vec3 up_;
  float radius_;
  float height_;
  float max_step_;
  float skin_;
  float unseen_depth_;
  float edge_width_;  // Scanned edges are rounded over about this far.
  float min_cosine_;
  Convex capsule_;
};

absl::Status CheckMove(const CharacterMove& move, const Tuning& tuning) {
  const float radius = move.radius.value_or(tuning.character_radius);
  for (const absl::Status& status : {
           CheckCoordinate("feet", move.feet),
           CheckCoordinate("displacement", move.displacement),
           CheckRange("radius", radius, tuning.min_inner_radius, kMaxCoordinate),
           CheckRange("height", move.height.value_or(tuning.character_height), 2 * radius,
                      kMaxCoordinate),
           CheckRange("max_step", move.max_step.value_or(0), 0, kMaxCoordinate),
           CheckRange("max_slope_deg", move.max_slope_deg, 0, 90),
           CheckRange("mass", move.mass, 0, kMaxMass),
       }) {
    if (!status.ok()) return status;
  }
  return CheckPrecision("feet", move.feet, radius, tuning.meter);
}

// An inelastic collision between the body and the character's mass at its wanted speed.
void ApplyPush(WorldState& world, const Tuning& tuning, const CharacterMove& move, double dt,
               const Push& push) {
  Body& body = world.data.bodies[*world.data.IndexOf(push.body)];
  const double closing =
      glm::dot(move.displacement, push.direction) / dt - glm::dot(body.velocity, push.direction);
  if (!body.pushable() || closing <= 0 || move.mass == 0) return;
  const double gain =
      std::min<double>(closing * move.mass / (move.mass + body.mass), tuning.max_speed);
  Wake(body, world.work.waking_islands);
  body.velocity += static_cast<float>(gain) * push.direction;
  body.LimitVelocity(tuning);
}

}  // namespace

absl::Status World::MoveCharacters(const Scene& scene, std::span<const CharacterMove> moves,
                                   const CharacterOptions& options,
                                   std::span<CharacterResult> results,
                                   const CancelCheck& cancelled) {
  const Tuning tuning(scene);
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRowCount("results", results.size(), moves.size()));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("dt", options.dt, kMinStepSeconds, kMaxCoordinate));
  for (size_t row = 0; row < moves.size(); ++row) {
    if (const absl::Status status = CheckMove(moves[row], tuning); !status.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(RowField("characters", row), ": ", status.message()));
    }
  }
  std::optional<BodySearch> bodies;
  if (options.include_bodies && body_count() > 0) bodies.emplace(*state_, options.filter);
  std::vector<Pushes> pushes(moves.size());
  SPLATCOLLIDE_RETURN_IF_ERROR(
      ForEachRange(moves.size(), 8, cancelled, [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
          const Walker walker(scene, tuning, options, bodies ? &*bodies : nullptr, moves[row]);
          results[row] = walker.Walk(moves[row].feet, moves[row].displacement, pushes[row]);
        }
      }));
  for (size_t row = 0; row < moves.size(); ++row) {
    for (const Push& push : pushes[row]) ApplyPush(*state_, tuning, moves[row], options.dt, push);
  }
  WakeIslands(state_->data, state_->work.waking_islands);
  return absl::OkStatus();
}

}  // namespace splatcollide
