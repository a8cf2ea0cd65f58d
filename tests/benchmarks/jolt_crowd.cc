// clang-format off: it must come before Jolt's other headers.
#include "benchmarks/jolt.h"
// clang-format on
#include <Jolt/Physics/Body/BodyCreationSettings.h>
#include <Jolt/Physics/Character/CharacterVirtual.h>
#include <Jolt/Physics/Collision/BroadPhase/BroadPhaseLayerInterfaceTable.h>
#include <Jolt/Physics/Collision/Shape/CapsuleShape.h>
#include <Jolt/Physics/PhysicsSystem.h>

#include "benchmarks/crowd.h"

namespace splatcollide::testing {
namespace {

class JoltCrowd : public Crowd {
 public:
  JoltCrowd(const Mesh& mesh, Vec3 gravity, std::span<const Vec3> feet)
      : gravity_(ToJolt(gravity)), up_(-gravity_.Normalized()) {
    layers_.MapObjectToBroadPhaseLayer(0, JPH::BroadPhaseLayer(0));
    system_.Init(1, 0, 1, 1, layers_, all_layers_, all_pairs_);
    AddMesh(mesh);

    JPH::CharacterVirtualSettings settings;
    settings.mUp = up_;
    settings.mMaxSlopeAngle = JPH::DegreesToRadians(45);
    settings.mShape = new JPH::CapsuleShape(kHeight / 2 - kRadius, kRadius);
    settings.mShapeOffset = {0, kHeight / 2, 0};
    settings.mSupportingVolume = {JPH::Vec3::sAxisY(), -kRadius};
    const JPH::Quat upright = JPH::Quat::sFromTo(JPH::Vec3::sAxisY(), up_);
    for (const Vec3 at : feet) {
      characters_.emplace_back(new JPH::CharacterVirtual(&settings, ToJolt(at), upright, &system_));
    }
  }

  void Walk(std::span<const Vec3> velocities, int steps) override {
    const JPH::CharacterVirtual::ExtendedUpdateSettings stairs{
        .mStickToFloorStepDown = -kMaxStep * up_, .mWalkStairsStepUp = kMaxStep * up_};
    for (int step = 0; step < steps; ++step) {
      for (size_t i = 0; i < characters_.size(); ++i) {
        JPH::CharacterVirtual& character = *characters_[i];
        const float rise = character.IsSupported() ? 0 : character.GetLinearVelocity().Dot(up_);
        character.SetLinearVelocity(ToJolt(velocities[i]) + rise * up_ + kDt * gravity_);
        character.ExtendedUpdate(kDt, gravity_, stairs, {}, {}, {}, {}, scratch_);
      }
    }
  }

  [[nodiscard]] std::vector<Member> Members() const override {
    std::vector<Member> members;
    for (const JPH::Ref<JPH::CharacterVirtual>& character : characters_) {
      const JPH::Vec3 at = character->GetPosition();
      members.push_back({{at.GetX(), at.GetY(), at.GetZ()}, character->IsSupported()});
    }
    return members;
  }

 private:
  void AddMesh(const Mesh& mesh) {
    system_.GetBodyInterface().CreateAndAddBody(
        {ToJolt(mesh, Tuning::kQuerySpeed), JPH::Vec3::sZero(), JPH::Quat::sIdentity(),
         JPH::EMotionType::Static, 0},
        JPH::EActivation::DontActivate);
    system_.OptimizeBroadPhase();
  }

  JPH::Vec3 gravity_;
  JPH::Vec3 up_;
  JPH::BroadPhaseLayerInterfaceTable layers_{1, 1};
  JPH::ObjectVsBroadPhaseLayerFilter all_layers_;
  JPH::ObjectLayerPairFilter all_pairs_;
  JPH::PhysicsSystem system_;
  JPH::TempAllocatorImpl scratch_{1U << 24U};
  std::vector<JPH::Ref<JPH::CharacterVirtual>> characters_;
};

}  // namespace

std::unique_ptr<Crowd> MakeJoltCrowd(const Mesh& mesh, Vec3 gravity, std::span<const Vec3> feet) {
  StartJolt();
  return std::make_unique<JoltCrowd>(mesh, gravity, feet);
}

}  // namespace splatcollide::testing
