// What joins two bodies, or a body and the scene, while they are near each other.
#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "geometry/allowance.h"
#include "geometry/math.h"
#include "splatcollide/world.h"

namespace splatcollide {

// Up to four points that share a normal. Vectors are along the world axes and stay as they are
// while the patch is reused; the solver keeps the separations up to date. Fields come in fours, so
// that the solver can load them into SIMD lanes.
struct alignas(16) Patch {
  static constexpr uint32_t kMaxPoints = 4;

  struct Arm {
    Vec3 from_a{0};  // From a's centre of mass to the point on a.
    float present = 0;
  };

  [[nodiscard]] uint32_t Deepest() const {
    return std::min_element(separations.begin(), separations.begin() + count) - separations.begin();
  }
  [[nodiscard]] float Separation() const { return separations[Deepest()]; }
  void ForgetImpulses() {
    impulses = {};
    friction_impulse = rolling_impulse = Vec3(0);
    twist_impulse = 0;
  }

  Vec3 normal{0};  // From b towards a.
  float friction = 0;
  Vec3 arm_offset{0};  // Added to a's arms, it gives b's.
  float restitution = 0;
  float rolling_radius = 0;  // Resisting torque / normal force.
  float skin = 0;
  ContactSource source = ContactSource::kBody;
  uint32_t count = 0;
  std::array<Arm, kMaxPoints> arms{};
  std::array<float, kMaxPoints> separations{};

  // Impulses on a in the last substep, from which the next one starts. They are scaled to a
  // substep of a round in one slice.
  std::array<float, kMaxPoints> impulses{};
  Vec3 friction_impulse{0};
  float twist_impulse = 0;
  Vec3 rolling_impulse{0};
  float round_impulse = 0;  // Along the normal, over the whole of the last round.
};

// The solver loads each of these as four floats.
static_assert(offsetof(Patch, friction) == offsetof(Patch, normal) + sizeof(Vec3) &&
              offsetof(Patch, restitution) == offsetof(Patch, arm_offset) + sizeof(Vec3) &&
              offsetof(Patch, skin) == offsetof(Patch, rolling_radius) + sizeof(float) &&
              offsetof(Patch, twist_impulse) == offsetof(Patch, friction_impulse) + sizeof(Vec3) &&
              offsetof(Patch, round_impulse) == offsetof(Patch, rolling_impulse) + sizeof(Vec3));
static_assert((offsetof(Patch, normal) | offsetof(Patch, arm_offset) |
               offsetof(Patch, rolling_radius) | offsetof(Patch, arms) | sizeof(Patch::Arm) |
               offsetof(Patch, separations) | offsetof(Patch, impulses) |
               offsetof(Patch, friction_impulse) | offsetof(Patch, rolling_impulse)) %
                  alignof(Patch) ==
              0);

using Patches = absl::InlinedVector<Patch, 1, Metered<Patch>>;

struct Contact {
  // In place of `b`: the scene's surface and the world bounds.
  static constexpr uint32_t kScene = ~uint32_t{0};

  static uint64_t Key(uint32_t a, uint32_t b) {
    return uint64_t{std::min(a, b)} << 32U | std::max(a, b);
  }

  // Indices of bodies. `a` is dynamic if either is, and is never static.
  uint32_t a = 0;
  uint32_t b = kScene;
  // How far the two may still move against each other before their patches must be found again.
  float slack = 0;
  bool touching = false;  // A begin event was sent, and no end event yet.
  bool has_patches = false;
  // In this round a character's walker deals with it, and the solver does not.
  bool walked = false;
};

}  // namespace splatcollide
