// Where the ground that a body last touched may be assumed to go on, and where a surface came from.
#pragma once

#include "collision/surface/solid_surface.h"
#include "splatcollide/world.h"

namespace splatcollide {

// A surface whose normal is within 45 degrees of another's may be part of it.
inline constexpr float kSameSurface = 0.7F;

struct SupportPlane {
  Vec3 point{0};  // Where the ground was last seen.
  Vec3 normal{0};
};

struct UnseenLimits {
  // A point no further behind the surface than this may as well be on it.
  [[nodiscard]] float noise() const { return 0.25F * depth; }

  float depth = 0;  // How far under the plane to look for empty space.
  float reach = 0;  // How far along it.
};

// Whether ground could be at `foot`, a point of the plane, for all that the scene shows, and yet no
// surface there does the job.
bool MayGoOn(const SceneState& scene, const SupportPlane& plane, Vec3 foot, UnseenLimits limits);

// kFrame if the sample nearest to `point`, within `reach`, is a latest frame's; else kMemory.
ContactSource SourceNear(const SceneState& scene, Vec3 point, float reach);

}  // namespace splatcollide
