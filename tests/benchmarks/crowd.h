// Characters that walk through a place and through each other, in straight legs.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "splatcollide/surface.h"

namespace splatcollide::testing {

class Crowd {
 public:
  static constexpr float kDt = 1.0F / 60;
  // In metres.
  static constexpr float kRadius = 0.3F;
  static constexpr float kHeight = 1.7F;
  static constexpr float kMaxStep = 0.3F;

  struct Member {
    Vec3 feet{0};
    bool grounded = false;
  };

  virtual ~Crowd() = default;
  virtual void Walk(std::span<const Vec3> velocities, int steps) = 0;
  [[nodiscard]] virtual std::vector<Member> Members() const = 0;
};

// Jolt's CharacterVirtual, with its stair walking and its sticking to the floor.
std::unique_ptr<Crowd> MakeJoltCrowd(const Mesh& mesh, Vec3 gravity, std::span<const Vec3> feet);

}  // namespace splatcollide::testing
