// Bodies that touch form an island, which sleeps once all of it has rested, and wakes as one.
#include "collision/contacts/scene_manifolds.h"
#include "collision/surface/solid_surface.h"
#include "dynamics/round.h"

namespace splatcollide {
namespace {

// Whether the surface has left a place that the body rests on, or has risen into the body.
bool HasLostItsPlace(const Round& round, const Body& body, const Patches& patches) {
  const float change = round.tuning.surface_change;
  float deepest = 0;
  for (const Patch& patch : patches) {
    deepest = std::min(deepest, patch.Separation());
    for (uint32_t i = 0; i < patch.count; ++i) {
      if (body.stopped ? patch.separations[i] > kTouchPerSkin * patch.skin
                       : patch.impulses[i] == 0) {
        continue;
      }
      const Vec3 point = body.center + patch.arms[i].from_a - patch.separations[i] * patch.normal;
      if (IsOnBounds(round.settings, point, change) || NearestSolid(round.scene, point, change))
        continue;
      const Vec3 last_seen = body.support ? body.support->point : point;
      if (!MayGoOn(round.scene, {last_seen, patch.normal}, point, round.Unseen())) return true;
    }
  }
  if (body.stopped) return false;
  const float touch = kTouchPerSkin * body.Skin(round.tuning);
  const SceneSearch search{.touch = touch, .unseen = round.Unseen()};
  bool invaded = false;
  ForEachConvex(body.shape, body.pose, [&](const Convex& piece) {
    for (const SceneManifold& found : FindSceneManifolds(round.scene, piece, search).manifolds) {
      const Manifold& manifold = found.manifold;
      for (uint32_t i = 0; i < manifold.count; ++i) {
        invaded |= manifold.points[i].separation < deepest - change;
      }
    }
  });
  return invaded;
}

bool Joins(const Patches& patches, Vec3 travel, float swing) {
  return std::ranges::any_of(patches, [&](const Patch& patch) {
    const float closing = swing + std::max(0.F, -glm::dot(patch.normal, travel));
    return patch.Separation() - closing < kTouchPerSkin * patch.skin;
  });
}

// Also keeps the body's record of its time on the spot.
bool IsAtRest(const Round& round, const Motion& motion, float speed, Body& body) {
  const float sleep_speed = round.tuning.sleep_speed;
  body.on_spot_seconds += round.seconds();
  const float strayed =
      glm::length(body.net_shift) + body.swing_radius * glm::length(body.net_turn);
  if (strayed > std::min(kSkinPerSize * body.radius, round.tuning.max_skin) ||
      !(speed < kRockingSpeedFactor * sleep_speed)) {
    body.net_shift = body.net_turn = Vec3(0);
    body.on_spot_seconds = 0;
  }
  if (motion.touching) return speed < sleep_speed || body.on_spot_seconds > kRockingSeconds;
  // What drifts through free space goes on, however slowly.
  return speed <= (motion.jointed ? kHangingSleepSpeedShare * sleep_speed : 0);
}

// Returns whether any body has rested long enough.
bool TimeRest(const Round& round) {
  bool any = false;
  for (const uint32_t index : round.work.awake_bodies) {
    Body& body = round.data.bodies[index];
    const Motion& motion = round.work.motions[index];
    if (body.asleep) continue;
    if (!body.dynamic()) {
      body.asleep = body.velocity == Vec3(0) && body.angular_velocity == Vec3(0);
      continue;
    }
    if (!body.can_sleep) continue;
    // The move also shows what the springs pushed, which leaves no velocity.
    const float speed =
        std::max(glm::length(body.velocity), glm::length(motion.moved) / round.seconds()) +
        glm::length(body.angular_velocity) * body.radius;
    const bool rests =
        IsAtRest(round, motion, speed, body) && !motion.driven && !body.has_lasting_force();
    body.rest_seconds = rests ? body.rest_seconds + round.seconds() : 0;
    any |= body.rest_seconds >= kSleepSeconds;
  }
  return any;
}

}  // namespace

void WakeOnSceneChange(const Round& round) {
  WorldData& data = round.data;
  const auto is_due = [&](const Body& body) {
    return body.asleep && body.scene_epoch != data.seen.epoch && body.dynamic() && !body.sensor;
  };
  const auto due = static_cast<uint32_t>(std::ranges::count_if(data.bodies, is_due));
  if (due == 0) return;
  round.world.Preserve();
  const uint32_t period =
      std::bit_floor(std::min(due / kSleepChecksPerRound + 1, kMaxSleepCheckPeriod));
  for (size_t i = 0; i < data.contacts.size(); ++i) {
    const Contact& contact = data.contacts[i];
    if (contact.b != Contact::kScene || ((contact.a + data.clock.rounds) & (period - 1)) != 0)
      continue;
    Body& body = data.bodies[contact.a];
    if (!is_due(body)) continue;
    Allowance::CountWork();
    body.scene_epoch = data.seen.epoch;
    const uint64_t revision = SolidRevision(round.scene, data.proxies[contact.a].box);
    // With no surface there, space may yet have been seen empty.
    const bool unchanged = std::exchange(body.local_revision, revision) == revision &&
                           !(contact.has_patches && revision == 0) &&
                           !(body.support && body.support->in_use);
    if (!unchanged && HasLostItsPlace(round, body, data.patches[i])) {
      Wake(body, round.work.waking_islands);
    }
  }
}

bool WakeOnTouch(const Round& round) {
  WorldData& data = round.data;
  Workspace& work = round.work;
  if (work.awake_bodies.size() == data.bodies.size()) return false;
  WakeJointed(round);
  for (const uint32_t index : work.awake_contacts) {
    const Contact& contact = data.contacts[index];
    if (!contact.has_patches || contact.b == Contact::kScene) continue;
    const Motion& a = work.motions[contact.a];
    const Motion& b = work.motions[contact.b];
    if (a.awake && b.awake) continue;
    Body& sleeper = data.bodies[a.awake ? contact.b : contact.a];
    const Body& waker = data.bodies[a.awake ? contact.a : contact.b];
    if (sleeper.asleep && sleeper.pushable() && !waker.sensor &&
        (contact.touching || Joins(data.patches[index], a.travel - b.travel, a.swing + b.swing))) {
      Wake(sleeper, work.waking_islands);
    }
  }
  if (work.waking_islands.empty()) return false;
  WakeIslands(data, work.waking_islands);
  for (uint32_t i = 0; i < data.bodies.size(); ++i) {
    if (work.motions[i].awake || data.bodies[i].asleep) continue;
    work.motions[i] = {.skin = work.motions[i].skin, .awake = true};
    work.awake_bodies.push_back(i);
  }
  return true;
}

void WakeOnRelease(const Round& round, const Contact& contact) {
  if (contact.b == Contact::kScene) return;
  for (const auto& [self, other] : {std::pair(contact.a, contact.b), {contact.b, contact.a}}) {
    Body& body = round.data.bodies[self];
    const Body& holder = round.data.bodies[other];
    if (body.asleep && body.dynamic() && !body.sensor && !holder.sensor &&
        (!body.stopped || body.anchor == holder.id)) {
      Wake(body, round.work.waking_islands);
    }
  }
}

void PutIslandsToSleep(const Round& round) {
  if (!TimeRest(round)) return;
  WorldData& data = round.data;
  Islands& islands = round.work.solver.islands();
  const auto has_rested = [](const Body& body) {
    return body.asleep || body.rest_seconds >= kSleepSeconds;
  };
  for (Island& island : islands.list()) island.rested = true;
  for (const uint32_t body : islands.members()) {
    islands.Of(body).rested &= has_rested(data.bodies[body]);
  }
  // Nothing rests against a kinematic body that moves.
  islands.ForEachEdge([&](const Edge& edge) {
    Island& island = islands.Of(edge.a);
    if (!island.rested || edge.b == Contact::kScene || has_rested(data.bodies[edge.b])) return;
    island.rested = !edge.is_joint() && !data.contacts[edge.source].touching &&
                    !Joins(data.patches[edge.source], Vec3(0), 0);
  });
  for (const uint32_t index : round.work.awake_bodies) {
    Body& body = data.bodies[index];
    const Island* island = islands.IndexOf(index) == Islands::kNone ? nullptr : &islands.Of(index);
    if (body.asleep || !(island != nullptr ? island->rested : has_rested(body))) continue;
    body.asleep = true;
    body.anchor = island != nullptr ? data.bodies[island->first_body].id : body.id;
    body.velocity = body.angular_velocity = Vec3(0);
  }
}

}  // namespace splatcollide
