#include "collision/shapes/manifold_merger.h"

#include <algorithm>
#include <bit>

namespace splatcollide {
namespace {

// When all groups are taken, normals within 25 degrees are one: a rough normal still carries its
// load.
constexpr float kAlikeCosine = 0.9F;
// An outline is the points that reach furthest in eight directions, less their separation times a
// weight. The first weight finds those that touch, and the second those that may come to.
constexpr std::array kSeparationWeights = {300.F, 1.F};
// Half way between the multiples of 45 degrees, so that no side of a box ties with its corners.
constexpr float kFar = 0.92388F;
constexpr float kNear = 0.38268F;
constexpr std::array<std::array<float, 2>, 8> kDirections = {{{kFar, kNear},
                                                              {kNear, kFar},
                                                              {-kNear, kFar},
                                                              {-kFar, kNear},
                                                              {-kFar, -kNear},
                                                              {-kNear, -kFar},
                                                              {kNear, -kFar},
                                                              {kFar, -kNear}}};

}  // namespace

ManifoldMerger::Group* ManifoldMerger::GroupFor(Vec3 normal, float separation) {
  const std::span used = std::span(groups_).first(group_count_);
  Group* nearest = nullptr;
  float cosine = group_count_ < kMaxGroups ? kSameCosine : kAlikeCosine;
  for (Group& group : used) {
    if (glm::dot(group.normal, normal) <= cosine) continue;
    cosine = glm::dot(group.normal, normal);
    nearest = &group;
  }
  if (nearest != nullptr) return nearest;
  Group& group = group_count_ < kMaxGroups
                     ? groups_[group_count_++]
                     : *std::ranges::max_element(used, {}, &Group::separation);
  if (used.size() == kMaxGroups && group.separation <= separation) return nullptr;
  group.normal = normal;
  group.separation = separation;
  group.count = 0;
  return &group;
}

// Returns how many of the points touch. They come first.
uint32_t ManifoldMerger::KeepOutline(Group& group) const {
  const Vec3 along_normal = glm::abs(group.normal * axes_);
  const Vec3 across = glm::normalize(
      glm::cross(group.normal, along_normal.x <= along_normal.y ? axes_[0] : axes_[1]));
  const Vec3 onward = glm::cross(group.normal, across);
  const std::span points = std::span(group.points).first(group.count);
  std::array<std::array<float, 3>, Group::kCapacity> flat;
  for (uint32_t i = 0; i < group.count; ++i) {
    const Vec3 offset = points[i].on_core - points[0].on_core;
    flat[i] = {glm::dot(offset, across), glm::dot(offset, onward),
               points[i].separation - group.separation};
  }

  static_assert(Group::kCapacity <= 32 && Group::kCapacity > 2 * kDirections.size() + 1);
  std::array<uint32_t, kSeparationWeights.size()> chosen{};  // A bit for each point.
  float least_depth_lost = kInfinity;
  for (size_t layer = 0; layer < chosen.size(); ++layer) {
    for (const auto [x, y] : kDirections) {
      uint32_t best = 0;
      float best_reach = -kInfinity;
      for (uint32_t i = 0; i < group.count; ++i) {
        const float reach =
            x * flat[i][0] + y * flat[i][1] - kSeparationWeights[layer] * flat[i][2];
        if (reach > best_reach) std::tie(best, best_reach) = std::pair(i, reach);
      }
      chosen[layer] |= 1U << best;
      least_depth_lost = std::min(least_depth_lost, flat[best][2]);
    }
  }
  if (least_depth_lost > same_place_) {
    chosen[0] |= 1U << (std::ranges::min_element(points, {}, &Point::separation) - points.begin());
  }

  const std::array<Point, Group::kCapacity> all = group.points;
  group.count = 0;
  for (uint32_t bits : {chosen[0], chosen[1] & ~chosen[0]}) {
    for (; bits != 0; bits &= bits - 1) group.points[group.count++] = all[std::countr_zero(bits)];
  }
  return std::popcount(chosen[0]);
}

// Whether what the points are over is one plane.
bool ManifoldMerger::IsFlat(const Group& group) const {
  const auto level_of = [&](const Point& point) {
    return glm::dot(point.on_core - group.points[0].on_core, group.normal) - point.radius -
           point.separation;
  };
  const auto [low, high] =
      std::ranges::minmax(std::span(group.points).first(group.count), {}, level_of);
  return level_of(high) - level_of(low) <= same_place_;
}

// Of the points that touch, or all but do. The deepest alone would lean against a sliding body.
Vec3 ManifoldMerger::MeanNormal(const Group& group) const {
  Vec3 sum(0);
  for (const Point& point : std::span(group.points).first(group.count)) {
    sum += point.normal / (1 + Square((point.separation - group.separation) / same_place_));
  }
  return NormalizeOr(sum, group.normal);
}

void ManifoldMerger::Add(const Point& point) {
  Group* group = GroupFor(point.normal, point.separation);
  if (group == nullptr) return;
  if (point.separation < group->separation) {
    group->separation = point.separation;
    group->normal = point.normal;
  }
  for (Point& known : std::span(group->points).first(group->count)) {
    if (LengthSquared(known.on_core - point.on_core) > Square(same_place_)) continue;
    if (point.separation < known.separation) known = point;
    return;
  }
  if (group->count == Group::kCapacity) KeepOutline(*group);
  group->points[group->count++] = point;
}

void ManifoldMerger::Add(const Manifold& manifold, float radius) {
  for (const auto& [point, separation] : std::span(manifold.points).first(manifold.count)) {
    const Vec3 on_core = point + (radius + 0.5F * separation) * manifold.normal;
    Add({manifold.normal, on_core, radius, separation});
  }
}

void ManifoldMerger::Drain(absl::FunctionRef<void(const Manifold&)> visit) {
  for (Group& group : std::span(groups_).first(std::exchange(group_count_, 0))) {
    uint32_t first_count = group.count > Manifold::kMaxPoints ? KeepOutline(group) : group.count;
    // On uneven ground the points that touch get a manifold of their own, rather than be crowded
    // out by wider ones that never will.
    if (group.count <= Manifold::kMaxPoints || IsFlat(group)) first_count = group.count;
    const Vec3 normal = MeanNormal(group);
    std::array<ManifoldPoint, Group::kCapacity> midway;
    for (uint32_t i = 0; i < group.count; ++i) {
      const Point& point = group.points[i];
      midway[i] = {point.on_core - (point.radius + 0.5F * point.separation) * normal,
                   point.separation};
    }
    const std::span points = std::span(midway).first(group.count);
    visit(ReduceManifold(normal, points.first(first_count)));
    if (first_count < group.count) visit(ReduceManifold(normal, points.subspan(first_count)));
  }
}

}  // namespace splatcollide
