// Contact manifolds between a convex piece and the scene's sampled surface.
//
// The piece's vertices are tested against the smooth surface, which gives planes. Raw samples then
// add what pokes into faces and edges, and other surfaces nearby. A sample that lies on a plane
// already taken says nothing new and is dropped, so sliding over samples raises no bumps.
#pragma once

#include <absl/container/inlined_vector.h>

#include <optional>

#include "collision/contacts/scene_support.h"
#include "collision/pairs/convex_pair.h"

namespace splatcollide {

struct SceneSearch {
  float margin = 0;      // Surfaces this near get contacts.
  float look_ahead = 0;  // Clearance is measured up to this far.
  float touch = 0;       // Smaller differences in separation do not matter.
  UnseenLimits unseen;
  // Stands in for the surface where that is unseen, within `support_margin` of the piece.
  std::optional<SupportPlane> support;
  float support_margin = 0;
};

enum class Footing : uint8_t {
  kRough,    // On raw samples and rims alone.
  kSmooth,   // On the smooth surface, away from its rims.
  kAssumed,  // On the support plane.
};

struct SceneManifold {
  Manifold manifold;  // Its normal points out of the surface.
  Footing footing = Footing::kRough;
};

struct SceneManifolds {
  absl::InlinedVector<SceneManifold, 8> manifolds;
  float clearance = 0;  // With no manifolds, nothing is nearer than this.
};

SceneManifolds FindSceneManifolds(const SceneState& scene, const Convex& piece,
                                  const SceneSearch& search);

}  // namespace splatcollide
