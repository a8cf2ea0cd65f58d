// The order of a round's stages, and those too small for a file of their own.
#include "dynamics/round.h"

#include "collision/surface/solid_surface.h"
#include "geometry/checks.h"

namespace splatcollide {
namespace {

void NoteScene(const Round& round, const Scene& scene) {
  WorldData& data = round.data;
  const Settings& settings = round.settings;
  const SceneRecord was = data.seen;
  SceneRecord& now = data.seen;
  now = {scene.stamp().frame_id,
         SolidRevision(scene.state()),
         was.epoch,
         settings.units_per_meter,
         settings.Gravity(),
         settings.world_bounds.value_or(Aabb{})};
  if (now.frame_id != was.frame_id || now.revision != was.revision) ++now.epoch;
  const bool same_bounds =
      now.world_bounds.min == was.world_bounds.min && now.world_bounds.max == was.world_bounds.max;
  if (same_bounds && now.gravity == was.gravity && now.units_per_meter == was.units_per_meter)
    return;
  round.world.Preserve();
  for (Body& body : data.bodies) {
    if (!body.dynamic() || (body.stopped && same_bounds)) continue;
    body.asleep = body.stopped = false;
    body.rest_seconds = body.on_spot_seconds = 0;
    body.edited = true;
  }
}

void AssignRoles(const Round& round) {
  for (size_t i = 0; i < round.data.bodies.size(); ++i) {
    const Body& body = round.data.bodies[i];
    Role& role = round.work.motions[i].role;
    if (body.sensor) continue;
    if (!body.dynamic() || body.stopped) {
      role = Role::kFixed;
    } else if (!body.asleep && body.pushable()) {
      role = Role::kPushed;
    }
  }
}

// The height along `up` below which a falling body is lost.
float LostHeight(const Round& round, Vec3 up) {
  if (round.settings.world_bounds || round.data.seen.gravity == Vec3(0)) return -kInfinity;
  Aabb known = SolidBounds(round.scene);
  for (const Body& body : round.data.bodies) {
    if (body.dynamic()) continue;
    if (body.shape.kind() != ShapeKind::kPlane) {
      known = Union(known, body.Bounds());
    } else if (glm::dot(HalfSpace::Of(body.shape, body.pose).normal, up) > 1e-3F) {
      return -kInfinity;
    }
  }
  if (known.empty()) return -kInfinity;
  for (const Joint& joint : round.data.joints) {
    if (joint.b == 0) known = Union(known, joint.frame_b.position);
  }
  return glm::dot(glm::min(up * known.min, up * known.max), Vec3(1)) - round.tuning.lost_depth;
}

void RemoveLostBodies(const Round& round) {
  const Vec3 up = UpOf(round.settings);
  std::optional<float> lost_height;
  std::vector<WorldState::Fate> fates;
  for (const uint32_t index : round.work.awake_bodies) {
    const Body& body = round.data.bodies[index];
    bool lost = !IsCoordinate(body.pose.position);
    if (!lost && body.dynamic() && !body.pressed && glm::dot(body.velocity, up) < 0) {
      if (!lost_height) lost_height = LostHeight(round, up);
      lost = glm::dot(body.center, up) + body.radius < *lost_height;
    }
    if (!lost) continue;
    fates.resize(round.data.bodies.size(), WorldState::Fate::kKept);
    fates[index] = WorldState::Fate::kRemoved;
    if (!body.is_copy)
      round.Report({EventKind::kLost, round.data.clock.tick, body.id, 0, body.pose.position});
  }
  if (!fates.empty()) round.world.Drop(fates);
}

void ReportPendingEvents(const Round& round) {
  if (!round.data.pending_events.empty()) round.world.Preserve();
  for (Event& event : round.data.pending_events) {
    event.tick = round.data.clock.tick;
    round.Report(event);
  }
  round.data.pending_events.clear();
}

void RunRound(const Round& round, bool step_has_more_rounds) {
  Allowance::CheckCancelled();
  ++round.data.clock.rounds;
  RemoveAbandonedCharacters(round);
  ReportPendingEvents(round);
  WakeOnSceneChange(round);
  WakeIslands(round.data, round.work.waking_islands);
  PredictMotions(round);
  if (round.work.awake_bodies.empty()) return;
  round.world.index_valid = false;
  round.world.IndexJoints();
  UpdateContactList(round);
  ListAwakeContacts(round);
  UpdatePatches(round);
  HaltStopBodies(round);
  if (WakeOnTouch(round)) ListAwakeContacts(round);
  SteerCharacters(round);
  AssignRoles(round);
  round.work.solver.Solve(round);
  MoveFreeBodies(round);
  UndoTunnelling(round);
  WalkCharacters(round);
  ReportContacts(round, step_has_more_rounds);
  PutIslandsToSleep(round);
  RemoveBrokenJoints(round);
  WakeIslands(round.data, round.work.waking_islands);
  RemoveLostBodies(round);
  ReportPendingEvents(round);
}

}  // namespace

void RunSteps(Round& round, const Scene& scene, double dt, uint32_t steps, uint32_t substeps) {
  NoteScene(round, scene);
  const uint32_t rounds = (substeps + kSubstepsPerRound - 1) / kSubstepsPerRound;
  round.substep_seconds = static_cast<float>(dt / substeps);
  for (uint32_t step = 0; step < steps; ++step) {
    ++round.data.clock.tick;
    round.data.clock.time += dt;
    for (uint32_t i = 0; i < rounds; ++i) {
      round.substeps = substeps / rounds + (i < substeps % rounds ? 1 : 0);
      RunRound(round, i + 1 < rounds);
    }
    round.work.begin_events.clear();
  }
  assert(IsConsistent(round.data));
}

}  // namespace splatcollide
