// Input checks whose errors name the field, the value and what is expected.
#pragma once

#include <absl/status/status.h>

#include <cmath>
#include <span>
#include <string>
#include <string_view>

#include "splatcollide/geometry.h"

#define SPLATCOLLIDE_RETURN_IF_ERROR(expression)              \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

namespace splatcollide {

// False for NaN too.
inline bool IsCoordinate(float value) { return std::abs(value) <= kMaxCoordinate; }
inline bool IsCoordinate(Vec3 v) {
  return IsCoordinate(v.x) && IsCoordinate(v.y) && IsCoordinate(v.z);
}
inline bool IsUnit(const Quat& q) { return std::abs(glm::dot(q, q) - 1) <= 1e-3F; }

std::string ToText(Vec3 v);
std::string ToText(const Quat& q);

// "FIELD is VALUE; expected EXPECTED".
absl::Status Invalid(std::string_view field, std::string_view value, std::string_view expected);
// "FIELD row ROW".
std::string RowField(std::string_view field, size_t row);

absl::Status CheckRange(std::string_view field, double value, double low, double high);
absl::Status CheckCoordinate(std::string_view field, Vec3 value);
absl::Status CheckPose(std::string_view field, const Pose& pose);
absl::Status CheckBounds(std::string_view field, const Aabb& bounds);
absl::Status CheckRowCount(std::string_view field, size_t rows, size_t expected);
// Poses must be valid, and no shape a plane.
absl::Status CheckPlacedShapes(std::string_view field, std::span<const PlacedShape> shapes);

}  // namespace splatcollide
