#include "dynamics/walker.h"

#include "collision/contacts/scene_manifolds.h"
#include "collision/surface/solid_surface.h"

namespace splatcollide {
namespace {

// Casts use a capsule that is thinner by a skin, and then back off by that skin. So a capsule that
// touches a wall can move along it, and still ends at distance 0 from what it runs into.
constexpr float kSkinPerRadius = 1.F / 30;
constexpr float kLeastApproach = 0.25F;  // A cosine; it caps how far a cast backs off.
constexpr float kVeer = 0.02F;  // Off a wall that it slides along, or rounding would meet it again.
constexpr int kVeerGrowth = 5;  // With each further slide, so that it gets out of a crease.
constexpr float kLevelSine = 1e-4F;  // A move that rises less is level, but for rounding.
constexpr int kMaxSlides = 4;
constexpr int kMaxStrides = 64;  // Longer moves take longer strides.
constexpr float kStridePerRadius = 0.5F;
constexpr float kFootPerRadius = 0.8F;  // The rays under it stay clear of a wall that it touches.
constexpr int kFootRays = 16;
constexpr int kSupportRays = 48;  // They look for known ground around unseen ground.
constexpr int kMaxPushOuts = 4;
constexpr float kSqueezePerRadius = 0.2F;  // An overlap that it lives with, as scans are no truer.
constexpr float kMaxKneePerHeight = 0.75F;
constexpr float kWedgedShare = 0.1F;    // A fall that gets no further than this is held up.
constexpr float kSlopeGraceDeg = 0.5F;  // Lets a slope of exactly the limit pass.
constexpr float kGoldenAngle = 2.39996F;

class Walker {
 public:
  Walker(const Surroundings& surroundings, const CharacterMove& move, Pushes& pushes)
      : scene_(surroundings.scene),
        bodies_(surroundings.bodies),
        pushes_(pushes),
        settings_(surroundings.settings),
        tuning_(surroundings.tuning),
        up_(UpOf(settings_)),
        side_(glm::normalize(
            glm::cross(up_, std::abs(up_.x) < 0.5F ? Vec3(1, 0, 0) : Vec3(0, 1, 0)))),
        stop_at_unknown_(move.stop_at_unknown),
        mass_(move.mass),
        radius_(move.radius.value_or(tuning_.character_radius)),
        height_(move.height.value_or(tuning_.character_height)),
        skin_(kSkinPerRadius * radius_),
        max_slope_(
            glm::radians(std::min(move.max_slope_deg + kSlopeGraceDeg, 90 - kSlopeGraceDeg))),
        // The steepest walkable slope touches the capsule this high, so the knee is no lower.
        knee_(std::clamp(move.max_step.value_or(tuning_.character_step) + skin_,
                         radius_ * (1 - std::cos(max_slope_)), kMaxKneePerHeight * height_)) {}

  CharacterResult Walk(Vec3 start, Vec3 displacement, bool stood) {
    const float rise = Height(displacement);
    const Vec3 across = Flatten(displacement);
    const bool jumps = rise > kLevelSine * glm::length(displacement);
    std::optional<Vec3> freed = PushOut(start);
    // One that is set down in a heap of bumps may get free from the top of them.
    if (!freed) freed = PushOut(FindGround(start, 0, false).feet);
    Stance stance = Settle(freed.value_or(start), stood ? knee_ : 2 * skin_, false);
    if (!freed || jumps) stance.feet = freed.value_or(start);

    const float stride = std::min(kStridePerRadius * radius_, knee_ / std::tan(max_slope_));
    const float strides =
        std::clamp<float>(std::ceil(glm::length(across) / stride), 1, kMaxStrides);
    for (int i = 0; freed && i < static_cast<int>(strides); ++i) {
      const Stance before = stance;
      if (jumps) stance = {Settle(Slide(stance.feet, rise / strides * up_), 0, false).feet};
      if (across != Vec3(0)) stance = Stride(stance, across / strides);
      if (!jumps && before.grounded && !stance.grounded && StopsAt(stance.feet)) stance = before;
      if (!jumps && !stance.grounded) stance = Fall(stance.feet, -rise / strides);
      // Casts pass into the unseen side of a surface, where it must not get stuck.
      if (stance.feet != before.feet && !PushOut(stance.feet)) stance = before;
    }
    if (freed && !jumps)
      stance.feet = Shift(stance.feet, std::min(stance.sunk - stance.bumps, 0.F));
    return {
        .position = stance.feet,
        .grounded = stance.grounded && !(jumps && freed),
        .ground_normal = stance.normal,
        .ground_body = stance.body,
        .unknown_ahead = IsGroundUnseen(stance.feet + 2 * radius_ * NormalizeOr(across, Vec3(0))),
        .stuck = !freed};
  }

  Vec3 Carry(Vec3 feet, Vec3 displacement) {
    return Slide(Slide(feet, Height(displacement) * up_), Flatten(displacement));
  }

 private:
  struct Stance {
    Vec3 feet{0};
    bool grounded = false;
    Vec3 normal{0};
    BodyId body = 0;
    float bumps = 0;  // How far the feet are above most of the ground under them.
    float sunk = 0;   // Below the ground, for lack of headroom.
  };

  Stance Stride(const Stance& from, Vec3 move) {
    const Stance to = Settle(Slide(from.feet, move), from.grounded ? knee_ + skin_ : 0, true);
    return to.sunk > std::max(from.sunk, kSqueezePerRadius * radius_) ? from : to;
  }

  Stance Fall(Vec3 feet, float depth) {
    const Stance ground = FindGround(feet, depth, false);
    const float drop = ground.grounded ? Height(feet - ground.feet) : depth;
    const Stance fallen = Settle(Slide(feet, -std::max(drop, 0.F) * up_), skin_, false);
    const bool is_wedged = drop > skin_ && Height(feet - fallen.feet) < kWedgedShare * drop;
    return is_wedged && !fallen.grounded ? Stance{fallen.feet, true, up_} : fallen;
  }

  // Moves straight up or down onto ground that is between the knee and `depth` below the feet.
  [[nodiscard]] Stance Settle(Vec3 feet, float depth, bool walks) const {
    Stance stance = FindGround(feet, depth, walks);
    const float rise = Height(stance.feet - feet);
    stance.feet = Shift(feet, rise);
    stance.sunk = rise - Height(stance.feet - feet);
    return stance;
  }

  // Straight up or down, as far as there is room above the knee.
  [[nodiscard]] Vec3 Shift(Vec3 feet, float rise) const {
    const Vec3 way = rise > 0 ? up_ : -up_;
    const float length = std::abs(rise);
    if (length < kVeer * skin_) return feet + rise * up_;
    return feet + std::clamp(Cast(Capsule(feet, knee_), way, length).distance, 0.F, length) * way;
  }

  // Where its round end rests on the highest ground. Unseen ground near known ground is taken to be
  // level.
  [[nodiscard]] Stance FindGround(Vec3 feet, float depth, bool walks) const {
    absl::InlinedVector<Hit, kFootRays> hits;  // Their distances are below the feet.
    float rest = kInfinity;
    for (int i = 0; i < kFootRays; ++i) {
      const Vec3 aside = kFootPerRadius * radius_ * InDisc(i, kFootRays);
      Hit hit = Ray(feet + aside + knee_ * up_, -up_, 2 * knee_ + depth);
      // It steps onto a light body, but is not lifted by one that rolls under it.
      if (!walks && hit.distance < knee_ && IsLight(hit.body)) {
        hit = {true, knee_, up_, feet, hit.body};
      }
      if (!hit.hit || hit.distance == 0 || IsWall(feet, hit)) continue;
      hit.distance -= knee_;
      const float curve = radius_ - std::sqrt(Square(radius_) - LengthSquared(aside));
      rest = std::min(rest, hit.distance + curve);
      hits.push_back(hit);
    }
    if (rest > 0 && IsGroundUnseen(feet) && HasGroundNear(feet)) return {feet, true, up_};
    if (rest > depth) return {feet};

    std::ranges::sort(hits, {}, &Hit::distance);
    const auto near = std::ranges::upper_bound(hits, hits[0].distance + knee_, {}, &Hit::distance);
    const Hit& median = hits[(near - hits.begin()) / 2];
    const Vec3 normal = IsWalkable(median.normal) ? median.normal : up_;
    // On a slope the capsule's tip is off the ground.
    const float sole = median.distance - radius_ * (1 / Height(normal) - 1);
    return {feet - rest * up_, true, normal, median.body, std::clamp(sole - rest, 0.F, knee_)};
  }

  // Whether a surface is too steep, and goes on so up to the knee.
  [[nodiscard]] bool IsWall(Vec3 feet, const Hit& hit) const {
    if (IsWalkable(hit.normal)) return false;
    const float below_knee = knee_ - Height(hit.point - feet);
    if (below_knee <= 0) return true;
    const Vec3 inward = NormalizeOr(-Flatten(hit.normal), side_);
    const float run =
        glm::dot(hit.point - feet, inward) + below_knee / std::tan(max_slope_) + skin_;
    return run > 0 && Ray(feet + knee_ * up_, inward, run).hit;
  }

  // `move` is level or upright. On a level move, every wall acts as an upright one.
  Vec3 Slide(Vec3 feet, Vec3 move) {
    const Vec3 wanted = move;
    const bool is_level = std::abs(Height(move)) < 0.5F * glm::length(move);
    for (int i = 0; i < kMaxSlides && glm::dot(move, wanted) > 0; ++i) {
      const float length = glm::length(move);
      if (length < kVeer * skin_ && i > 0) break;
      Hit hit = Cast(Capsule(feet, knee_), move / length, length);
      const Hit whole =
          Cast(Capsule(feet, 0), move / length, std::clamp(hit.distance, 0.F, length));
      if (whole.hit && IsWall(feet + whole.distance / length * move, whole)) hit = whole;
      if (is_level) NotePush(hit.hit ? hit : whole);
      const float share = std::clamp(hit.distance / length, 0.F, 1.F);
      feet += share * move;
      if (!hit.hit || (!is_level && IsWalkable(hit.normal))) break;
      const Vec3 normal = is_level ? NormalizeOr(Flatten(hit.normal), -move / length) : hit.normal;
      if (is_level && hit.body == 0) {
        // A rough wall wears into the skin, where each of its facets would stop the next cast.
        const CorePoint axis = NearestOnCore(Capsule(feet, 0), hit.point);
        feet -= std::clamp(radius_ - axis.distance, 0.F, skin_) * Flatten(axis.normal);
      }
      move *= 1 - share;
      move -= std::min(glm::dot(move, normal), 0.F) * normal;
      move += kVeer * static_cast<float>(1 + kVeerGrowth * i) * std::min(skin_, glm::length(move)) *
              normal;
    }
    return feet;
  }

  void NotePush(const Hit& hit) {
    if (hit.body == 0 || IsWalkable(hit.normal)) return;
    if (std::ranges::count(pushes_, hit.body, &Push::body) > 0) return;
    pushes_.push_back({hit.body, NormalizeOr(-Flatten(hit.normal), Vec3(0))});
  }

  // Moves by at most a radius, and through nothing, out of what overlaps it above the knee.
  [[nodiscard]] std::optional<Vec3> PushOut(Vec3 feet) const {
    float allowed = radius_;
    for (int i = 0;; ++i) {
      const QueryResult overlap = FindOverlap(Capsule(feet, knee_));
      if (overlap.distance >= 0) return feet;
      const float depth = skin_ - overlap.distance;
      // The ground does not give way, so what presses on a standing character moves it sideways.
      const bool is_pressed = Height(overlap.normal) < 0 && FindGround(feet, depth, false).grounded;
      const Vec3 way = is_pressed ? NormalizeOr(Flatten(overlap.normal), side_) : overlap.normal;
      const float gain = glm::dot(way, overlap.normal);
      if (i == kMaxPushOuts || depth > gain * allowed) {
        return depth <= kSqueezePerRadius * radius_ ? std::optional(feet) : std::nullopt;
      }
      const float room = Cast(Capsule(feet, knee_), way, depth / gain).distance;
      const float length = std::clamp(room, 0.F, depth / gain);
      feet += length * way;
      allowed -= length;
    }
  }

  [[nodiscard]] QueryResult FindOverlap(const Convex& capsule) const {
    QueryResult deepest;
    if (const auto found = scene_ != nullptr ? NearestSolid(*scene_, capsule, 0) : std::nullopt) {
      // The way out is to the side that its axis is on, even if that is the unseen side.
      const CorePoint axis = NearestOnCore(capsule, found->point);
      deepest.distance = axis.distance - capsule.radius;
      deepest.normal = -axis.normal;
    }
    if (bodies_ != nullptr) bodies_->Nearest(capsule, 0, deepest, mass_);
    return deepest;
  }

  [[nodiscard]] bool IsGroundUnseen(Vec3 feet) const {
    if (scene_ == nullptr) return false;
    if (SpaceAt(*scene_, feet - 2 * tuning_.unseen_depth * up_) == State::kClear) return false;
    const float above = std::max(knee_, 2 * radius_);
    const Vec3 waist = feet + above * up_;
    if (Ray(waist, -up_, above + knee_ + radius_).hit) return false;
    // Inside a wall there is no ground, and that is known.
    if (SpaceAt(*scene_, waist) != State::kHidden) return true;
    const std::optional<SurfaceContact> wall = NearestSolid(*scene_, waist, 2 * radius_);
    return !wall || wall->on_rim || wall->distance > 0;
  }

  [[nodiscard]] bool StopsAt(Vec3 feet) const {
    return stop_at_unknown_ && IsGroundUnseen(feet) && !Ray(feet, -up_, tuning_.lost_depth).hit;
  }

  [[nodiscard]] bool HasGroundNear(Vec3 feet) const {
    const float band = 2 * tuning_.unseen_depth;
    for (int i = 1; i < kSupportRays; ++i) {
      const Vec3 spot = feet + settings_.SupportReach() * InDisc(i, kSupportRays);
      const Hit hit = RaycastSolid(*scene_, spot + band * up_, -up_, 2 * band);
      if (hit.hit && IsWalkable(hit.normal)) return true;
    }
    return false;
  }

  // The hit's distance is that of the full capsule, and is negative if that is already in it.
  [[nodiscard]] Hit Cast(const Convex& capsule, Vec3 way, float length) const {
    // The thin capsule meets a glancing surface later than the full one.
    const float reach = length + skin_ / kLeastApproach;
    Hit hit = scene_ != nullptr ? SweepSolid(*scene_, capsule, way, reach) : Hit{};
    if (bodies_ != nullptr) bodies_->Sweep(capsule, way, reach, hit);
    MeetBounds(hit, [&](const HalfSpace& wall) { return CastConvex(wall, capsule, way, reach); });
    hit.distance -= skin_ / std::max(-glm::dot(hit.normal, way), kLeastApproach);
    return hit.hit && hit.distance <= length ? hit : Hit{};
  }

  [[nodiscard]] Hit Ray(Vec3 origin, Vec3 way, float length) const {
    Hit hit = scene_ != nullptr ? RaycastSolid(*scene_, origin, way, length) : Hit{};
    if (bodies_ != nullptr) bodies_->Raycast(origin, way, length, hit);
    MeetBounds(hit, [&](const HalfSpace& wall) { return CastRay(wall, origin, way, length); });
    return hit;
  }

  template <class CastAt>
  void MeetBounds(Hit& hit, CastAt&& cast_at) const {
    if (!settings_.world_bounds) return;
    ForEachWall(*settings_.world_bounds, [&](const HalfSpace& wall) {
      const std::optional<CastHit> found = cast_at(wall);
      if (found && found->distance < hit.distance)
        hit = {true, found->distance, found->normal, found->point};
    });
  }

  // From `bottom` above the feet up to the head, less the skin.
  [[nodiscard]] Convex Capsule(Vec3 feet, float bottom) const {
    const float half_height = 0.5F * (height_ - bottom);
    const float radius = std::min(radius_, half_height);
    Convex capsule(Shape(), Pose{feet + (bottom + half_height) * up_});
    capsule.kind = ShapeKind::kCapsule;
    capsule.radius = radius - skin_;
    capsule.half_extents = {0, half_height - radius, 0};
    capsule.axes = Mat3(side_, up_, glm::cross(side_, up_));
    return capsule;
  }

  // A sunflower's spiral, which covers the level unit disc evenly from its centre to its rim.
  [[nodiscard]] Vec3 InDisc(int index, int count) const {
    const float turn = kGoldenAngle * static_cast<float>(index);
    return std::sqrt(static_cast<float>(index) / static_cast<float>(count - 1)) *
           (std::cos(turn) * side_ + std::sin(turn) * glm::cross(side_, up_));
  }

  [[nodiscard]] bool IsLight(BodyId id) const { return id != 0 && bodies_->IsLighter(id, mass_); }
  [[nodiscard]] float Height(Vec3 v) const { return glm::dot(v, up_); }
  [[nodiscard]] Vec3 Flatten(Vec3 v) const { return v - Height(v) * up_; }
  [[nodiscard]] bool IsWalkable(Vec3 normal) const {
    return Height(normal) >= std::cos(max_slope_);
  }

  const SceneState* scene_;
  const BodySearch* bodies_;
  Pushes& pushes_;
  const Settings& settings_;
  const Tuning& tuning_;
  Vec3 up_;
  Vec3 side_;
  bool stop_at_unknown_;
  float mass_;
  float radius_;
  float height_;
  float skin_;
  float max_slope_;  // In radians.
  float knee_;
};

}  // namespace

CharacterResult Walk(const Surroundings& surroundings, const CharacterMove& move, bool stood,
                     Pushes& pushes) {
  return Walker(surroundings, move, pushes).Walk(move.feet, move.displacement, stood);
}

Vec3 Carry(const Surroundings& surroundings, const CharacterMove& move) {
  Pushes pushes;
  return Walker(surroundings, move, pushes).Carry(move.feet, move.displacement);
}

Aabb ReachOf(const CharacterMove& move, const Tuning& tuning, Vec3 up) {
  // It looks for ground a diameter ahead, and may be pushed out by a radius.
  const float around = 3 * *move.radius + glm::length(move.displacement);
  const float below = move.stop_at_unknown ? tuning.lost_depth : *move.max_step;
  const Vec3 low = move.feet - below * up;
  return Inflate(Union(Aabb{low, low}, move.feet + *move.height * up), around);
}

}  // namespace splatcollide
