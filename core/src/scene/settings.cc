#include "splatcollide/settings.h"

#include "geometry/checks.h"

namespace splatcollide {

absl::Status CheckSettings(const Settings& settings) {
  constexpr double kSmallestBudget = 1 << 20;
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("units_per_meter", settings.units_per_meter, 1e-4F, 1e5));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("gravity", settings.Gravity()));
  if (settings.voxel_size != 0) {
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("voxel_size", settings.voxel_size, 1e-7F, 1e6));
  }
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("tolerance", settings.Tolerance(), 0, kMaxCoordinate));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("thickness", settings.thickness, 0, kInfinity));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("max_depth", settings.MaxDepth(), 1e-6F, kInfinity));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("memory_budget_bytes",
                                          static_cast<double>(settings.memory_budget_bytes),
                                          kSmallestBudget, 0x1p60));
  SPLATCOLLIDE_RETURN_IF_ERROR(
      CheckRange("support_reach", settings.SupportReach(), 0, kMaxCoordinate));
  return settings.world_bounds ? CheckBounds("world_bounds", *settings.world_bounds)
                               : absl::OkStatus();
}

}  // namespace splatcollide
