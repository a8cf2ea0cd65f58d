// The rays of a SurfaceView.
#include <algorithm>
#include <cassert>

#include "collision/surface/frame_ray.h"
#include "collision/surface/surface_view.h"

namespace splatcollide {

struct SurfaceView::Disc {
  Disc() = default;
  Disc(const Ray& ray, const FoundSample& first) : surfel(first) {
    if (!surfel) return;
    point = ray.origin + surfel.distance * ray.direction;
    blend = BlendSurfels(TreeLink(surfel.block), surfel, point, point);
  }

  FoundSample surfel;
  Vec3 point{0};
  SurfelBlend blend;  // Of the surfel's own block.
};

Hit SurfaceView::RefineRay(const Ray& ray, Disc disc, const Vicinity* vicinity) const {
  // In spacings: how far past a disc, and before it, the blended surface is looked for, and how far
  // from the surfels' mean it ends.
  constexpr float kMostOnward = 1;
  constexpr float kMostBack = 0.5F;
  constexpr float kRimReach = 0.5F;
  constexpr float kEvenReach = 0.3F;     // A mean this near has surfels on all sides.
  constexpr float kInsideProbe = 0.45F;  // A ray that is inside this far on has met the surface.
  // A ray that runs above the surface skips the discs beside the one it met, whose blend is alike.
  constexpr float kGrazingSkip = 0.6F;
  constexpr float kLeastSkip = 0.01F;
  constexpr float kLeastApproach = 1e-6F;  // Keeps the way to a parallel plane finite.
  constexpr int kMostMisses = 3;
  const auto& [origin, direction, max_distance] = ray;
  auto& [surfel, point, blend] = disc;
  for (int misses = 0; surfel; ++misses) {
    // The first of several overlapping discs stands a little proud of the surface that they blend
    // to.
    const float spacing = surfel.block->spacing;
    // The disc's own block is enough if it has surfels all around the point.
    if (LengthSquared(Sideways(point - blend.center, blend.normal)) >
        Square(kEvenReach * spacing)) {
      blend = vicinity != nullptr && kBlendReach * spacing < vicinity->padding()
                  ? BlendSurfels(vicinity->list(), surfel, point, point)
                  : BlendSurfels(memory_, surfel, point, point);
    }
    const float approach = glm::dot(blend.normal, direction);
    const float onward =
        glm::dot(blend.normal, blend.center - point) / std::min(approach, -kLeastApproach);
    const float step = std::clamp(onward, -kMostBack * spacing, kMostOnward * spacing);
    const Vec3 aside = Sideways(point + step * direction - blend.center, blend.normal);
    const bool passes = onward > step || (LengthSquared(aside) > Square(kRimReach * spacing) &&
                                          !surfel.Has(kOnOutline));
    if (passes && misses < kMostMisses &&
        !scene_.field->IsInside(point + kInsideProbe * spacing * direction)) {
      const float skip = (onward > step ? kGrazingSkip : kLeastSkip) * spacing;
      disc = {ray, CastAtSurfels(memory_, ray, surfel.distance + skip)};
      continue;
    }
    const float distance = std::max(surfel.distance + step, 0.0F);
    if (distance > max_distance) return {};
    return {true, distance, approach < 0 ? blend.normal : surfel.Normal(),
            origin + distance * direction};
  }
  return {};
}

void SurfaceView::MeetFrames(const Ray& ray, Hit& hit) const {
  for (const FrameSurface* frame : frames()) {
    const Hit in_frame = CastAtFrame(*frame, audience_ == For::kQueries, ray.origin, ray.direction,
                                     std::min(hit.distance, ray.max_distance));
    if (in_frame.hit) hit = in_frame;
  }
}

Hit SurfaceView::RaycastMemory(Vec3 origin, Vec3 direction, float max_distance) const {
  if (!memory_) return {};
  const Ray ray{origin, direction, std::min(max_distance, kFarthest)};
  return RefineRay(ray, {ray, CastAtSurfels(memory_, ray, 0)}, nullptr);
}

Hit SurfaceView::Raycast(Vec3 origin, Vec3 direction, float max_distance) const {
  Hit hit = RaycastMemory(origin, direction, max_distance);
  MeetFrames({origin, direction, max_distance}, hit);
  return hit;
}

void SurfaceView::Raycast(std::span<const Ray> rays, std::span<Hit> hits) const {
  assert(rays.size() <= kMostInBundle && hits.size() == rays.size());
  Bundle bundle{.directions = Aabb()};
  for (const Ray& ray : rays) {
    bundle.origins = Union(bundle.origins, ray.origin);
    bundle.directions = Union(bundle.directions, ray.direction);
    bundle.length = std::max(bundle.length, ray.max_distance);
  }
  const std::optional<Vicinity> vicinity =
      rays.size() >= kFewestInBundle ? VicinityOf(bundle) : std::nullopt;
  if (!vicinity) {
    for (size_t i = 0; i < rays.size(); ++i)
      hits[i] = Raycast(rays[i].origin, rays[i].direction, rays[i].max_distance);
    return;
  }
  std::array<FoundSample, kMostInBundle> surfels;
  CastAtSurfels(vicinity->list(), rays, surfels);
  // Each stage is a loop of its own, so that the rays' long sums overlap in the processor.
  std::array<Disc, kMostInBundle> discs;
  for (size_t i = 0; i < rays.size(); ++i) discs[i] = {rays[i], surfels[i]};
  for (size_t i = 0; i < rays.size(); ++i) hits[i] = RefineRay(rays[i], discs[i], &*vicinity);
  for (size_t i = 0; i < rays.size(); ++i) MeetFrames(rays[i], hits[i]);
}

}  // namespace splatcollide
