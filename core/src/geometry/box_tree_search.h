// Walks a BoxTree. Every box that it looks into counts as work of the Allowance.
#pragma once

#include <array>
#include <cfloat>
#include <utility>

#include "geometry/allowance.h"
#include "geometry/box_tree.h"
#include "geometry/math.h"

namespace splatcollide {

// How far rounding may have moved a point that was worked out from coordinates of this size.
inline float RoundingAt(Vec3 point) { return 4 * FLT_EPSILON * MaxComponent(glm::abs(point)); }

// Calls visit(item) for the items of each leaf that overlaps `region`, until one returns false.
// Returns whether none did.
template <class Visit>
bool ForEachItemIn(const BoxTree& tree, const Aabb& region, Visit&& visit) {
  std::array<uint32_t, BoxTree::kMaxDepth> waiting;
  size_t count = 0;
  if (Overlaps(tree.nodes[0].box, region)) waiting[count++] = 0;
  while (count > 0) {
    const BoxTree::Node& node = tree.nodes[waiting[--count]];
    if (node.count == 0) {
      if (Overlaps(tree.nodes[node.first + 1].box, region)) waiting[count++] = node.first + 1;
      if (Overlaps(tree.nodes[node.first].box, region)) waiting[count++] = node.first;
      continue;
    }
    Allowance::CountWork();
    for (const uint32_t item : std::span(tree.items).subspan(node.first, node.count)) {
      if (!visit(item)) return false;
    }
  }
  return true;
}

// Calls visit(item), near leaves first, for the items of each leaf whose distance_to(box) is finite
// and at most `limit`. A visit may lower the limit.
template <class DistanceTo, class Visit>
void ForEachItemWithin(const BoxTree& tree, const DistanceTo& distance_to, const float& limit,
                       Visit&& visit) {
  struct Waiting {
    float distance;
    uint32_t node;
  };
  std::array<Waiting, BoxTree::kMaxDepth> waiting;
  size_t count = 0;
  waiting[count++] = {distance_to(tree.nodes[0].box), 0};
  while (count > 0) {
    const auto [distance, index] = waiting[--count];
    if (distance > limit || distance == kInfinity) continue;
    const BoxTree::Node& node = tree.nodes[index];
    if (node.count == 0) {
      Waiting near{distance_to(tree.nodes[node.first].box), node.first};
      Waiting far{distance_to(tree.nodes[node.first + 1].box), node.first + 1};
      if (far.distance < near.distance) std::swap(near, far);
      waiting[count++] = far;
      waiting[count++] = near;
      continue;
    }
    Allowance::CountWork();
    for (const uint32_t item : std::span(tree.items).subspan(node.first, node.count)) visit(item);
  }
}

// A lower bound on the distance from a box, grown by a radius, to anything within another box.
struct GapFrom {
  float operator()(const Aabb& other) const {
    const float gap =
        glm::length(glm::max(glm::max(other.min - box.max, box.min - other.max), 0.F));
    return gap > 0 ? gap - radius : -FLT_MAX;
  }

  Aabb box;
  float radius = 0;
};

// How far a box travels along a unit direction until it meets another; infinite if it never does
// (Kay and Kajiya's slabs). It errs towards meeting.
class TravelFrom {
 public:
  TravelFrom(const Aabb& box, Vec3 direction)
      : box_(Inflate(box, kLeastStep + std::max(RoundingAt(box.min), RoundingAt(box.max)))) {
    for (int axis = 0; axis < 3; ++axis) {
      const float step = std::max(std::abs(direction[axis]), Square(kLeastStep));
      inverse_[axis] = std::copysign(1 / step, direction[axis]);
    }
  }

  float operator()(const Aabb& other) const {
    const Vec3 to_low = (other.min - box_.max) * inverse_;
    const Vec3 to_high = (other.max - box_.min) * inverse_;
    const float enter = std::max(MaxComponent(glm::min(to_low, to_high)), 0.F) * (1 - kRounding);
    const float leave = -MaxComponent(-glm::max(to_low, to_high));
    return enter <= leave ? enter : kInfinity;
  }

 private:
  static constexpr float kLeastStep = 1e-14F;  // Keeps 0 times infinity out of the slabs.
  static constexpr float kRounding = 8 * FLT_EPSILON;

  Aabb box_;
  Vec3 inverse_{0};
};

}  // namespace splatcollide
