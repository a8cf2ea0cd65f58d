#include "collision/queries/query_checks.h"

#include "geometry/checks.h"

namespace splatcollide {

absl::Status CheckQueries(std::span<const PlacedShape> shapes, float margin, size_t result_count) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRowCount("results", result_count, shapes.size()));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("margin", margin, 0, kInfinity));
  return CheckPlacedShapes("shapes", shapes);
}

absl::Status CheckRays(std::span<const Ray> rays, size_t hit_count) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRowCount("hits", hit_count, rays.size()));
  for (size_t row = 0; row < rays.size(); ++row) {
    const Ray& ray = rays[row];
    if (!IsCoordinate(ray.origin)) return CheckCoordinate(RowField("origins", row), ray.origin);
    if (!IsCoordinate(ray.direction) || ray.direction == Vec3(0)) {
      return Invalid(RowField("directions", row), ToText(ray.direction),
                     "a finite direction that is not zero");
    }
    if (std::isnan(ray.max_distance) || ray.max_distance < 0) {
      return CheckRange(RowField("max_distances", row), ray.max_distance, 0, kInfinity);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckSweeps(std::span<const PlacedShape> shapes, std::span<const Vec3> displacements,
                         size_t hit_count) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRowCount("hits", hit_count, shapes.size()));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRowCount("displacements", displacements.size(), shapes.size()));
  for (size_t row = 0; row < displacements.size(); ++row) {
    if (!IsCoordinate(displacements[row])) {
      return CheckCoordinate(RowField("displacements", row), displacements[row]);
    }
  }
  return CheckPlacedShapes("shapes", shapes);
}

}  // namespace splatcollide
