// Impulses j along a joint's rows change their speeds by K j, where K = J M^-1 J^T. Each joint
// factors its K = L D L^T and solves all its locked rows at once. The free row comes last, so its
// entry of D is its inverse mass while the others hold: that of a door about its hinge. An impulse
// along it comes with those on the locked rows that leave their speeds alone, the last column of
// L^-T. So one joint by itself is exact in one pass, with its motor, spring and limits.
//
// It works in doubles, because K spans the ratio of an arm's square to a body's own inertia.
#include "dynamics/joint_solver.h"

#include <numbers>

namespace splatcollide {
namespace {

using glm::dvec3;

// A row with less than this share of the bodies' freedom left is decided by locks or by others.
constexpr double kLeastFreedom = 1e-9;
// A motor closes the last of the way to its target at this rate, per second.
constexpr double kMotorRate = 30;
// It plans to brake with this share of its strength, as it may carry more than it can feel.
constexpr double kBrakingShare = 0.5;

dvec3 SpinOf(const SolverMass& mass, dvec3 torque) {
  const dvec3 d(mass.inverse_inertia_diagonal);
  const dvec3 m(mass.inverse_inertia_mixed);
  return {d.x * torque.x + m.x * torque.y + m.y * torque.z,
          m.x * torque.x + d.y * torque.y + m.z * torque.z,
          m.y * torque.x + m.z * torque.y + d.z * torque.z};
}

double Sum(dvec3 v) { return v.x + v.y + v.z; }

// Sets an accumulated impulse, and returns by how much it changed.
double Replace(float& impulse, double value) {
  const double before = std::exchange(impulse, static_cast<float>(value));
  return impulse - before;
}

// The share of `more` that can be added to `sum` before its length passes `limit`.
double ShareWithin(dvec3 sum, dvec3 more, double limit) {
  const double before = glm::length(sum);
  const double after = glm::length(sum + more);
  return after <= limit ? 1 : before < limit ? (limit - before) / (after - before) : 0;
}

Joint::Impulses Scaled(Joint::Impulses impulses, float scale) {
  for (float& impulse : impulses.locked) impulse *= scale;
  for (float* impulse : {&impulses.lower, &impulses.upper, &impulses.motor, &impulses.spring}) {
    *impulse *= scale;
  }
  return impulses;
}

}  // namespace

void JointSolver::Link::Prepare(const SolverContext& context) {
  limits_ = joint_->Limits();
  impulses_ = Scaled(joint_->impulses, context.load_scale);
  if (limits_.lower == -kInfinity) impulses_.lower = 0;
  if (limits_.upper == kInfinity) impulses_.upper = 0;
  if (!joint_->has_motor()) impulses_.motor = 0;
  if (!joint_->has_spring()) impulses_.spring = 0;
  acts_on_free_row_ = limits_.lower > -kInfinity || limits_.upper < kInfinity ||
                      joint_->has_motor() || joint_->has_spring();
  if (!context.continues_round) joint_->force = joint_->torque = Vec3(0);
  Measure(context);
}

void JointSolver::Link::Measure(const SolverContext& context) {
  const auto moved = [&](const Side& side) {
    const SolverMotion& motion = context.motions[side.slot];
    return side.end.Moved(motion.shift, motion.turn);
  };
  const JointEnd a = moved(a_);
  const JointEnd b = moved(b_);
  arm_a_ = a.arm;
  locked_count_ =
      ListLockedRows(joint_->kind, a, b, std::span(rows_).first<Joint::kMaxLockedRows>());
  row_count_ = locked_count_ + (acts_on_free_row_ ? 1 : 0);
  if (acts_on_free_row_ || joint_->kind == JointKind::kHinge) {
    rows_[locked_count_] = FreeRow(joint_->kind, a, b, joint_->position);
    if (std::isfinite(rows_[locked_count_].value)) joint_->position = rows_[locked_count_].value;
  }
  Factor(context);
}

void JointSolver::Link::Factor(const SolverContext& context) {
  const SolverMass& a = context.masses[a_.slot];
  const SolverMass& b = context.masses[b_.slot];
  const dvec3 inverse_mass = dvec3(a.inverse_mass) + dvec3(b.inverse_mass);
  for (size_t i = 0; i < row_count_; ++i) {
    const JointRow& row = rows_[i];
    const dvec3 shift = inverse_mass * row.linear;
    const dvec3 spin_a = SpinOf(a, row.angular_a);
    const dvec3 spin_b = SpinOf(b, row.angular_b);
    Column scaled;  // Row i of L D.
    for (size_t j = 0; j <= i; ++j) {
      scaled[j] = glm::dot(rows_[j].linear, shift) + glm::dot(rows_[j].angular_a, spin_a) +
                  glm::dot(rows_[j].angular_b, spin_b);
      for (size_t k = 0; k < j; ++k) scaled[j] -= scaled[k] * lower_triangle_[j][k];
      if (j < i) lower_triangle_[i][j] = scaled[j] * masses_[j];
    }
    const double freedom =
        Sum(inverse_mass) * glm::dot(row.linear, row.linear) +
        Sum(a.inverse_inertia_diagonal) * glm::dot(row.angular_a, row.angular_a) +
        Sum(b.inverse_inertia_diagonal) * glm::dot(row.angular_b, row.angular_b);
    masses_[i] = scaled[i] > kLeastFreedom * freedom ? 1 / scaled[i] : 0;
    free_inverse_mass_ = scaled[i];
  }
  along_free_row_ = {};
  if (!acts_on_free_row_) return;
  along_free_row_[locked_count_] = 1;
  SolveUpper(row_count_, along_free_row_);
}

void JointSolver::Link::SolveUpper(size_t count, Column& values) const {
  for (size_t i = count; i-- > 1;) {
    for (size_t k = 0; k < i; ++k) values[k] -= lower_triangle_[i][k] * values[i];
  }
}

JointSolver::Link::Column JointSolver::Link::Totals() const {
  Column totals{};
  std::copy_n(impulses_.locked.begin(), locked_count_, totals.begin());
  totals[locked_count_] = impulses_.lower - impulses_.upper + impulses_.motor + impulses_.spring;
  return totals;
}

void JointSolver::Link::Apply(const SolverContext& context, const Column& impulses) const {
  JointRow sum;
  for (size_t i = 0; i < row_count_; ++i) {
    sum.linear += impulses[i] * rows_[i].linear;
    sum.angular_a += impulses[i] * rows_[i].angular_a;
    sum.angular_b += impulses[i] * rows_[i].angular_b;
  }
  const auto push = [&](uint32_t slot, dvec3 linear, dvec3 angular) {
    const SolverMass& mass = context.masses[slot];
    context.motions[slot].velocity += Vec3(dvec3(mass.inverse_mass) * linear);
    context.motions[slot].spin += Vec3(SpinOf(mass, angular));
  };
  // Slot 0 is all that is at rest, which not even an overflow may move.
  if (a_.slot != 0) push(a_.slot, sum.linear, sum.angular_a);
  if (b_.slot != 0) push(b_.slot, -sum.linear, -sum.angular_b);
}

double JointSolver::Link::MotorSpeed(const SolverContext& context) const {
  const double position = joint_->position;
  double speed = joint_->motor_speed.value_or(kInfinity);
  if (joint_->motor_target) {
    const double way = *joint_->motor_target - position;
    const double braking = kBrakingShare * motor_max_ * free_inverse_mass_;
    speed = std::min(std::abs(speed), kMotorRate * std::abs(way));
    if (speed > 0)
      speed = std::copysign(std::min(speed, std::sqrt(2 * braking * std::abs(way))), way);
  }
  // It does not fight a limit, which would only strain the joint.
  return std::clamp(speed, std::min(limits_.lower - position, 0.0) / context.substep_seconds,
                    std::max(limits_.upper - position, 0.0) / context.substep_seconds);
}

// Returns the change of the row's impulse. The limits come last, and so have the last word.
double JointSolver::Link::SolveFreeRow(const SolverContext& context, double speed, bool pushes) {
  const double mass = masses_[locked_count_];
  if (mass == 0) return 0;
  const double seconds = context.substep_seconds;
  const double position = joint_->position;
  double change = 0;
  const auto speed_now = [&] { return speed + change * free_inverse_mass_; };

  if (joint_->has_spring() && pushes) {
    // It looks ahead only as far as its stiffness needs, since looking ahead damps.
    const double omega = 2 * std::numbers::pi * joint_->spring_hertz;
    const double step = omega * seconds;
    const double drag = step * (step * std::min(step * step, 1.0) + 2 * joint_->spring_damping);
    const double stretch = position - joint_->motor_target.value_or(joint_->first_position);
    const double free_speed = speed - impulses_.spring * free_inverse_mass_;
    change += Replace(impulses_.spring,
                      -mass * (step * omega * stretch + drag * free_speed) / (1 + drag));
  }
  if (joint_->has_motor()) {
    const double most = motor_max_ * seconds;
    const double wanted = impulses_.motor + mass * (MotorSpeed(context) - speed_now());
    change += Replace(impulses_.motor, std::clamp(wanted, -most, most));
  }
  const double max_push = joint_->is_angular() ? kMaxPushSpin : context.max_push_speed;
  const auto hold = [&](float& impulse, double sign, double gap) {
    if (std::isinf(gap)) return;
    const bool is_soft = pushes && gap < 0;
    const double bias = is_soft ? std::max(context.joint_soft.bias_rate * gap, -max_push)
                                : std::max(gap, 0.0) / seconds;
    const double scale = is_soft ? context.joint_soft.mass_scale : 1;
    const double wanted = scale * (impulse - mass * (sign * speed_now() + bias));
    change += sign * Replace(impulse, std::max(wanted, 0.0));
  };
  hold(impulses_.lower, 1, position - limits_.lower);
  hold(impulses_.upper, -1, limits_.upper - position);
  return change;
}

bool JointSolver::Link::Solve(const SolverContext& context, bool pushes) {
  const SolverMotion& a = context.motions[a_.slot];
  const SolverMotion& b = context.motions[b_.slot];
  const dvec3 velocity = dvec3(a.velocity) - dvec3(b.velocity);
  const dvec3 spin_a(a.spin);
  const dvec3 spin_b(b.spin);
  const auto speed_of = [&](const JointRow& row) {
    return glm::dot(row.linear, velocity) + glm::dot(row.angular_a, spin_a) -
           glm::dot(row.angular_b, spin_b);
  };

  Column speeds{};
  Column changes{};
  for (size_t i = 0; i < locked_count_; ++i) {
    speeds[i] = speed_of(rows_[i]);
    if (pushes) {
      const double max_push = rows_[i].linear == dvec3(0) ? kMaxPushSpin : context.max_push_speed;
      speeds[i] += std::clamp(context.joint_soft.bias_rate * rows_[i].value, -max_push, max_push);
    }
    for (size_t k = 0; k < i; ++k) speeds[i] -= lower_triangle_[i][k] * speeds[k];
    changes[i] = -masses_[i] * speeds[i];
  }
  SolveUpper(locked_count_, changes);
  // The spring gives under the load, but not under what only turns the free row's impulse aside.
  const double scale = pushes ? context.joint_soft.mass_scale : 1;
  const double free_impulse = Totals()[locked_count_];
  for (size_t i = 0; i < locked_count_; ++i) {
    const double load = impulses_.locked[i] - free_impulse * along_free_row_[i];
    changes[i] = scale * changes[i] - (1 - scale) * load;
  }
  const Vec3 velocity_before = a.velocity - b.velocity;
  if (locked_count_ > 0) Apply(context, changes);

  if (acts_on_free_row_) {
    const JointRow& row = rows_[locked_count_];
    const double speed = glm::dot(row.linear, dvec3(a.velocity) - dvec3(b.velocity)) +
                         glm::dot(row.angular_a, dvec3(a.spin)) -
                         glm::dot(row.angular_b, dvec3(b.spin));
    if (const double change = SolveFreeRow(context, speed, pushes); change != 0) {
      Column along = along_free_row_;
      for (double& impulse : along) impulse *= change;
      Apply(context, along);
      for (size_t i = 0; i < locked_count_; ++i) changes[i] += along[i];
    }
  }
  for (size_t i = 0; i < locked_count_; ++i) impulses_.locked[i] += static_cast<float>(changes[i]);
  return context.settled_speed > 0 &&
         LengthSquared(a.velocity - b.velocity - velocity_before) > Square(context.settled_speed);
}

void JointSolver::Link::EndSubstep(const SolverContext& context) {
  Column totals = Totals();
  dvec3 force(0);
  dvec3 torque(0);
  for (size_t i = 0; i < row_count_; ++i) {
    force += totals[i] * rows_[i].linear;
    torque += totals[i] * rows_[i].angular_a;
  }
  force /= context.round_seconds;
  torque = torque / static_cast<double>(context.round_seconds) - glm::cross(arm_a_, force);
  const double share = std::min(ShareWithin(joint_->force, force, joint_->break_force),
                                ShareWithin(joint_->torque, torque, joint_->break_torque));
  joint_->force += Vec3(share * force);
  joint_->torque += Vec3(share * torque);
  if (!(share < 1) || !std::isfinite(Sum(force + torque))) return;
  // It gives back what it could not bear, so that a weak joint does not stop a cannonball.
  joint_->broken = true;
  for (double& total : totals) total *= share - 1;
  Apply(context, totals);
}

void JointSolver::Link::Store(const SolverContext& context) const {
  const Column totals = Totals();
  double sum = glm::length(dvec3(joint_->force)) + glm::length(dvec3(joint_->torque));
  for (const double total : totals) sum += std::abs(total);
  // Extreme ratios of mass and size can overflow; the joint then starts afresh.
  const bool is_sound = sum < kMaxPush;
  joint_->impulses = is_sound ? Scaled(impulses_, context.store_scale) : Joint::Impulses();
  if (!is_sound) joint_->force = joint_->torque = Vec3(0);
}

void JointSolver::Add(Joint& joint, const Side& a, const Side& b, float motor_max) {
  links_.emplace_back(joint, a, b, motor_max);
}

bool JointSolver::Run(SolverPass pass, const SolverContext& context) {
  if (pass == SolverPass::kPrepare) backwards_ = false;
  const bool solves = pass == SolverPass::kPush || pass == SolverPass::kRelax ||
                      pass == SolverPass::kRelaxAgain || pass == SolverPass::kBounce;
  // To and fro, so that a pull travels the length of a chain in either direction.
  if (solves) backwards_ = !backwards_;
  bool unsettled = false;
  for (size_t i = 0; i < links_.size(); ++i) {
    Link& link = links_[backwards_ ? links_.size() - 1 - i : i];
    if (link.broken()) continue;
    Allowance::CountWork();
    if (pass == SolverPass::kPrepare) link.Prepare(context);
    if (pass == SolverPass::kWarmStart) link.WarmStart(context);
    if (pass == SolverPass::kRelax) link.Measure(context);
    if (solves) unsettled |= link.Solve(context, pass == SolverPass::kPush);
    if (pass == SolverPass::kStore) link.Store(context);
  }
  return unsettled;
}

void JointSolver::EndSubstep(const SolverContext& context) {
  for (Link& link : links_) {
    if (!link.broken()) link.EndSubstep(context);
  }
}

}  // namespace splatcollide
