// Short ways to build a scene and to ask it about one thing.
#pragma once

#include <absl/strings/match.h>
#include <gtest/gtest.h>

#include "geometry/math.h"
#include "splatcollide/scene.h"
#include "support/analytic_scene.h"
#include "support/random.h"

namespace splatcollide::testing {

#define EXPECT_OK(call) EXPECT_EQ(call, absl::OkStatus())

inline constexpr float kVoxel = 0.02F;

inline SceneBuilder NewBuilder(Settings settings) {
  SceneBuilder builder;
  EXPECT_OK(builder.Configure(settings));
  return builder;
}

inline SceneBuilder NewBuilder(bool memory = true) {
  return NewBuilder({.memory = memory, .voxel_size = kVoxel});
}

inline void Show(SceneBuilder& builder, const Rendering& rendering, int frames = 1) {
  for (int i = 0; i < frames; ++i) EXPECT_OK(builder.Ingest(rendering.Frame()));
}

inline Scene SceneOf(const DepthFrame& frame, bool memory) {
  SceneBuilder builder = NewBuilder(memory);
  EXPECT_OK(builder.Ingest(frame));
  return builder.scene();
}

// The default view of a wall that faces it.
inline Rendering Wall(float depth) {
  return {.depth = std::vector<float>(size_t{640} * 480, depth)};
}

inline QueryResult Ask(const Scene& scene, const PlacedShape& shape, float margin = 0.05F,
                       UnknownSpace unknown = UnknownSpace::kFree) {
  QueryResult result;
  EXPECT_OK(scene.Query({&shape, 1}, margin, {&result, 1}, {}, unknown));
  return result;
}

inline QueryResult Ask(const Scene& scene, Vec3 center, float radius = 0, float margin = 0.05F) {
  return Ask(scene, {*Shape::Sphere(radius), {center}}, margin);
}

inline Hit Cast(const Scene& scene, const Ray& ray, UnknownSpace unknown = UnknownSpace::kFree) {
  Hit hit;
  EXPECT_OK(scene.Raycast({&ray, 1}, {&hit, 1}, {}, unknown));
  return hit;
}

inline Hit Sweep(const Scene& scene, const PlacedShape& shape, Vec3 displacement,
                 UnknownSpace unknown = UnknownSpace::kFree) {
  Hit hit;
  EXPECT_OK(scene.Sweep({&shape, 1}, {&displacement, 1}, {&hit, 1}, {}, unknown));
  return hit;
}

inline double DegreesBetween(glm::dvec3 a, glm::dvec3 b) {
  return glm::degrees(std::atan2(glm::length(glm::cross(a, b)), glm::dot(a, b)));
}

}  // namespace splatcollide::testing
