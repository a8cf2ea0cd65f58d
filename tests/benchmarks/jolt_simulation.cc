// Jolt's solver with its default iterations, on the calling thread.
// clang-format off: it must come before Jolt's other headers.
#include "benchmarks/jolt.h"
// clang-format on
#include <Jolt/Core/JobSystemSingleThreaded.h>
#include <Jolt/Physics/Body/BodyCreationSettings.h>
#include <Jolt/Physics/Collision/BroadPhase/BroadPhaseLayerInterfaceTable.h>
#include <Jolt/Physics/Collision/GroupFilterTable.h>
#include <Jolt/Physics/Constraints/ConeConstraint.h>
#include <Jolt/Physics/Constraints/HingeConstraint.h>
#include <Jolt/Physics/PhysicsSystem.h>

#include "benchmarks/suite.h"

namespace splatcollide::testing {
namespace {

class JoltSimulation : public Simulation {
 public:
  explicit JoltSimulation(const Setup& setup) {
    constexpr uint32_t kMostBodies = 4096;
    constexpr uint32_t kMostContacts = 16384;
    layers_.MapObjectToBroadPhaseLayer(kStatic, JPH::BroadPhaseLayer(kStatic));
    layers_.MapObjectToBroadPhaseLayer(kMoving, JPH::BroadPhaseLayer(kMoving));
    system_.Init(kMostBodies, 0, 2 * kMostContacts, kMostContacts, layers_, all_layers_,
                 all_pairs_);
    if (!setup.ground.triangles.empty()) {
      Add(ToJolt(setup.ground, Tuning::kQuerySpeed), {}, kStatic);
    }
    for (const auto& [shape, pose] : setup.fixtures) Add(ToJolt(shape), pose, kStatic);
    for (const auto& [shape, pose] : setup.bodies) {
      bodies_.push_back(Add(ToJolt(shape), pose, kMoving));
    }
    const JPH::Ref<JPH::GroupFilterTable> jointed = new JPH::GroupFilterTable(bodies_.size() + 1);
    for (const AddJoint& joint : setup.joints) {
      jointed->DisableCollision(joint.a, joint.b);
      for (const BodyId id : {joint.a, joint.b}) {
        bodies_[id - 1]->SetCollisionGroup({jointed, 0, static_cast<uint32_t>(id)});
      }
      Join(joint, *bodies_[joint.a - 1], *bodies_[joint.b - 1]);
    }
    system_.OptimizeBroadPhase();
  }

  void Run(int steps) override {
    for (int step = 0; step < steps; ++step) {
      if (system_.Update(kDt, 1, &scratch_, &jobs_) != JPH::EPhysicsUpdateError::None) {
        Check(absl::ResourceExhaustedError("Jolt ran out of room for contacts"));
      }
    }
  }

  [[nodiscard]] std::vector<Pose> Poses() const override {
    std::vector<Pose> poses;
    for (const JPH::Body* body : bodies_) {
      const JPH::Vec3 at = body->GetPosition();
      const JPH::Quat q = body->GetRotation();
      poses.push_back(
          {{at.GetX(), at.GetY(), at.GetZ()}, {q.GetW(), q.GetX(), q.GetY(), q.GetZ()}});
    }
    return poses;
  }

 private:
  // Static bodies get a tree of their own, as Jolt's manual advises.
  static constexpr uint8_t kStatic = 0;
  static constexpr uint8_t kMoving = 1;

  JPH::Body* Add(const JPH::Shape* shape, const Pose& pose, uint8_t layer) {
    JPH::BodyCreationSettings settings(
        shape, ToJolt(pose.position), ToJolt(pose.rotation),
        layer == kStatic ? JPH::EMotionType::Static : JPH::EMotionType::Dynamic, layer);
    settings.mFriction = 0.5F;
    settings.mLinearDamping = settings.mAngularDamping = 0;
    settings.mAllowSleeping = false;
    JPH::Body* body = system_.GetBodyInterface().CreateBody(settings);
    system_.GetBodyInterface().AddBody(body->GetID(), JPH::EActivation::Activate);
    return body;
  }

  // Jolt measures its second body against its first.
  void Join(const AddJoint& joint, JPH::Body& a, JPH::Body& b) {
    const JPH::Vec3 anchor = ToJolt(joint.anchor.value_or(Vec3(0)));
    const JPH::Vec3 axis = ToJolt(joint.axis.value_or(Vec3(0)));
    const auto [lower, upper] = joint.properties.limits.value_or(JointLimits());
    if (joint.kind == JointKind::kHinge) {
      JPH::HingeConstraintSettings hinge;
      hinge.mPoint1 = hinge.mPoint2 = anchor;
      hinge.mHingeAxis1 = hinge.mHingeAxis2 = axis;
      hinge.mNormalAxis1 = hinge.mNormalAxis2 = axis.GetNormalizedPerpendicular();
      hinge.mLimitsMin = lower;
      hinge.mLimitsMax = upper;
      system_.AddConstraint(hinge.Create(b, a));
    } else {
      JPH::ConeConstraintSettings cone;
      cone.mPoint1 = cone.mPoint2 = anchor;
      cone.mTwistAxis1 = cone.mTwistAxis2 = axis;
      cone.mHalfConeAngle = upper;
      system_.AddConstraint(cone.Create(b, a));
    }
  }

  JPH::BroadPhaseLayerInterfaceTable layers_{2, 2};
  JPH::ObjectVsBroadPhaseLayerFilter all_layers_;
  JPH::ObjectLayerPairFilter all_pairs_;
  JPH::PhysicsSystem system_;
  JPH::TempAllocatorImpl scratch_{1U << 26U};
  JPH::JobSystemSingleThreaded jobs_{JPH::cMaxPhysicsJobs};
  std::vector<JPH::Body*> bodies_;
};

}  // namespace

std::unique_ptr<Simulation> MakeJoltSimulation(const Setup& setup) {
  StartJolt();
  return std::make_unique<JoltSimulation>(setup);
}

}  // namespace splatcollide::testing
