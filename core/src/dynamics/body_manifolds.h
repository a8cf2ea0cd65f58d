// Where one body meets another in a round.
#pragma once

#include <absl/functional/function_ref.h>

#include "dynamics/body.h"

namespace splatcollide {

inline float SeparationOf(const Manifold& manifold) {
  float deepest = kInfinity;
  for (uint32_t i = 0; i < manifold.count; ++i) {
    deepest = std::min(deepest, manifold.points[i].separation);
  }
  return deepest;
}

// How body a moves against what it may meet, in one round.
struct Approach {
  // Whether a is apart from a manifold, but due to cross its plane.
  [[nodiscard]] bool WouldCross(const Manifold& manifold) const {
    const float separation = SeparationOf(manifold);
    return separation > kApartPerSkin * skin && separation + glm::dot(manifold.normal, travel) < 0;
  }

  // A gap above this share of the skin is no resting contact.
  static constexpr float kApartPerSkin = 0.1F;

  float skin = 0;
  Vec3 travel{0};
  float distance = 0;  // The length of `travel`.
  float swing = 0;     // How much further turning may move the boundaries.
  float margin = 0;    // Surfaces this near get a manifold.
};

// How long the manifolds of a search hold.
struct ManifoldRange {
  float clearance = kInfinity;    // If none was found, the two are at least this far apart.
  bool is_for_one_round = false;  // Some were made for the end of a long way.
};

// Takes a manifold, whose normal points at body a, that was found with a moved by `ahead`.
using AddManifold = absl::FunctionRef<void(const Manifold& manifold, Vec3 ahead)>;

ManifoldRange FindBodyManifolds(const Body& a, const Body& b, const Approach& approach,
                                AddManifold add);
// Returns the clearance.
float FindWallManifold(const HalfSpace& wall, const Convex& piece, float margin, AddManifold add);

}  // namespace splatcollide
