// Gathers the contact points of many triangles or parts into a few manifolds. Points that face
// alike share one, and only those that bound the support are kept.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>

#include "collision/pairs/convex_pair.h"

namespace splatcollide {

class ManifoldMerger {
 public:
  // Normals within 3 degrees are one. Much more would let a ball rest on the side of a bowl.
  static constexpr float kSameCosine = 0.99863F;
  static constexpr size_t kMaxGroups = 12;
  static constexpr size_t kMaxManifolds = 2 * kMaxGroups;

  // A round piece touches where the shared normal leaves its core, so that a ball keeps one point.
  struct Point {
    Vec3 normal;  // Towards the body.
    Vec3 on_core;
    float radius;
    float separation;
  };

  // `axes` are those of the body that the points lie on. Points within `same_place` are one.
  ManifoldMerger(const Mat3& axes, float same_place) : axes_(axes), same_place_(same_place) {}

  void Add(const Point& point);
  void Add(const Manifold& manifold, float radius);
  // Gives the manifolds, and starts again with none. Of two with one normal, the nearer is first.
  void Drain(absl::FunctionRef<void(const Manifold&)> visit);

 private:
  struct Group {
    static constexpr uint32_t kCapacity = 32;

    Vec3 normal;  // Of the deepest point.
    float separation;
    uint32_t count;
    std::array<Point, kCapacity> points;
  };

  Group* GroupFor(Vec3 normal, float separation);
  [[nodiscard]] bool IsFlat(const Group& group) const;
  uint32_t KeepOutline(Group& group) const;
  [[nodiscard]] Vec3 MeanNormal(const Group& group) const;

  Mat3 axes_;
  float same_place_;
  size_t group_count_ = 0;
  std::array<Group, kMaxGroups> groups_;  // They start uninitialised.
};

}  // namespace splatcollide
