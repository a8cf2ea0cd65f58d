#include <absl/cleanup/cleanup.h>

#include "collision/solid_surface.h"
#include "dynamics/round.h"
#include "geometry/checks.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

constexpr size_t kBodiesPerTask = 1024;

void NoteScene(const Scene& scene, WorldData& data, Backup& backup) {
  const Settings& settings = scene.settings();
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
  backup.Preserve();
  for (Body& body : data.bodies) {
    if (!body.dynamic() || (body.stopped && same_bounds)) continue;
    body.asleep = body.stopped = false;
    body.rest_seconds = body.on_spot_seconds = 0;
    body.edited = true;
  }
}

void PredictMotion(const Round& round, Body& body, Motion& motion) {
  const float seconds = round.seconds();
  motion.edited = std::exchange(body.edited, false);
  if (body.dynamic()) body.Precess(0.5F * seconds);
  motion.travel = seconds * body.velocity;
  motion.swing = std::min(1.F, seconds * glm::length(body.angular_velocity)) * body.swing_radius;
  // What is held up is not expected to fall.
  if (body.pressed && body.force == Vec3(0)) return;
  const Drive drive = DriveOf(body, round.tuning, round.data.seen.gravity, seconds);
  motion.travel += 0.5F * seconds * drive.velocity_gain;
}

// An edited body takes part in one round even if it is static, to bring its contacts up to date.
void PredictMotions(const Round& round) {
  Workspace& work = round.work;
  work.motions.resize(round.data.bodies.size());
  work.awake_bodies.clear();
  for (uint32_t i = 0; i < round.data.bodies.size(); ++i) {
    const Body& body = round.data.bodies[i];
    Motion& motion = work.motions[i];
    motion = {.skin = body.Skin(round.tuning), .awake = !body.asleep || body.edited};
    if (motion.awake) work.awake_bodies.push_back(i);
  }
  const std::span<const uint32_t> awake = work.awake_bodies;
  if (!awake.empty()) round.backup.Preserve();
  ForEachRange(awake.size(), kBodiesPerTask, {}, [&](size_t begin, size_t end) {
    for (const uint32_t index : awake.subspan(begin, end - begin)) {
      PredictMotion(round, round.data.bodies[index], work.motions[index]);
    }
  }).IgnoreError();
}

void SolveContacts(const Round& round) {
  WorldData& data = round.data;
  Solver& solver = round.work.solver;
  const std::span lists = solver.EmptyLists(round.ContactTaskCount());
  round.ForEachAwakeContact(64, [&](size_t task, uint32_t index) {
    const Contact& contact = data.contacts[index];
    if (!contact.has_patches) return;
    const Motion& a = round.work.motions[contact.a];
    const Motion& b = round.MotionOf(contact.b);
    const bool solved = (a.role == Role::kPushed || b.role == Role::kPushed) &&
                        a.role != Role::kAbsent && b.role != Role::kAbsent && !contact.walked;
    for (Patch& patch : data.patches[index]) {
      if (solved) {
        lists[task].push_back({&patch, contact.a, contact.b, static_cast<uint16_t>(patch.count),
                               patch.restitution > 0});
      } else {
        patch.round_impulse = 0;
      }
    }
  });
  const float ratio = data.substep_seconds > 0 ? round.substep_seconds / data.substep_seconds : 1;
  solver.Solve({data.bodies, round.tuning, data.seen.gravity, round.substeps, round.substep_seconds,
                std::min(ratio, 4.F)});
  data.substep_seconds = round.substep_seconds;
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

// With no contact the trapezoid rule applies, which makes a fall an exact parabola.
SolverMotion FlyFreely(const Round& round, const Body& body) {
  const Drive drive = DriveOf(body, round.tuning, round.data.seen.gravity, round.substep_seconds);
  SolverMotion motion{body.velocity, body.angular_velocity};
  const float half = 0.5F * round.substep_seconds;
  for (uint32_t i = 0; i < round.substeps; ++i) {
    const Vec3 velocity = (motion.velocity + drive.velocity_gain) * drive.linear_damping;
    const Vec3 spin = (motion.spin + drive.spin_gain) * drive.angular_damping;
    motion = {velocity, spin, motion.shift + half * (motion.velocity + velocity),
              motion.turn + half * (motion.spin + spin)};
  }
  return motion;
}

void MoveBodies(const Round& round) {
  const std::span<const uint32_t> awake = round.work.awake_bodies;
  ForEachRange(awake.size(), kBodiesPerTask, {}, [&](size_t begin, size_t end) {
    for (const uint32_t index : awake.subspan(begin, end - begin)) {
      Body& body = round.data.bodies[index];
      Motion& motion = round.work.motions[index];
      if (body.asleep) continue;
      const SolverMotion* solved = round.work.solver.ResultOf(index);
      SolverMotion result = solved != nullptr ? *solved : FlyFreely(round, body);
      // Extreme ratios of mass and size can overflow; the body then stays where it is.
      if (!std::isfinite(LengthSquared(result.velocity) + LengthSquared(result.spin) +
                         LengthSquared(result.shift) + LengthSquared(result.turn))) {
        result = {};
      }
      body.velocity = result.velocity;
      body.angular_velocity = result.spin;
      motion.moved = ClampLength(result.shift, 2 * round.tuning.max_speed * round.seconds());
      body.Move(motion.moved, result.turn);
      if (body.dynamic()) body.Precess(0.5F * round.seconds());
      body.LimitVelocity(round.tuning);
      motion.swung = body.swing_radius * glm::length(result.turn);
      if (!body.can_sleep || !body.dynamic()) continue;
      body.net_shift += motion.moved;
      body.net_turn += result.turn;
    }
  }).IgnoreError();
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
  return glm::dot(glm::min(up * known.min, up * known.max), Vec3(1)) - round.tuning.lost_depth;
}

void RemoveLostBodies(const Round& round, WorldState& world) {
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
    round.Report({EventKind::kLost, round.data.tick, body.id, 0, body.pose.position});
  }
  if (fates.empty()) return;
  world.Drop(fates);
  ++round.data.shapes_revision;
}

void ReportPendingEvents(const Round& round) {
  if (!round.data.pending_events.empty()) round.backup.Preserve();
  for (Event& event : round.data.pending_events) {
    event.tick = round.data.tick;
    round.Report(event);
  }
  round.data.pending_events.clear();
}

void RunRound(const Round& round, WorldState& world, bool step_has_more_rounds) {
  Allowance::CheckCancelled();
  ++round.data.rounds;
  RemoveAbandonedCharacters(round, world);
  ReportPendingEvents(round);
  WakeOnSceneChange(round);
  WakeIslands(round.data, round.work.waking_islands);
  PredictMotions(round);
  if (round.work.awake_bodies.empty()) return;
  world.index_valid = false;
  UpdateContactList(round);
  ListAwakeContacts(round);
  UpdatePatches(round);
  HaltStopBodies(round);
  if (WakeOnTouch(round)) ListAwakeContacts(round);
  SteerCharacters(round);
  AssignRoles(round);
  SolveContacts(round);
  MoveBodies(round);
  UndoTunnelling(round);
  WalkCharacters(round);
  ReportContacts(round, step_has_more_rounds);
  PutIslandsToSleep(round);
  WakeIslands(round.data, round.work.waking_islands);
  RemoveLostBodies(round, world);
  ReportPendingEvents(round);
}

void RunSteps(Round& round, WorldState& world, double dt, uint32_t steps, uint32_t substeps) {
  const uint32_t rounds = (substeps + kSubstepsPerRound - 1) / kSubstepsPerRound;
  round.substep_seconds = static_cast<float>(dt / substeps);
  for (uint32_t step = 0; step < steps; ++step) {
    ++round.data.tick;
    round.data.time += dt;
    for (uint32_t i = 0; i < rounds; ++i) {
      round.substeps = substeps / rounds + (i < substeps % rounds ? 1 : 0);
      RunRound(round, world, i + 1 < rounds);
    }
    round.work.begin_events.clear();
  }
}

}  // namespace

absl::StatusOr<StepEvents> World::Step(const Scene& scene, double dt, uint32_t steps,
                                       const CancelCheck& cancelled, const StepGuard& guard) {
  SPLATCOLLIDE_RETURN_IF_ERROR(
      CheckRange("dt", dt, kMinStepSeconds, kMaxSubsteps / kSubstepsPerSecond));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("steps", steps, 1, kMaxSubsteps));
  // The allowance keeps a dt that was rounded to a float from costing one more substep.
  const auto substeps = static_cast<uint32_t>(std::ceil(dt * kSubstepsPerSecond * (1 - 1e-7)));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("dt * steps, in substeps of at most 1/240 s,",
                                          static_cast<double>(substeps) * steps, 1, kMaxSubsteps));

  WorldData& data = state_->data;
  StepEvents events;
  Backup backup(*state_, cancelled || guard.may_grow || guard.accept);
  Allowance allowance(&cancelled, &guard.may_grow);
  bool accepted = false;
  absl::Cleanup settle = [&] {
    const Allowance::Scope scope(&allowance);
    if (!accepted) backup.Restore();
    Allowance::GiveBytes(events.events.capacity() * sizeof(Event));
    state_->metered_bytes += allowance.bytes();
  };
  SPLATCOLLIDE_RETURN_IF_ERROR(allowance.Run([&] {
    Round round{data, state_->work, backup, events, scene.state(), scene.settings(), Tuning(scene)};
    NoteScene(scene, data, backup);
    RunSteps(round, *state_, dt, steps, substeps);
  }));
  if (guard.accept) SPLATCOLLIDE_RETURN_IF_ERROR(guard.accept(events));
  if (cancelled && cancelled()) return absl::CancelledError("the call was cancelled");
  accepted = true;
  std::move(settle).Invoke();
  for (Body& body : data.bodies) body.force = body.torque = Vec3(0);
  return events;
}

}  // namespace splatcollide
