#include "service/settings.h"

#include "service/columns.h"
#include "sessions/errors.h"

namespace splatcollide::server {

absl::StatusOr<Settings> MergeSettings(const Scene& scene, const v1::Settings& stated) {
  Settings settings = scene.settings();
  if (stated.has_units_per_meter()) settings.units_per_meter = stated.units_per_meter();
  if (stated.has_gravity()) settings.gravity = ToVec3(stated.gravity());
  if (stated.has_memory()) settings.memory = stated.memory();
  if (stated.has_voxel_size()) settings.voxel_size = stated.voxel_size();
  if (stated.has_tolerance()) settings.tolerance = stated.tolerance();
  if (stated.has_thickness()) settings.thickness = stated.thickness();
  if (stated.has_max_depth()) settings.max_depth = stated.max_depth();
  if (stated.has_memory_budget_bytes()) settings.memory_budget_bytes = stated.memory_budget_bytes();
  if (stated.has_support_reach()) settings.support_reach = stated.support_reach();
  if (stated.has_world_bounds()) {
    ASSIGN_OR_RETURN(const Aabb bounds, ToAabb("world_bounds", stated.world_bounds()));
    settings.world_bounds = bounds.min == bounds.max ? std::nullopt : std::optional(bounds);
  }
  RETURN_IF_ERROR(CheckSettings(settings));
  return settings;
}

v1::Settings DescribeSettings(const Settings& settings, const MemoryInfo& memory) {
  v1::Settings out;
  out.set_units_per_meter(settings.units_per_meter);
  Write(out.mutable_gravity(), settings.Gravity());
  out.set_memory(settings.memory);
  out.set_voxel_size(settings.voxel_size > 0 ? settings.voxel_size : memory.voxel_size);
  out.set_tolerance(settings.Tolerance());
  out.set_thickness(settings.thickness);
  out.set_max_depth(settings.MaxDepth());
  out.set_memory_budget_bytes(settings.memory_budget_bytes);
  out.set_support_reach(settings.SupportReach());
  if (settings.world_bounds) Write(out.mutable_world_bounds(), *settings.world_bounds);
  return out;
}

}  // namespace splatcollide::server
