#include "collision/contacts/scene_support.h"

#include "collision/samples/sample_search.h"
#include "scene/scene_state.h"

namespace splatcollide {
namespace {

// Each look along a plane goes this much further than the last.
constexpr float kStrideGrowth = 1.5F;

bool IsSeenEmpty(const SceneState& scene, Vec3 point) {
  return SpaceAt(scene, point) == State::kClear;
}

bool HasSurface(const SceneState& scene, Vec3 point, Vec3 normal, UnseenLimits limits) {
  const std::optional<SurfaceContact> nearest = NearestSolid(scene, point, limits.depth);
  return nearest && !nearest->on_rim && nearest->distance >= -limits.noise() &&
         glm::dot(nearest->normal, normal) >= kSameSurface;
}

// Past an edge that the camera saw from above, the view sinks only slowly under the plane, so the
// first stretch lies in the edge's own shadow. It differs from ground that something hides, or that
// is out of view, in that the air over it was seen all the way to where the view does get under.
bool IsPastSeenEdge(const SceneState& scene, const SupportPlane& plane, Vec3 foot,
                    UnseenLimits limits) {
  Vec3 away = foot - plane.point;
  away = NormalizeOr(away - glm::dot(away, plane.normal) * plane.normal, Vec3(0));
  if (away == Vec3(0)) return false;
  const Vec3 rise = limits.depth * plane.normal;
  Vec3 point = foot;
  float ahead = limits.depth;
  while (ahead < limits.reach && IsSeenEmpty(scene, point + rise)) {
    point = foot + ahead * away;
    if (HasSurface(scene, point, plane.normal, limits)) return false;
    if (IsSeenEmpty(scene, point - rise)) return true;
    ahead *= kStrideGrowth;
  }
  return false;
}

}  // namespace

bool MayGoOn(const SceneState& scene, const SupportPlane& plane, Vec3 foot, UnseenLimits limits) {
  return !IsSeenEmpty(scene, foot - limits.depth * plane.normal) &&
         !HasSurface(scene, foot, plane.normal, limits) &&
         !IsPastSeenEdge(scene, plane, foot, limits);
}

ContactSource SourceNear(const SceneState& scene, Vec3 point, float reach) {
  const TreeLink memory = scene.field->root->tree.link;
  if (!memory) return ContactSource::kFrame;
  FoundSample nearest;
  for (const LatestFrame& latest : scene.frames) {
    if (const TreeLink tree = latest.surface->solid.tree.link)
      FindNearestSample(tree, point, reach, nearest);
  }
  if (nearest) FindNearestSample(memory, point, reach, nearest);
  return nearest && !nearest.block->IsRemembered() ? ContactSource::kFrame : ContactSource::kMemory;
}

}  // namespace splatcollide
