// What a game takes from a scene's surface: a collider, and places to stand.
#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <optional>
#include <vector>

#include "splatcollide/scene.h"

namespace splatcollide {

struct ColliderOptions {
  std::optional<Aabb> region;  // Keeps the triangles whose centres lie in it.
  // Triangles are merged where that moves the surface by no more than about this; 0 keeps all.
  float max_error = 0;
};

// Scene::ExportMesh, cut down and simplified.
absl::StatusOr<Mesh> ExportCollider(const Scene& scene, const ColliderOptions& options,
                                    const CancelCheck& cancelled = {});

struct StandingOptions {
  static constexpr size_t kMaxCount = 10'000;

  size_t count = 1;
  std::optional<Vec3> near;     // The nearest come first. Unset, the most open do.
  std::optional<float> radius;  // Of the character; 0.3 m by default.
  std::optional<float> height;  // 1.7 m by default.
};

// Up to `count` places for a character's feet, two radii or more apart, on known and nearly level
// ground with headroom. Up is against gravity; with no gravity the call is kFailedPrecondition.
absl::StatusOr<std::vector<Vec3>> FindStandingPoints(const Scene& scene,
                                                     const StandingOptions& options,
                                                     const CancelCheck& cancelled = {});

}  // namespace splatcollide
