#include "collision/shapes/shape_search.h"
#include "collision/surface/solid_surface.h"
#include "dynamics/round.h"

namespace splatcollide {
namespace {

// The ball whose path is checked is this share of the body's inner radius, so that a body that
// only slides along a surface keeps it clear.
constexpr float kCorePerInnerRadius = 0.5F;
constexpr float kLeastSteepness =
    0.25F;                              // A cosine; it caps how far a glancing move is taken back.
constexpr float kNoGapPerSkin = 1e-3F;  // A gap or a move that is too small to matter.
constexpr int kMaxHaltCorrections = 3;

struct Halt {
  uint32_t body = 0;
  float fraction = 0;  // Of the round.
  uint32_t contact = 0;
};

bool IsFlyingStopBody(const Body& body) {
  return body.dynamic() && body.response == ContactResponse::kStop && !body.asleep;
}

// The share of the round after which the first point of a contact arrives, or infinity.
float ArrivalFraction(const Round& round, uint32_t index) {
  const Contact& contact = round.data.contacts[index];
  const Vec3 travel = round.work.motions[contact.a].travel - round.MotionOf(contact.b).travel;
  const Vec3 turn_a = round.seconds() * round.data.bodies[contact.a].angular_velocity;
  const Vec3 turn_b = contact.b == Contact::kScene
                          ? Vec3(0)
                          : round.seconds() * round.data.bodies[contact.b].angular_velocity;
  const bool b_is_free = contact.b != Contact::kScene && round.data.bodies[contact.b].dynamic();
  float first = kInfinity;
  for (const Patch& patch : round.data.patches[index]) {
    for (uint32_t i = 0; i < patch.count; ++i) {
      const Vec3 arm = patch.arms[i].from_a;
      const float closing = -glm::dot(patch.normal, travel + glm::cross(turn_a, arm) -
                                                        glm::cross(turn_b, arm + patch.arm_offset));
      const float gap = patch.separations[i];
      if (gap < -patch.skin && !b_is_free) return 0;
      if (closing > kNoGapPerSkin * patch.skin && gap < closing) {
        first = std::min(first, std::max(gap, 0.F) / closing);
      }
    }
  }
  return first;
}

const Patch* DeepestPatch(const Patches& patches) {
  return patches.empty() ? nullptr : std::ranges::min_element(patches, {}, &Patch::Separation);
}

void TryToHalt(const Round& round, const Halt& halt) {
  Contact& contact = round.data.contacts[halt.contact];
  Body& body = round.data.bodies[halt.body];
  Motion& motion = round.work.motions[halt.body];
  const bool is_a = contact.a == halt.body;
  const uint32_t other = is_a ? contact.b : contact.a;
  const Body before = body;
  const Motion motion_before = motion;
  body.Move(halt.fraction * motion.travel, halt.fraction * round.seconds() * body.angular_velocity);
  motion.travel = Vec3(0);
  motion.swing = 0;
  FindPatches(round, halt.contact);

  // The patches were planes, so the true surface is a little nearer or further.
  const Patches& patches = round.data.patches[halt.contact];
  const bool other_rests = round.MotionOf(other).travel == Vec3(0);
  for (int i = 0; i < kMaxHaltCorrections && other_rests && !patches.empty(); ++i) {
    const Patch& deepest = *DeepestPatch(patches);
    if (std::abs(deepest.Separation()) < kNoGapPerSkin * motion.skin) break;
    const Vec3 shift = (is_a ? -1.F : 1.F) * deepest.Separation() * deepest.normal;
    body.Move(shift * body.FreeAxes(0), Vec3(0));
    FindPatches(round, halt.contact);
  }
  if (patches.empty()) {
    body = before;
    motion = motion_before;
    contact.slack = 0;
    return;
  }
  if (!std::exchange(contact.touching, true)) {
    Event event = round.data.EventOf(EventKind::kBegin, halt.contact);
    event.impulse = body.mass * std::abs(glm::dot(body.velocity, event.normal));
    round.Report(event);
  }
  body.velocity = body.angular_velocity = Vec3(0);
  body.asleep = body.stopped = true;
  body.anchor = other == Contact::kScene ? 0 : round.data.bodies[other].id;
  round.data.proxies[halt.body].box = Union(round.data.proxies[halt.body].box, body.Bounds());
  round.work.movers_valid = false;
  motion.edited = true;
}

// A ball inside a body, on a straight path. If it meets a surface, the body went too far.
class CorePath {
 public:
  CorePath(const Body& body, Vec3 moved)
      : length_(glm::length(moved)), direction_(moved / length_), core_(Shape(), Pose{}) {
    core_.position = ToWorld(body.pose, body.inner_center) - moved;
    core_.radius = kCorePerInnerRadius * body.inner_radius;
  }

  [[nodiscard]] Aabb Bounds() const {
    return Inflate(
        Union(Aabb{core_.position, core_.position}, core_.position + length_ * direction_),
        core_.radius);
  }

  // These give the share of the path that the body may keep.
  [[nodiscard]] float ShareBefore(const SceneState& scene) const {
    Hit hit = SweepSolid(scene, core_, direction_, length_);
    // A core that starts in the surface may leave it, so long as its centre does not cross.
    if (hit.hit && hit.distance == 0)
      hit = RaycastSolid(scene, core_.position, direction_, length_);
    return hit.hit ? ShareBefore(hit.distance, hit.normal) : 1;
  }
  // The target is a half-space, or a shape and its pose.
  [[nodiscard]] float ShareBefore(const auto&... target) const {
    std::optional<CastHit> hit = CastConvex(target..., core_, direction_, length_);
    if (hit && hit->distance == 0) hit = CastRay(target..., core_.position, direction_, length_);
    return hit ? ShareBefore(hit->distance, hit->normal) : 1;
  }

 private:
  // The body's boundary met the surface earlier than its core did.
  [[nodiscard]] float ShareBefore(float distance, Vec3 normal) const {
    const float steepness = std::max(-glm::dot(normal, direction_), kLeastSteepness);
    return std::max(distance - core_.radius / steepness, 0.F) / length_;
  }

  float length_;
  Vec3 direction_;
  Convex core_;
};

// Taking one of two such bodies back would tear its joints, which is worse than letting them pass.
bool AreOneAssembly(const Round& round, uint32_t a, uint32_t b) {
  const Islands& islands = round.work.solver.islands();
  return round.work.motions[a].jointed && round.work.motions[b].jointed &&
         islands.IndexOf(a) == islands.IndexOf(b);
}

float ShareBeforeBodies(const Round& round, uint32_t self) {
  const Body& body = round.data.bodies[self];
  const Vec3 moved = round.work.motions[self].moved;
  float share = 1;
  for (const SpatialHash* hash : {&round.work.statics, &round.work.movers}) {
    uint32_t budget = 4 * kMinNeighbours;
    hash->ForEachOverlap(CorePath(body, moved).Bounds(), [&](uint32_t index) {
      const Body& other = round.data.bodies[index];
      const Vec3 relative = moved - round.work.motions[index].moved;
      if (index != self && !other.sensor && round.CanMeet(self, index) &&
          !AreOneAssembly(round, self, index) &&
          LengthSquared(relative) > Square(kTunnelPerInnerRadius * body.inner_radius)) {
        share = std::min(share, CorePath(body, relative).ShareBefore(other.shape, other.pose));
      }
      return --budget > 0;
    });
  }
  return share;
}

void TakeBack(Vec3 move, Body& body, Motion& motion) {
  body.Move(-move, Vec3(0));
  motion.moved -= move;
  // Its patches describe the place that it was taken back from.
  motion.swung = kMaxCoordinate;
}

// Whether the centre of any part crosses a mesh on its straight way between two poses.
bool PartCrosses(const Shape& shape, const Pose& from, const Pose& to, const Body& mesh) {
  return std::ranges::any_of(shape.parts(), [&](const PlacedShape& part) {
    const Vec3 center = Convex(part.shape, part.pose).Center();
    const Vec3 start = ToWorld(from, center);
    const Vec3 way = ToWorld(to, center) - start;
    const float length = glm::length(way);
    return length > 0 && CastRay(mesh.shape, mesh.pose, start, way / length, length);
  });
}

// A part that a turn has swung through a mesh would be held on that side, and pull the rest after
// it. The turn is taken back first, since the body's shift was foreseen better.
void UndoCrossingOfParts(const Body& mesh, Vec3 relative, Body& body, Motion& motion) {
  const Vec3 start_center = body.center - relative;
  const Quat end_rotation = body.pose.rotation;
  const auto pose_at = [&](float shift_share, float turn_share) {
    const Quat rotation =
        glm::normalize(glm::slerp(motion.start_rotation, end_rotation, turn_share));
    return Pose{start_center + shift_share * relative - rotation * body.local_center, rotation};
  };
  const Pose start = pose_at(0, 0);
  if (!PartCrosses(body.shape, start, body.pose, mesh)) return;
  constexpr std::array<std::pair<float, float>, 4> kShares = {
      {{1, 0.5F}, {1, 0}, {0.5F, 0}, {0, 0}}};
  for (const auto& [shift_share, turn_share] : kShares) {
    const Pose pose = pose_at(shift_share, turn_share);
    if (PartCrosses(body.shape, start, pose, mesh)) continue;
    TakeBack((1 - shift_share) * relative, body, motion);
    return body.Place(pose);
  }
}

// The normals along which static things pushed on bodies in this round, listed when first asked
// for.
class Backings {
 public:
  explicit Backings(const Round& round) : round_(round) {}

  bool Oppose(uint32_t body, Vec3 move) {
    if (!std::exchange(is_listed_, true)) List();
    const float least = kMinSupportCosine * glm::length(move);
    return std::ranges::any_of(
        std::ranges::equal_range(backings_, body, {}, &Backing::body),
        [&](const Backing& backing) { return -glm::dot(backing.normal, move) > least; });
  }

 private:
  struct Backing {
    uint32_t body = 0;
    Vec3 normal{0};
  };

  void List() {
    for (const uint32_t index : round_.work.awake_contacts) {
      const Contact& contact = round_.data.contacts[index];
      if (contact.b != Contact::kScene && round_.data.bodies[contact.b].kind != BodyKind::kStatic)
        continue;
      for (const Patch& patch : round_.data.patches[index]) {
        if (patch.round_impulse > 0) backings_.push_back({contact.a, patch.normal});
      }
    }
    std::ranges::sort(backings_, {}, &Backing::body);
  }

  const Round& round_;
  std::vector<Backing> backings_;
  bool is_listed_ = false;
};

// A mesh has no inside to push a body back out of, and its patches foresee only the first thing on
// a long way. So every long move is checked, and any of a body that is pressed far into the mesh.
void UndoCrossingOfMeshes(const Round& round) {
  const auto is_mesh = [](const Body& body) {
    return body.shape.kind() == ShapeKind::kTriangleMesh;
  };
  if (std::ranges::none_of(round.data.bodies, is_mesh)) return;
  Backings backings(round);
  for (const uint32_t index : round.work.awake_contacts) {
    const Contact& contact = round.data.contacts[index];
    if (contact.b == Contact::kScene) continue;
    const Body& mesh = round.data.bodies[contact.b];
    if (!is_mesh(mesh) || mesh.sensor) continue;
    Body& body = round.data.bodies[contact.a];
    if (!body.continuous || !body.dynamic() || body.sensor || body.is_character) continue;
    Motion& motion = round.work.motions[contact.a];
    const Vec3 mesh_moved = round.work.motions[contact.b].moved;
    // What is static has the last word, so a mesh does not take a body along into that.
    if (mesh_moved != Vec3(0) && backings.Oppose(contact.a, mesh_moved)) continue;
    const auto relative = [&] { return motion.moved - mesh_moved; };
    const bool is_deep =
        contact.has_patches && DeepestPatch(round.data.patches[index])->Separation() <
                                   -kCorePerInnerRadius * body.inner_radius;
    const float safe = is_deep ? 0 : kCorePerInnerRadius * body.inner_radius;
    if (LengthSquared(relative()) > Square(safe)) {
      const float share = CorePath(body, relative()).ShareBefore(mesh.shape, mesh.pose);
      if (share < 1) TakeBack((1 - share) * relative(), body, motion);
    }
    if (body.shape.kind() == ShapeKind::kCompound && motion.awake && !body.asleep) {
      UndoCrossingOfParts(mesh, relative(), body, motion);
    }
  }
}

}  // namespace

void HaltStopBodies(const Round& round) {
  const WorldData& data = round.data;
  const auto is_flying = [&](uint32_t i) { return IsFlyingStopBody(data.bodies[i]); };
  if (std::ranges::none_of(round.work.awake_bodies, is_flying)) return;
  std::vector<Halt> halts;
  for (const uint32_t index : round.work.awake_contacts) {
    const Contact& contact = data.contacts[index];
    const bool has_b = contact.b != Contact::kScene;
    if (!contact.has_patches || data.bodies[contact.a].sensor ||
        (has_b && data.bodies[contact.b].sensor)) {
      continue;
    }
    for (const uint32_t body : {contact.a, contact.b}) {
      if (body == Contact::kScene || !is_flying(body)) continue;
      const float fraction = ArrivalFraction(round, index);
      if (fraction <= 1) halts.push_back({body, fraction, index});
    }
  }
  if (halts.empty()) return;
  std::ranges::sort(
      halts, {}, [](const Halt& halt) { return std::tie(halt.fraction, halt.contact, halt.body); });
  for (const Halt& halt : halts) {
    if (is_flying(halt.body)) TryToHalt(round, halt);
  }
  for (const uint32_t index : round.work.awake_contacts) {
    const Contact& contact = data.contacts[index];
    const auto has_halted = [&](uint32_t body) {
      return body != Contact::kScene && round.work.motions[body].edited &&
             data.bodies[body].stopped;
    };
    if (has_halted(contact.a) || has_halted(contact.b)) FindPatches(round, index);
  }
}

void UndoTunnelling(const Round& round) {
  for (const uint32_t index : round.work.awake_bodies) {
    Motion& motion = round.work.motions[index];
    Body& body = round.data.bodies[index];
    const float safe_squared = Square(kTunnelPerInnerRadius * body.inner_radius);
    const float moved_squared = LengthSquared(motion.moved);
    if (moved_squared <= safe_squared || !body.continuous || !body.dynamic() || body.sensor)
      continue;
    const bool foreseen = LengthSquared(motion.moved - motion.travel) <= safe_squared;
    const CorePath path(body, motion.moved);
    float share = 1;
    if (std::sqrt(moved_squared) > motion.scene_clearance && (motion.near_scene || !foreseen)) {
      share = path.ShareBefore(round.scene);
    }
    if (!foreseen) {
      share = std::min(share, ShareBeforeBodies(round, index));
      if (round.settings.world_bounds) {
        ForEachWall(*round.settings.world_bounds, [&](const HalfSpace& wall) {
          share = std::min(share, path.ShareBefore(wall));
        });
      }
    }
    // Contacts get their turn after a move that they did not foresee. If they did and still let the
    // body into the surface, it would hang there and gather speed without end.
    if (share == 0 && foreseen) body.velocity = Vec3(0);
    if (share < 1) TakeBack((1 - share) * motion.moved, body, motion);
  }
  UndoCrossingOfMeshes(round);
}

}  // namespace splatcollide
