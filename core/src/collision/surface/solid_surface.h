// The scene's surface as bodies feel it: memory, and what the latest frames add to it unless
// memory contradicts that.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "geometry/convex.h"
#include "splatcollide/scene.h"

namespace splatcollide {

// A place on the surface, relative to a point or a convex piece.
struct SurfaceContact {
  float distance = 0;  // Signed: negative behind or into the surface.
  Vec3 point{0};       // On the surface.
  Vec3 normal{0};      // The way out: the surface's normal, or towards the query past a rim.
  // The nearest place is where the known surface ends (a silhouette, a crease or a hole).
  bool on_rim = false;
};

// One raw sample of the surface.
struct SurfaceSample {
  Vec3 point{0};
  Vec3 normal{0};      // Of the surface around it.
  float distance = 0;  // Signed, from the piece's boundary; for a hull, a lower bound.
  float spacing = 0;   // To its neighbours.
};

// The nearest place on the smooth surface, if within `reach` on either side.
std::optional<SurfaceContact> NearestSolid(const SceneState& scene, Vec3 point, float reach);
// The nearest or deepest place for a whole piece, if it cuts the surface or is within `reach`.
std::optional<SurfaceContact> NearestSolid(const SceneState& scene, const Convex& convex,
                                           float reach);
// Appends the sample nearest the piece from each patch of about 4x4 samples within `reach`.
void GatherSolid(const SceneState& scene, const Convex& convex, float reach,
                 std::vector<SurfaceSample>& samples);
// `direction` is of unit length. Surfaces are met from their seen side only.
Hit RaycastSolid(const SceneState& scene, Vec3 origin, Vec3 direction, float max_distance);
Hit SweepSolid(const SceneState& scene, const Convex& convex, Vec3 direction, float max_distance);

// kClear, kHidden or kUnknown.
State SpaceAt(const SceneState& scene, Vec3 point);
// Around all solid surface; empty with none.
Aabb SolidBounds(const SceneState& scene);
// Differs between two scenes of one builder if their solid surface may differ.
uint64_t SolidRevision(const SceneState& scene);
// As SolidRevision, for the surface near `region` only; 0 if there is none.
uint64_t SolidRevision(const SceneState& scene, const Aabb& region);

}  // namespace splatcollide
