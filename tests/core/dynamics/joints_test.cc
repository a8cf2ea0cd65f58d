// Joints against closed forms, on a plane and on scanned ground.
#include <gmock/gmock.h>

#include <numbers>

#include "simulation.h"

namespace splatcollide::testing {
namespace {

using ::testing::HasSubstr;

constexpr float kPi = std::numbers::pi_v<float>;

using Joints = OnGround;
INSTANTIATE_TEST_SUITE_P(, Joints, kEveryGround, GroundName);

float Gap(const JointState& joint) { return glm::distance(joint.anchor, joint.anchor_b); }

// The mean time between the moments at which `value` rises through 0.
template <class Value>
double PeriodOf(Simulation& sim, double seconds, Value&& value) {
  std::vector<double> crossings;
  double before = value();
  for (int i = 0; i < seconds / kDt; ++i) {
    sim.Step();
    const double now = value();
    if (before < 0 && now >= 0) crossings.push_back(sim.world.time() - kDt * now / (now - before));
    before = now;
  }
  EXPECT_GE(crossings.size(), 3);
  return crossings.size() < 2
             ? 0
             : (crossings.back() - crossings[0]) / static_cast<double>(crossings.size() - 1);
}

// A leaf 0.9 m wide and 2 m high, of 25 kg, hinged about y at the origin.
struct Door {
  static constexpr float kInertia = 25 * (0.9F * 0.9F / 3 + 0.04F * 0.04F / 12);

  Door(Simulation& sim, const JointProperties& properties)
      : leaf(sim.Add(*Shape::Box({0.45, 1, 0.02}), {0.45, 1.05, 0}, {.mass = 25})),
        hinge(sim.Join(
            {JointKind::kHinge, leaf, 0, Vec3(0, 1.8, 0), {}, Vec3(0, 1, 0), properties})) {}

  BodyId leaf;
  JointId hinge;
};

TEST_P(Joints, APendulumKeepsItsPeriodLengthAndSwing) {
  const Vec3 pivot(0, 2, 0);
  for (const JointKind kind : {JointKind::kDistance, JointKind::kBall, JointKind::kHinge}) {
    for (const float swing : {0.1F, 1.F, 1.5F}) {
      SCOPED_TRACE(ToText(Vec3(static_cast<int>(kind), swing, 0)));
      const Vec3 start = pivot + Vec3(std::sin(swing), -std::cos(swing), 0);
      const BodyId bob = sim.Add(Ball(0.02F), start);
      sim.Join({kind, bob, 0, kind == JointKind::kDistance ? start : pivot, pivot, Vec3(0, 0, 1)});
      float most_error = 0;
      const double period = PeriodOf(sim, 10, [&] {
        most_error = std::max(most_error, std::abs(glm::distance(sim.Position(bob), pivot) - 1));
        return sim.Position(bob).x;
      });
      const double exact = 4 * std::comp_ellint_1(std::sin(swing / 2.0)) / std::sqrt(kGravity);
      EXPECT_NEAR(period / exact, 1, 0.01);
      EXPECT_LT(most_error, 0.002);
      const BodyState end = sim.Get(bob);
      const float energy = end.pose.position.y - 1 + LengthSquared(end.velocity) / (2 * kGravity);
      EXPECT_NEAR(energy / (start.y - 1), 1, 0.06);
      sim.Edit(RemoveBody{bob});
    }
  }
}

TEST_P(Joints, AChainThatCarriesTwentyLinksHardlyStretches) {
  const Vec3 top(0, 2, 0);
  for (const JointKind kind : {JointKind::kBall, JointKind::kHinge, JointKind::kDistance}) {
    for (const Shape& link : {Ball(0.02F), *Shape::Capsule(0.015F, 0.035F)}) {
      for (const float angle : {0.F, kPi / 2}) {
        SCOPED_TRACE(ToText(Vec3(static_cast<int>(kind), link.radius(), angle)));
        const Quat turn = glm::angleAxis(angle, Vec3(0, 0, 1));
        const Vec3 along = turn * Vec3(0, -0.1, 0);
        std::vector<BodyId> links;
        for (int i = 0; i <= 10; ++i) {
          const Vec3 joint = top + static_cast<float>(i) * along;
          const BodyId last = links.empty() ? 0 : links.back();
          links.push_back(i < 10 ? sim.Add(link, joint + 0.5F * along, {.mass = 1}, turn)
                                 : sim.Add(Cube(0.05F), joint + 0.5F * along, {.mass = 20}, turn));
          if (kind == JointKind::kDistance) {
            sim.Join({kind, links.back(), last, {}, last == 0 ? std::optional(top) : std::nullopt});
          } else {
            sim.Join({kind, links.back(), last, joint, {}, Vec3(0, 0, 1)});
          }
        }
        float longest = 0;
        for (int i = 0; i < 180; ++i) {
          sim.Step();
          float length = kind == JointKind::kDistance ? 0 : 1.05F;
          for (const JointState& joint : sim.world.Joints()) length += Gap(joint);
          longest = std::max(longest, length);
        }
        EXPECT_LT(longest / 1.05 - 1, 0.01);
        if (angle == 0) {
          EXPECT_VEC_NEAR(sim.world.Joints()[0].force, Vec3(0, 30 * kGravity, 0), 3);
        }
        for (const BodyId id : links) sim.Edit(RemoveBody{id});
      }
    }
  }
}

TEST_P(Joints, ADoorKeepsItsHingeAndItsLimits) {
  const Door door(sim, {.limits = JointLimits{-0.2F, 1.5F}});
  float least = 0;
  float most = 0;
  for (const float push : {-100.F, 300.F, -30.F}) {
    sim.Edit(PushBody{.id = door.leaf,
                      .linear = push * (sim.Get(door.leaf).pose.rotation * Vec3(0, 0, 1)),
                      .point = ToWorld(sim.Get(door.leaf).pose, {0.4, -0.9, 0})});
    for (int i = 0; i < 90; ++i) {
      sim.Step();
      const Pose pose = sim.Get(door.leaf).pose;
      for (const float y : {-1.F, 1.F})
        EXPECT_VEC_NEAR(ToWorld(pose, {-0.45, y, 0}), Vec3(0, 1.05 + y, 0), 0.002);
      const float angle = std::atan2(-pose.position.z, pose.position.x);
      EXPECT_NEAR(sim.JointOf(door.hinge).position, angle, 0.002 / 0.45);
      least = std::min(least, angle);
      most = std::max(most, angle);
    }
  }
  EXPECT_NEAR(least, -0.2, glm::radians(1.0));
  EXPECT_NEAR(most, 1.5, glm::radians(1.0));
  sim.Run(1);
  EXPECT_TRUE(sim.Get(door.leaf).asleep);
  EXPECT_VEC_NEAR(sim.JointOf(door.hinge).force, Vec3(0, 25 * kGravity, 0), 1);
  EXPECT_NEAR(glm::length(sim.JointOf(door.hinge).torque), 25 * kGravity * 0.45, 1);
}

TEST_P(Joints, AMotorReachesItsSpeedAtTheRateOfItsTorqueAndCountsTurns) {
  const Door door(sim, {.motor_speed = 4, .motor_max = 20});
  sim.Run(1);
  EXPECT_NEAR(sim.JointOf(door.hinge).speed, 20 / Door::kInertia, 0.03);
  EXPECT_NEAR(sim.JointOf(door.hinge).torque.y, 20, 0.2);
  sim.Run(4);
  EXPECT_NEAR(sim.JointOf(door.hinge).speed, 4, 0.01);
  EXPECT_NEAR(sim.JointOf(door.hinge).position, 4 * (5 - 0.5 * 4 * Door::kInertia / 20), 0.05);
}

TEST_P(Joints, AMotorStallsAtItsGreatestTorque) {
  // It lifts a weight on an arm until that pulls back as hard.
  for (const float radius : {0.005F, 0.02F, 0.2F}) {
    const BodyId weight = sim.Add(Ball(radius), {0, 1, 0}, {.mass = 2, .linear_damping = 1});
    const JointId hinge = sim.Join({JointKind::kHinge,
                                    weight,
                                    0,
                                    Vec3(0, 2, 0),
                                    {},
                                    Vec3(0, 0, 1),
                                    {.motor_speed = 0.5, .motor_max = kGravity}});
    sim.Run(14);
    EXPECT_NEAR(sim.JointOf(hinge).position, kPi / 6, 0.005) << radius;
    EXPECT_NEAR(sim.JointOf(hinge).torque.z, kGravity, 0.05) << radius;
    EXPECT_LT(Gap(sim.JointOf(hinge)), 0.002) << radius;
    sim.Edit(UpdateJoint{hinge, {.motor_speed = 0}});
    sim.Run(2);
    EXPECT_TRUE(sim.Get(weight).asleep) << radius;
    sim.Edit(RemoveBody{weight});
  }
}

TEST_P(Joints, AMotorGoesToItsTargetAndSleepsThere) {
  const Door door(sim, {.motor_speed = 2, .motor_target = -1, .motor_max = 50});
  for (int i = 0; i < 180; ++i) {
    sim.Step();
    ASSERT_GT(sim.JointOf(door.hinge).position, -1.01);
    ASSERT_GT(sim.JointOf(door.hinge).speed, -2.01);
  }
  EXPECT_NEAR(sim.JointOf(door.hinge).position, -1, 0.002);
  EXPECT_TRUE(sim.Get(door.leaf).asleep);
  sim.Edit(UpdateJoint{door.hinge, {.motor_speed = 0.01}});
  sim.Run(5);
  EXPECT_NEAR(sim.JointOf(door.hinge).position, -0.95, 0.003);
}

TEST_P(Joints, ABlockedMotorOfDefaultStrengthKeepsItsHinge) {
  sim.Add(Cube(0.1F), {0.5, 0.3, -0.5}, {.kind = BodyKind::kStatic});
  const Door door(sim, {.motor_speed = 0});
  for (const JointProperties& drive : {JointProperties{.motor_target = 1.5}, {.motor_speed = 2}}) {
    sim.Edit(UpdateJoint{door.hinge, drive});
    for (int i = 0; i < 120; ++i) {
      sim.Step();
      ASSERT_LT(Gap(sim.JointOf(door.hinge)), 0.002) << i;
    }
    // It meets the block's corner at (0.6, -0.4).
    EXPECT_NEAR(sim.JointOf(door.hinge).position, std::atan2(0.4, 0.6) - 0.02 / 0.72, 0.02);
  }
}

TEST_P(Joints, ARopeHoldsAWalkingCharacterAndAWinchLiftsIt) {
  const BodyEdit add = AddCharacter{};
  const BodyId hero = sim.world.Edit(sim.scene, {&add, 1}).value().front();
  const JointId rope = sim.Join(
      {JointKind::kDistance, hero, 0, {}, Vec3(0, 2.5, 0), {}, {.limits = JointLimits{0, 2}}});
  sim.Edit(DriveCharacter{hero, {0.8, 0, 0}});
  sim.Run(10);
  EXPECT_NEAR(sim.JointOf(rope).position, 2, 0.02);
  sim.Edit(DriveCharacter{hero, Vec3(0)});
  sim.Edit(UpdateJoint{rope, {.motor_speed = 0.5, .motor_target = 1}});
  sim.Run(4);
  EXPECT_NEAR(sim.JointOf(rope).position, 1, 0.02);
  EXPECT_GT(sim.Position(hero).y, 0.6);
}

TEST_P(Joints, SpringsKeepTheirFrequencyAndSag) {
  const Door door(sim, {.motor_target = 0.3, .spring_hertz = 1.5, .spring_damping = 0});
  EXPECT_NEAR(PeriodOf(sim, 4, [&] { return sim.JointOf(door.hinge).position - 0.3; }), 1 / 1.5,
              0.005);
  sim.Edit(RemoveBody{door.leaf});
  for (const JointKind kind : {JointKind::kSlider, JointKind::kDistance}) {
    const BodyId weight = sim.Add(Cube(0.1F), {0, 1, 0});
    sim.Join({kind,
              weight,
              0,
              {},
              Vec3(0, kind == JointKind::kSlider ? 1 : 2, 0),
              Vec3(0, 1, 0),
              {.spring_hertz = 2}});
    sim.Run(3);
    EXPECT_NEAR(1 - sim.Position(weight).y, kGravity / Square(4 * kPi), 5e-4);
    sim.Edit(RemoveBody{weight});
  }
}

TEST_P(Joints, ASliderFallsAlongItsAxisToItsLimit) {
  const Vec3 axis = glm::normalize(Vec3(1, 1, 0));
  const BodyId block = sim.Add(Cube(0.1F), {0, 2, 0.3}, {.angular_velocity = Vec3(3, 2, 1)});
  const JointId slider = sim.Join(
      {JointKind::kSlider, block, 0, Vec3(0, 2, 0), {}, axis, {.limits = JointLimits{-1.5F, 0}}});
  sim.Run(0.5);
  EXPECT_NEAR(sim.JointOf(slider).speed, -0.5 * kGravity * axis.y, 0.01);
  sim.Run(1);
  EXPECT_VEC_NEAR(sim.Position(block), Vec3(0, 2, 0.3) - 1.5F * axis, 0.002);
  EXPECT_NEAR(sim.Get(block).pose.rotation.w, 1, 1e-5);
}

TEST_P(Joints, ARopeIsSlackUntilItsLimitAndABallKeepsWithinItsCone) {
  const BodyId bob = sim.Add(Ball(0.05F), {0, 1.8, 0});
  sim.Join({JointKind::kDistance, bob, 0, {}, Vec3(0, 2, 0), {}, {.limits = JointLimits{0, 1}}});
  const BodyId rod =
      sim.Add(*Shape::Capsule(0.03F, 0.3F), {1, 1.35, 0}, {.velocity = Vec3(0.3, 0, 0.5)});
  const JointId ball =
      sim.Join({JointKind::kBall, rod, 0, Vec3(1, 1, 0), {}, {}, {.limits = JointLimits{0, 0.5F}}});
  sim.Run(0.3);
  EXPECT_NEAR(sim.Get(bob).velocity.y, -0.3 * kGravity, 0.01);
  sim.Run(2);
  EXPECT_NEAR(sim.Position(bob).y, 1, 0.002);
  EXPECT_NEAR(sim.JointOf(ball).position, 0.5, 0.01);
  EXPECT_NEAR(sim.Position(rod).y, 1 + 0.35 * std::cos(0.5), 0.003);
}

TEST_P(Joints, ACartOnFourMotorsDrivesAtItsWheelsSpeed) {
  const BodyId cart = sim.AddCart({-1.5, 0.1, 0}, {1, 0, 0}, 1);
  sim.Run(1);
  const Vec3 start = sim.Position(cart);
  sim.Run(2);
  EXPECT_VEC_NEAR(sim.Position(cart), start + Vec3(2, 0, 0), 0.04);
  for (const JointState& joint : sim.world.Joints()) EXPECT_LT(Gap(joint), 0.002);
}

TEST_P(Joints, AJointBreaksPastItsForceAndSaysSo) {
  const BodyId weight = sim.Add(Cube(0.1F), {0, 1, 0}, {.mass = 10});
  const JointId joint = sim.Join(
      {JointKind::kFixed, weight, 0, Vec3(0.2, 1.2, 0), {}, {}, {.break_force = 10.5F * kGravity}});
  sim.Run(2);
  EXPECT_VEC_NEAR(sim.Position(weight), Vec3(0, 1, 0), 0.001);
  sim.Edit(UpdateJoint{joint, {.break_force = 9.5F * kGravity}});
  sim.Run(2);
  const std::vector<Event> broken = sim.EventsOf(EventKind::kJointBroke);
  ASSERT_EQ(broken.size(), 1);
  EXPECT_EQ(std::tie(broken[0].joint, broken[0].body, broken[0].other),
            std::tuple(joint, weight, 0));
  EXPECT_EQ(sim.world.joint_count(), 0);
  EXPECT_NEAR(sim.Position(weight).y, 0.1, 0.003);
}

TEST_P(Joints, AWeakJointDoesNotStopWhatBreaksIt) {
  const BodyId ball = sim.Add(Ball(0.1F), {0, 1, 0}, {.velocity = Vec3(10, 0, 0), .mass = 5});
  sim.Join({.kind = JointKind::kBall, .a = ball, .properties = {.break_force = 300}});
  sim.Step();
  EXPECT_NEAR(sim.Get(ball).velocity.x, 10 - 300 * kDt / 5, 0.01);
}

TEST_P(Joints, JointedBodiesCollideOnlyIfAskedAndJointsGoWithThem) {
  const BodyId base = sim.Add(Cube(0.2F), {0, 0.2, 0}, {.kind = BodyKind::kStatic});
  const BodyId piston = sim.Add(Cube(0.1F), {0, 0.5, 0});
  sim.Run(1);
  const JointId slider = sim.Join({JointKind::kSlider, base, piston, {}, {}, Vec3(0, 1, 0)});
  sim.Run(2);
  EXPECT_NEAR(sim.Position(piston).y, 0.1, 0.003);
  EXPECT_NEAR(sim.JointOf(slider).position, 0.4, 0.003);
  sim.Edit(UpdateJoint{slider, {.collide = true}});
  sim.Edit(UpdateBody{.id = piston, .position = Vec3(0, 0.7, 0)});
  sim.Run(2);
  EXPECT_NEAR(sim.Position(piston).y, 0.5, 0.003);

  const BodyId hung = sim.Add(Cube(0.1F), {1, 1, 0});
  sim.Join({JointKind::kFixed, hung, base});
  sim.Run(2);
  ASSERT_TRUE(sim.Get(hung).asleep);
  sim.Edit(RemoveBody{base});
  EXPECT_EQ(sim.world.joint_count(), 0);
  sim.Run(2);
  EXPECT_NEAR(sim.Position(hung).y, 0.1, 0.003);
}

TEST_P(Joints, AKinematicHandCarriesWhatSleptInIt) {
  const BodyId hand = sim.Add(Ball(0.05F), {0, 1, 0}, {.kind = BodyKind::kKinematic});
  const BodyId held = sim.Add(Cube(0.1F), {0.3, 1, 0});
  const BodyId trigger = sim.Add(Ball(0.3F), {0.6, 1, 0}, {.mass = 0.01, .sensor = true});
  sim.Join({JointKind::kFixed, hand, held});
  sim.Join({JointKind::kFixed, trigger, held});
  sim.Run(2);
  ASSERT_TRUE(sim.Get(held).asleep);
  sim.Edit(UpdateBody{
      .id = hand, .properties = {.velocity = Vec3(0, 1, 0), .angular_velocity = Vec3(0, 0, 3)}});
  sim.Run(1);
  EXPECT_VEC_NEAR(sim.Position(held), ToWorld(sim.Get(hand).pose, {0.3, 0, 0}), 0.002);
  EXPECT_VEC_NEAR(sim.Position(trigger), ToWorld(sim.Get(hand).pose, {0.6, 0, 0}), 0.004);
}

TEST(FreeJoints, KeepMomentum) {
  for (int kind = 1; kind <= 5; ++kind) {
    Simulation sim({.gravity = Vec3(0)});
    const BodyId a = sim.Add(Cube(0.1F), {0, 0, 0}, {.velocity = Vec3(1, 2, 0), .mass = 3});
    const BodyId b =
        sim.Add(Cube(0.1F), {0.5, 0.1, 0}, {.angular_velocity = Vec3(1, 0, 4), .mass = 1});
    sim.Join({static_cast<JointKind>(kind), a, b, Vec3(0.2, 0, 0.1), {}, Vec3(1, 1, 1)});
    sim.Run(2);
    Vec3 momentum(0);
    Vec3 angular(0);
    for (const auto& [id, mass] : {std::pair(a, 3.F), {b, 1.F}}) {
      const BodyState body = sim.Get(id);
      momentum += mass * body.velocity;
      angular += mass * (glm::cross(body.pose.position, body.velocity) +
                         0.04F / 6 * body.angular_velocity);
    }
    EXPECT_VEC_NEAR(momentum, Vec3(3, 6, 0), 0.001) << kind;
    EXPECT_VEC_NEAR(angular, 0.04F / 6 * Vec3(1, 0, 4), 0.01) << kind;
  }
}

TEST(FreeJoints, DoNotSpinTheLinksOfAWhirlingChainAboutTheirAxes) {
  Simulation sim;
  BodyId last = 0;
  const Quat level = glm::angleAxis(kPi / 2, Vec3(0, 0, 1));
  for (int i = 0; i <= 10; ++i) {
    const float x = 0.1F * static_cast<float>(i);
    const BodyId link =
        sim.Add(*Shape::Capsule(0.02F, 0.03F), {x + 0.05, 0, 0},
                {.velocity = Vec3(0, 0, 2 * x), .mass = i < 10 ? 1 : 20, .mask = 0}, level);
    sim.Join({JointKind::kBall, link, std::exchange(last, link), Vec3(x, 0, 0)});
  }
  sim.Run(10);
  for (const BodyState& link : sim.world.States()) {
    EXPECT_NEAR(glm::dot(link.angular_velocity, link.pose.rotation * Vec3(0, 1, 0)), 0, 1);
  }
}

TEST(FreeJoints, HoldARopeOfAHundredLinks) {
  Simulation sim;
  BodyId last = 0;
  for (int i = 0; i < 100; ++i) {
    const BodyId link = sim.Add(Ball(0.02F), {0.05 * i + 0.025, 0, 0}, {.mask = 0});
    sim.Join({JointKind::kBall, link, std::exchange(last, link), Vec3(0.05 * i, 0, 0)});
  }
  for (int i = 0; i < 100; ++i) {
    sim.Step();
    float stretch = 0;
    for (const JointState& joint : sim.world.Joints()) stretch += Gap(joint);
    ASSERT_LT(stretch / 5, 0.01) << i;
  }
}

TEST(FreeJoints, SwingInAPlaneOfLockedAxes) {
  Simulation sim;
  const BodyId bob =
      sim.Add(Ball(0.02F), {std::sin(0.1), -std::cos(0.1), 0}, {.locked_axes = 0b011100});
  sim.Join({JointKind::kHinge, bob, 0, Vec3(0), {}, Vec3(0, 0, 1)});
  EXPECT_NEAR(PeriodOf(sim, 8, [&] { return sim.Position(bob).x; }), 2.007, 0.02);
}

TEST(BadJoints, AreNamedAndChangeNothing) {
  Simulation sim;
  const BodyId a = sim.Add(Cube(0.1F), {0, 0, 0});
  const BodyId apart = sim.Add(Cube(0.1F), {0, 0, 0}, {.world = 2});
  const JointId fixed = sim.Join({JointKind::kFixed, a});
  const std::string before = sim.Bytes();
  const auto hinge = [&](const JointProperties& properties) {
    return AddJoint{JointKind::kHinge, a, 0, {}, {}, Vec3(1), properties};
  };
  const float nan = std::numeric_limits<float>::quiet_NaN();
  for (const auto& [edit, text] : std::vector<std::pair<BodyEdit, std::string>>{
           {AddJoint{JointKind::kBall, 99}, "a is 99"},
           {AddJoint{JointKind::kBall, a, fixed}, "b is 3"},
           {AddJoint{JointKind::kBall, a, a}, "b is 1"},
           {AddJoint{JointKind::kBall, a, apart}, "of world 2"},
           {AddJoint{JointKind{9}, a},
            "kind is 9"},  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)
           {AddJoint{JointKind::kHinge, a}, "axis is missing"},
           {AddJoint{JointKind::kHinge, a, 0, {}, {}, Vec3(0)}, "axis is"},
           {AddJoint{JointKind::kDistance, a}, "anchor_b is missing"},
           {AddJoint{JointKind::kBall, a, 0, Vec3(nan)}, "anchor is"},
           {hinge({.limits = JointLimits{1, -1}}), "limits is (1, -1)"},
           {hinge({.limits = JointLimits{nan, 1}}), "limits is"},
           {hinge({.motor_speed = kInfinity}), "motor_speed is inf"},
           {hinge({.motor_max = -1}), "motor_max is -1"},
           {hinge({.spring_hertz = nan}), "spring_hertz is nan"},
           {hinge({.break_force = -2}), "break_force is -2"},
           {UpdateJoint{fixed, {.motor_speed = 1}}, "none for a fixed"},
           {UpdateJoint{a}, "expected a joint"},
           {RemoveJoint{99}, "id is 99"}}) {
    const std::vector<BodyEdit> edits = {UpdateJoint{fixed, {.break_force = 5}}, edit};
    const absl::Status status = sim.world.Edit(sim.scene, edits).status();
    EXPECT_THAT(FailedEditReason(status), HasSubstr(text));
    EXPECT_EQ(FailedEditIndex(status), 1);
    EXPECT_TRUE(sim.Bytes() == before) << text;
  }
}

}  // namespace
}  // namespace splatcollide::testing
