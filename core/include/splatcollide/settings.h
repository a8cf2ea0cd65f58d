// The settings that a scene and its bodies share.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>

#include "splatcollide/geometry.h"

namespace splatcollide {

// Lengths are in scene units. An unset one takes its default, scaled by `units_per_meter`.
struct Settings {
  float units_per_meter = 1;
  std::optional<Vec3> gravity;
  bool memory = true;
  float voxel_size = 0;  // The finest spacing of memory. At 0 it follows the camera.
  std::optional<float> tolerance;
  float thickness = kInfinity;
  std::optional<float> max_depth;
  uint64_t memory_budget_bytes = uint64_t{256} << 20U;
  std::optional<float> support_reach;
  std::optional<Aabb> world_bounds;

  [[nodiscard]] Vec3 Gravity() const {
    return gravity.value_or(Vec3(0, -9.81F * units_per_meter, 0));
  }
  [[nodiscard]] float Tolerance() const { return tolerance.value_or(0.01F * units_per_meter); }
  [[nodiscard]] float MaxDepth() const { return max_depth.value_or(1000 * units_per_meter); }
  [[nodiscard]] float SupportReach() const { return support_reach.value_or(units_per_meter); }
  [[nodiscard]] float DefaultMargin() const { return 0.05F * units_per_meter; }
};

absl::Status CheckSettings(const Settings& settings);

}  // namespace splatcollide
