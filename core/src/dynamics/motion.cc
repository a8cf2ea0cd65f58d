// Where bodies are expected to go, and moving them to where they went.
#include "dynamics/round.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

constexpr size_t kBodiesPerTask = 1024;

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

}  // namespace

void Predict(const Round& round, const Body& body, float seconds, Motion& motion) {
  motion.travel = seconds * body.velocity;
  motion.swing = std::min(1.F, seconds * glm::length(body.angular_velocity)) * body.swing_radius;
  // What is held up is not expected to fall.
  if (body.pressed && body.force == Vec3(0) && !body.has_lasting_force()) return;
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
  if (!awake.empty()) round.world.Preserve();
  ForEachRange(awake.size(), kBodiesPerTask, {}, [&](size_t begin, size_t end) {
    for (const uint32_t index : awake.subspan(begin, end - begin)) {
      Body& body = round.data.bodies[index];
      work.motions[index].edited = std::exchange(body.edited, false);
      work.motions[index].start_rotation = body.pose.rotation;
      Predict(round, body, round.seconds(), work.motions[index]);
    }
  }).IgnoreError();
}

void MoveBody(const Round& round, uint32_t index, SolverMotion result, float seconds) {
  Body& body = round.data.bodies[index];
  Motion& motion = round.work.motions[index];
  if (body.asleep) return;
  // Extreme ratios of mass and size can overflow; the body then stays where it is.
  if (!std::isfinite(LengthSquared(result.velocity) + LengthSquared(result.spin) +
                     LengthSquared(result.shift) + LengthSquared(result.turn))) {
    result = {};
  }
  body.velocity = result.velocity;
  body.angular_velocity = result.spin;
  const Vec3 shift = ClampLength(result.shift, 2 * round.tuning.max_speed * seconds);
  // Impulses were found for the pose at the start, so all precession comes after them. With half of
  // it before, their torque would lag, and a top would sink.
  if (body.dynamic()) body.Precess(0.5F * seconds);
  result.turn += seconds * (body.angular_velocity - result.spin);
  body.Move(shift, result.turn);
  if (body.dynamic()) body.Precess(0.5F * seconds);
  body.LimitVelocity(round.tuning);
  motion.moved += shift;
  motion.swung += body.swing_radius * glm::length(result.turn);
  if (!body.can_sleep || !body.dynamic()) return;
  body.net_shift += shift;
  body.net_turn += result.turn;
}

void MoveFreeBodies(const Round& round) {
  const std::span<const uint32_t> awake = round.work.awake_bodies;
  ForEachRange(awake.size(), kBodiesPerTask, {}, [&](size_t begin, size_t end) {
    for (const uint32_t index : awake.subspan(begin, end - begin)) {
      if (round.work.solver.islands().IndexOf(index) != Islands::kNone) continue;
      MoveBody(round, index, FlyFreely(round, round.data.bodies[index]), round.seconds());
    }
  }).IgnoreError();
}

}  // namespace splatcollide
