// Finds the bodies near a shape, a ray or a sweep. Sensors are never found.
#pragma once

#include <absl/container/inlined_vector.h>

#include <vector>

#include "dynamics/world_state.h"

namespace splatcollide {

struct NearbyBody {
  uint32_t index = 0;
  Aabb bounds;
};
using NearbyBodies = absl::InlinedVector<NearbyBody, 16>;

// Safe to share between threads.
class BodySearch {
 public:
  BodySearch(const WorldState& world, const BodyFilter& filter);
  // Among `nearby` alone, which must outlive it.
  BodySearch(std::span<const Body> bodies, std::span<const NearbyBody> nearby)
      : bodies_(bodies), nearby_(nearby) {}

  // Whether the body is a character, or contacts move it and it has less than `mass`.
  [[nodiscard]] bool IsLighter(BodyId id, float mass) const;

  // Each replaces `best` if a body is nearer. Directions are of unit length. Nearest leaves out
  // the bodies that are lighter than `least_mass`.
  void Nearest(const Convex& piece, float reach, QueryResult& best, float least_mass = 0) const;
  void Raycast(Vec3 origin, Vec3 direction, float max_distance, Hit& best) const;
  void Sweep(const Convex& piece, Vec3 direction, float max_distance, Hit& best) const;

 private:
  [[nodiscard]] bool Includes(const Body& body) const;
  template <class Cast>
  void FindFirst(const Aabb& box, Vec3 direction, float max_distance, Hit& best, Cast&& cast) const;

  std::span<const Body> bodies_;
  const SpatialHash* index_ = nullptr;  // Null if the search is among `nearby_`.
  std::span<const NearbyBody> nearby_;
  uint32_t mask_ = ~uint32_t{0};
  std::vector<BodyId> ignored_;  // Sorted.
};

}  // namespace splatcollide
