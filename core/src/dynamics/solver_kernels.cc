// With n the normal from b to a, and r the arms, a point's separation changes at
//   u = n.(va - vb) + (ra x n).wa - (rb x n).wb,
// and an impulse j along n changes u by j / mass, where
//   1 / mass = n.(Ma^-1 + Mb^-1) n + (ra x n).Ia^-1 (ra x n) + (rb x n).Ib^-1 (rb x n).
// Each pass picks j to bring u to a target, keeping the sum of its j positive. Friction acts once
// for a patch, at its centre, with a torque about n in place of the spread of the points.
#include "dynamics/solver_kernels.h"

#include <hwy/cache_control.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dynamics/solver_kernels.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/highway.h>

#include "dynamics/lanes-inl.h"
#include "dynamics/tuning.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

struct Point {
  Vector torque_a, torque_b;  // r x n.
  Vector spin_a, spin_b;      // I^-1 (r x n).
  Float mass;
  Float first_separation;
  Float separation;
  Float impulse;
  Float twist_radius;
};

struct Side {
  Vector inverse_mass;
  SymmetricMatrix inverse_inertia;
  Vector arm;  // To the centre of friction.
};

struct Bounce {
  Float approach;
  Float separation_before;
  Float impulse_before;
  Float target;
};

struct Batch {
  Vector normal;
  Side a, b;
  Float friction, rolling_radius, skin;
  Float friction_mass, twist_mass, rolling_mass;
  Vector friction_impulse, rolling_impulse;
  Float twist_impulse, round_impulse;
  Point points[Patch::kMaxPoints];
  Float restitution;
  Bounce bounces[Patch::kMaxPoints];
};

template <class Record>
struct SlotRows {
  HWY_INLINE auto* operator()(size_t lane) const {
    using Byte = std::conditional_t<std::is_const_v<Record>, const char, char>;
    return reinterpret_cast<Byte*>(records + slots[lane]);
  }
  Record* records;
  const uint32_t* slots;
};

struct PatchRows {
  HWY_INLINE char* operator()(size_t lane) const { return reinterpret_cast<char*>(patches[lane]); }
  Patch* const* patches;
};

using MotionRows = SlotRows<SolverMotion>;
using MassRows = SlotRows<const SolverMass>;

struct Twist {
  Vector linear, angular;
};

// Velocities, or displacements, of both bodies.
struct Twists {
  Twist a, b;
};

HWY_INLINE Twist LoadTwist(const MotionRows& rows, size_t offset) {
  return {LoadQuads(rows, offset).xyz, LoadQuads(rows, offset + 16).xyz};
}

HWY_INLINE Twists LoadTwists(const SolverContext& context, const BatchPlan& plan, size_t offset) {
  return {LoadTwist({context.motions, plan.a.data()}, offset),
          LoadTwist({context.motions, plan.b.data()}, offset)};
}

HWY_INLINE Twists LoadVelocities(const SolverContext& context, const BatchPlan& plan) {
  return LoadTwists(context, plan, offsetof(SolverMotion, velocity));
}

HWY_INLINE void StoreVelocity(const Twist& velocity, const MotionRows& rows) {
  StoreQuads({velocity.linear, Zero()}, rows, offsetof(SolverMotion, velocity));
  StoreQuads({velocity.angular, Zero()}, rows, offsetof(SolverMotion, spin));
}

HWY_INLINE void StoreVelocities(const Twists& v, const SolverContext& context,
                                const BatchPlan& plan) {
  StoreVelocity(v.a, {context.motions, plan.a.data()});
  if (plan.partner == Partner::kDynamic) StoreVelocity(v.b, {context.motions, plan.b.data()});
}

HWY_INLINE Float AlongNormal(const Batch& batch, const Point& point, const Twists& v) {
  return Dot(batch.normal, Sub(v.a.linear, v.b.linear)) +
         (Dot(point.torque_a, v.a.angular) - Dot(point.torque_b, v.b.angular));
}

HWY_INLINE void ApplyAtPoint(const Batch& batch, const Point& point, Float impulse, Twists& v) {
  v.a.linear = AddScaled(v.a.linear, Mul(batch.a.inverse_mass, batch.normal), impulse);
  v.b.linear = SubScaled(v.b.linear, Mul(batch.b.inverse_mass, batch.normal), impulse);
  v.a.angular = AddScaled(v.a.angular, point.spin_a, impulse);
  v.b.angular = SubScaled(v.b.angular, point.spin_b, impulse);
}

HWY_INLINE void ApplyTorque(const Batch& batch, const Vector& torque, Twists& v) {
  v.a.angular = Add(v.a.angular, Mul(batch.a.inverse_inertia, torque));
  v.b.angular = Sub(v.b.angular, Mul(batch.b.inverse_inertia, torque));
}

HWY_INLINE void ApplyAtCenter(const Batch& batch, const Vector& impulse, Twists& v) {
  v.a.linear = Add(v.a.linear, Mul(batch.a.inverse_mass, impulse));
  v.b.linear = Sub(v.b.linear, Mul(batch.b.inverse_mass, impulse));
  v.a.angular = Add(v.a.angular, Mul(batch.a.inverse_inertia, Cross(batch.a.arm, impulse)));
  v.b.angular = Sub(v.b.angular, Mul(batch.b.inverse_inertia, Cross(batch.b.arm, impulse)));
}

// Returns the side's leverage.
HWY_INLINE Float LoadSide(const MassRows& rows, Side& side) {
  const Quad mass = LoadQuads(rows, offsetof(SolverMass, inverse_mass));
  side.inverse_mass = mass.xyz;
  side.inverse_inertia = {LoadQuads(rows, offsetof(SolverMass, inverse_inertia_diagonal)).xyz,
                          LoadQuads(rows, offsetof(SolverMass, inverse_inertia_mixed)).xyz};
  return mass.w;
}

// The change of velocity at the centre of friction that an impulse there makes.
HWY_INLINE Vector Response(const Batch& batch, const Vector& impulse) {
  Twists v{{ZeroVector(), ZeroVector()}, {ZeroVector(), ZeroVector()}};
  ApplyAtCenter(batch, impulse, v);
  return Sub(Add(v.a.linear, Cross(v.a.angular, batch.a.arm)),
             Add(v.b.linear, Cross(v.b.angular, batch.b.arm)));
}

// Friction and rolling each take one mass, that of their lightest direction. Unlike a matrix, this
// keeps a capped impulse exactly against the motion, and survives locked axes.
HWY_INLINE void PrepareFriction(Batch& batch) {
  // Two tangents, after Duff et al. 2017.
  const Vector& n = batch.normal;
  const Float sign = hn::CopySign(Splat(1), n.z);
  const Float p = Splat(-1) / (sign + n.z);
  const Float q = n.x * n.y * p;
  const Vector t1{Splat(1) + sign * n.x * n.x * p, sign * q, hn::Neg(sign * n.x)};
  const Vector t2{q, sign + n.y * n.y * p, hn::Neg(n.y)};
  const Vector response1 = Response(batch, t1);
  const Float k22 = Dot(Response(batch, t2), t2);
  batch.friction_mass =
      InverseOrZero(hn::Max(Dot(response1, t1), k22) + hn::Abs(Dot(response1, t2)));

  const SymmetricMatrix sum{Add(batch.a.inverse_inertia.diagonal, batch.b.inverse_inertia.diagonal),
                            Add(batch.a.inverse_inertia.mixed, batch.b.inverse_inertia.mixed)};
  batch.twist_mass = InverseOrZero(Dot(n, Mul(sum, n)));
  // Gershgorin's bound on the largest eigenvalue.
  const Vector mixed{hn::Abs(sum.mixed.x), hn::Abs(sum.mixed.y), hn::Abs(sum.mixed.z)};
  const Vector rows = Mul(SymmetricMatrix{sum.diagonal, mixed}, {Splat(1), Splat(1), Splat(1)});
  batch.rolling_mass = InverseOrZero(hn::Max(rows.x, hn::Max(rows.y, rows.z)));
}

void Prepare(const SolverContext& context, const BatchPlan& plan, Batch& batch) {
  const PatchRows rows{plan.patches.data()};
  const Float leverage_a = LoadSide({context.masses, plan.a.data()}, batch.a);
  const Float leverage_b = LoadSide({context.masses, plan.b.data()}, batch.b);
  const Quad normal = LoadQuads(rows, offsetof(Patch, normal));
  const Quad offset = LoadQuads(rows, offsetof(Patch, arm_offset));
  const Quad sizes = LoadQuads(rows, offsetof(Patch, rolling_radius));
  batch.normal = normal.xyz;
  batch.friction = normal.w;
  batch.restitution = offset.w;
  batch.rolling_radius = sizes.xyz.x;
  batch.skin = sizes.xyz.y;

  const Float scale = Splat(context.load_scale);
  const Quad friction = LoadQuads(rows, offsetof(Patch, friction_impulse));
  batch.friction_impulse = Scale(friction.xyz, scale);
  batch.twist_impulse = friction.w * scale;
  const Quad rolling = LoadQuads(rows, offsetof(Patch, rolling_impulse));
  batch.rolling_impulse = Scale(rolling.xyz, scale);
  batch.round_impulse = context.continues_round ? rolling.w : Zero();

  const Quad s = LoadQuads(rows, offsetof(Patch, separations));
  const Quad j = LoadQuads(rows, offsetof(Patch, impulses));
  const Float separations[] = {s.xyz.x, s.xyz.y, s.xyz.z, s.w};
  const Float impulses[] = {j.xyz.x, j.xyz.y, j.xyz.z, j.w};
  Quad arms[Patch::kMaxPoints];
  Float deepest = separations[0];
  const Float linear =
      Dot(normal.xyz, Mul(Add(batch.a.inverse_mass, batch.b.inverse_mass), normal.xyz));
  for (uint32_t i = 0; i < plan.points; ++i) {
    arms[i] = LoadQuads(rows, offsetof(Patch, arms) + i * sizeof(Patch::Arm));
    Point& point = batch.points[i];
    point.torque_a = Scale(Cross(arms[i].xyz, normal.xyz), leverage_a);
    point.torque_b = Scale(Cross(Add(arms[i].xyz, offset.xyz), normal.xyz), leverage_b);
    point.spin_a = Mul(batch.a.inverse_inertia, point.torque_a);
    point.spin_b = Mul(batch.b.inverse_inertia, point.torque_b);
    point.mass = arms[i].w * InverseOrZero(linear + Dot(point.torque_a, point.spin_a) +
                                           Dot(point.torque_b, point.spin_b));
    point.first_separation = point.separation = separations[i];
    point.impulse = impulses[i] * scale;
    deepest = hn::IfThenElse(arms[i].w > Zero(), hn::Min(deepest, separations[i]), deepest);
  }

  // The centre of friction leaves out points that stand clear of the deepest.
  const Float falloff = InverseOrZero(batch.skin * Splat(kTouchPerSkin));
  Vector center = ZeroVector();
  Float total = Zero();
  for (uint32_t i = 0; i < plan.points; ++i) {
    const Float height = hn::Max(separations[i], Zero()) - hn::Max(deepest, Zero());
    const Float weight = arms[i].w * hn::Max(Splat(1) - height * falloff, Zero());
    center = AddScaled(center, arms[i].xyz, weight);
    total = total + weight;
  }
  center = Scale(center, InverseOrZero(total));
  batch.a.arm = center;
  batch.b.arm = Add(center, offset.xyz);
  for (uint32_t i = 0; i < plan.points; ++i) {
    const Vector spoke = Sub(arms[i].xyz, center);
    batch.points[i].twist_radius = hn::Sqrt(Dot(spoke, spoke));
  }
  PrepareFriction(batch);
}

void WarmStart(const SolverContext& context, const BatchPlan& plan, const Batch& batch) {
  Twists v = LoadVelocities(context, plan);
  for (uint32_t i = 0; i < plan.points; ++i) {
    ApplyAtPoint(batch, batch.points[i], batch.points[i].impulse, v);
  }
  ApplyAtCenter(batch, batch.friction_impulse, v);
  ApplyTorque(batch, AddScaled(batch.rolling_impulse, batch.normal, batch.twist_impulse), v);
  StoreVelocities(v, context, plan);
}

// A pass changes a point's impulse by -mass * (u + bias) - decay * impulse.
struct Goal {
  Float mass, bias, decay;
};

HWY_INLINE Goal PushGoal(const SolverContext& context, const BatchPlan& plan, const Batch& batch,
                         const Point& point, Float closing_bias) {
  const bool on_static = plan.partner == Partner::kStatic;
  const Softness& soft = on_static ? context.fixed_soft : context.soft;
  const Mask apart = point.separation > Zero();
  Mask rigid = apart;
  Float push = hn::Max(Splat(soft.bias_rate) * point.separation, Splat(-context.max_push_speed));
  if (on_static) {
    // The spring bottoms out, so that no load presses a body through the floor.
    const Float give = batch.skin * Splat(soft.bias_rate * kTouchPerSkin);
    const Mask bottomed =
        point.impulse * Splat(1 - soft.mass_scale) > point.mass * give * Splat(soft.mass_scale);
    push = push + hn::IfThenElseZero(bottomed, give);
    rigid = hn::Or(apart, bottomed);
  }
  const Float scale = hn::IfThenElse(rigid, Splat(1), Splat(soft.mass_scale));
  return {point.mass * scale, hn::IfThenElse(apart, closing_bias, push), Splat(1) - scale};
}

HWY_INLINE void SolveFriction(const BatchPlan& plan, Batch& batch, Float load, Twists& v) {
  Float twist_limit = Splat(kDrillingPerRolling) * batch.rolling_radius * load;
  for (uint32_t i = 0; i < plan.points; ++i) {
    twist_limit = hn::MulAdd(batch.points[i].impulse, batch.points[i].twist_radius, twist_limit);
  }
  twist_limit = twist_limit * batch.friction;
  const Vector spin = Sub(v.a.angular, v.b.angular);
  const Float drilling = Dot(spin, batch.normal);
  const Float twist = hn::Clamp(batch.twist_impulse - batch.twist_mass * drilling,
                                hn::Neg(twist_limit), twist_limit);
  const Float twist_change = twist - batch.twist_impulse;
  const Vector rolling = ClampLength(
      SubScaled(batch.rolling_impulse, SubScaled(spin, batch.normal, drilling), batch.rolling_mass),
      batch.rolling_radius * load);
  ApplyTorque(batch, AddScaled(Sub(rolling, batch.rolling_impulse), batch.normal, twist_change), v);
  batch.twist_impulse = twist;
  batch.rolling_impulse = rolling;

  const Vector relative = Sub(Add(v.a.linear, Cross(v.a.angular, batch.a.arm)),
                              Add(v.b.linear, Cross(v.b.angular, batch.b.arm)));
  const Vector slip = SubScaled(relative, batch.normal, Dot(relative, batch.normal));
  const Vector friction = ClampLength(SubScaled(batch.friction_impulse, slip, batch.friction_mass),
                                      batch.friction * load);
  ApplyAtCenter(batch, Sub(friction, batch.friction_impulse), v);
  batch.friction_impulse = friction;
}

HWY_INLINE Float Load(const BatchPlan& plan, const Batch& batch) {
  Float load = Zero();
  for (uint32_t i = 0; i < plan.points; ++i) load = load + batch.points[i].impulse;
  return load;
}

bool Solve(SolverPass pass, const SolverContext& context, const BatchPlan& plan, Batch& batch) {
  if (pass == SolverPass::kRelax) {
    const Twists moved = LoadTwists(context, plan, offsetof(SolverMotion, shift));
    for (uint32_t i = 0; i < plan.points; ++i) {
      Point& point = batch.points[i];
      point.separation = point.first_separation + AlongNormal(batch, point, moved);
    }
  }
  Goal goals[Patch::kMaxPoints];
  const Float rate = Splat(1 / context.substep_seconds);
  for (uint32_t i = 0; i < plan.points; ++i) {
    const Point& point = batch.points[i];
    // A point that is apart may close its gap in this substep, and no more.
    const Float closing_bias = hn::Max(point.separation, Zero()) * rate;
    if (pass == SolverPass::kPush) {
      goals[i] = PushGoal(context, plan, batch, point, closing_bias);
      continue;
    }
    // One that has not arrived is left alone, or it would slow down before its impact.
    const Mask arrived = hn::Or(point.impulse > Zero(), point.separation <= Zero());
    goals[i] = {hn::IfThenElseZero(arrived, point.mass), closing_bias, Zero()};
    if (pass == SolverPass::kBounce) {
      const Float target = batch.bounces[i].target;
      const Mask near = hn::Or(arrived, point.separation < batch.skin * Splat(kTouchPerSkin));
      goals[i].mass = hn::IfThenElseZero(near, point.mass);
      goals[i].bias = hn::IfThenElse(target > Zero(), hn::Neg(target), closing_bias);
    }
  }

  const bool adds_to_substep = pass == SolverPass::kBounce || pass == SolverPass::kRelaxAgain;
  const Float load_before = adds_to_substep ? Load(plan, batch) : Zero();
  Float impulses_before[Patch::kMaxPoints];
  const uint32_t watched = context.settled_speed > 0 ? plan.points : 0;
  for (uint32_t i = 0; i < watched; ++i) impulses_before[i] = batch.points[i].impulse;
  Twists v = LoadVelocities(context, plan);
  Mask unsettled = hn::FirstN(Tag(), kLanes);
  for (int iteration = 0; iteration < kImpactIterations; ++iteration) {
    Float excess = Zero();
    for (uint32_t i = 0; i < plan.points; ++i) {
      Point& point = batch.points[i];
      const Float wanted = hn::MulAdd(goals[i].mass, AlongNormal(batch, point, v) + goals[i].bias,
                                      goals[i].decay * point.impulse);
      const Float change = hn::IfThenElseZero(unsettled, hn::Neg(hn::Min(wanted, point.impulse)));
      point.impulse = point.impulse + change;
      ApplyAtPoint(batch, point, change, v);
      // The first point is exact until another one changes.
      if (i > 0)
        excess = hn::Max(excess, hn::Abs(change) - point.mass * Splat(context.impact_speed));
    }
    unsettled = excess > Zero();
    if (!Any(unsettled)) break;
  }
  const Float load = Load(plan, batch);
  SolveFriction(plan, batch, load, v);
  StoreVelocities(v, context, plan);
  if (pass != SolverPass::kPush) batch.round_impulse = batch.round_impulse + (load - load_before);
  bool unsettled_point = false;
  for (uint32_t i = 0; i < watched; ++i) {
    const Point& point = batch.points[i];
    unsettled_point |= Any(hn::Abs(point.impulse - impulses_before[i]) >
                           point.mass * Splat(context.settled_speed));
  }
  return unsettled_point;
}

void NoteApproach(const SolverContext& context, const BatchPlan& plan, Batch& batch) {
  const Twists v = LoadVelocities(context, plan);
  for (uint32_t i = 0; i < plan.points; ++i) {
    const Point& point = batch.points[i];
    batch.bounces[i] = {hn::Neg(AlongNormal(batch, point, v)), point.separation, point.impulse,
                        Zero()};
  }
}

bool AimBounce(const SolverContext& context, const BatchPlan& plan, Batch& batch) {
  if (!Any(batch.restitution > Zero())) return false;
  constexpr size_t kOffset = offsetof(SolverMass, acceleration);
  const Float acceleration =
      Dot(batch.normal, Sub(LoadQuads(MassRows{context.masses, plan.a.data()}, kOffset).xyz,
                            LoadQuads(MassRows{context.masses, plan.b.data()}, kOffset).xyz));
  bool any = false;
  for (uint32_t i = 0; i < plan.points; ++i) {
    const Point& point = batch.points[i];
    Bounce& bounce = batch.bounces[i];
    // The speed at the impact itself: u^2 grows by 2 a s over the rest of the gap.
    const Float gain = Splat(2) * acceleration * (point.separation - bounce.separation_before);
    const Float speed =
        hn::Sqrt(hn::Max(hn::MulAdd(bounce.approach, bounce.approach, gain), Zero()));
    const Mask arrived =
        hn::Or(point.impulse > Zero(), point.separation < batch.skin * Splat(0.01F));
    const Mask hit = hn::And(hn::And(bounce.approach > Splat(context.min_bounce_speed), arrived),
                             point.mass > Zero());
    bounce.target = hn::IfThenElseZero(hit, batch.restitution * speed);
    any |= Any(bounce.target > Zero());
  }
  return any;
}

void EndBounce(const SolverContext& context, const BatchPlan& plan, Batch& batch) {
  Float keep = Splat(1);
  for (uint32_t i = 0; i < plan.points; ++i) {
    Point& point = batch.points[i];
    const Float before = batch.bounces[i].impulse_before;
    const Mask struck = point.impulse - before > point.mass * Splat(context.impact_speed);
    point.impulse = hn::IfThenElse(struck, before, point.impulse);
    keep = hn::IfThenZeroElse(struck, keep);
  }
  batch.friction_impulse = Scale(batch.friction_impulse, keep);
  batch.rolling_impulse = Scale(batch.rolling_impulse, keep);
  batch.twist_impulse = batch.twist_impulse * keep;
}

void Store(const SolverContext& context, const BatchPlan& plan, const Batch& batch) {
  const Float scale = Splat(context.store_scale);
  Float s[Patch::kMaxPoints];
  Float j[Patch::kMaxPoints];
  for (uint32_t i = 0; i < Patch::kMaxPoints; ++i) {
    s[i] = i < plan.points ? batch.points[i].separation : Zero();
    j[i] = i < plan.points ? batch.points[i].impulse * scale : Zero();
  }
  const PatchRows rows{plan.patches.data()};
  StoreQuads({{s[0], s[1], s[2]}, s[3]}, rows, offsetof(Patch, separations));
  StoreQuads({{j[0], j[1], j[2]}, j[3]}, rows, offsetof(Patch, impulses));
  StoreQuads({Scale(batch.friction_impulse, scale), batch.twist_impulse * scale}, rows,
             offsetof(Patch, friction_impulse));
  StoreQuads({Scale(batch.rolling_impulse, scale), batch.round_impulse}, rows,
             offsetof(Patch, rolling_impulse));
}

bool RunPass(SolverPass pass, const SolverContext& context, std::span<const BatchPlan> plans,
             void* storage) {
  auto* batch = static_cast<Batch*>(storage);
  bool any = false;
  for (const BatchPlan& plan : plans) {
    if ((pass == SolverPass::kPrepare || pass == SolverPass::kStore) && &plan != &plans.back()) {
      for (const Patch* patch : std::span((&plan)[1].patches).first(kLanes)) {
        hwy::Prefetch(&patch->normal);
        hwy::Prefetch(&patch->arms[2]);
        hwy::Prefetch(&patch->impulses);
        hwy::Prefetch(&patch->round_impulse);
      }
    }
    switch (pass) {
      case SolverPass::kPrepare:
        Prepare(context, plan, *batch);
        break;
      case SolverPass::kWarmStart:
        WarmStart(context, plan, *batch);
        break;
      case SolverPass::kPush:
      case SolverPass::kRelax:
      case SolverPass::kRelaxAgain:
      case SolverPass::kBounce:
        any |= Solve(pass, context, plan, *batch);
        break;
      case SolverPass::kNoteApproach:
        NoteApproach(context, plan, *batch);
        break;
      case SolverPass::kAimBounce:
        any |= AimBounce(context, plan, *batch);
        break;
      case SolverPass::kEndBounce:
        EndBounce(context, plan, *batch);
        break;
      case SolverPass::kStore:
        Store(context, plan, *batch);
        break;
    }
    ++batch;
  }
  return any;
}

}  // namespace

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes

namespace splatcollide::HWY_NAMESPACE {

BatchLayout SolverLayout() { return {lanes::kLanes, sizeof(lanes::Batch)}; }

bool SolverPassKernel(SolverPass pass, const SolverContext& context,
                      std::span<const BatchPlan> plans, void* batches) {
  return lanes::RunPass(pass, context, plans, batches);
}

}  // namespace splatcollide::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(SolverLayout);
HWY_EXPORT(SolverPassKernel);

BatchLayout GetBatchLayout() { return HWY_DYNAMIC_DISPATCH(SolverLayout)(); }

bool RunSolverPass(SolverPass pass, const SolverContext& context, std::span<const BatchPlan> plans,
                   void* batches) {
  return HWY_DYNAMIC_DISPATCH(SolverPassKernel)(pass, context, plans, batches);
}

}  // namespace splatcollide
#endif
