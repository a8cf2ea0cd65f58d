#include "geometry/checks.h"

#include <absl/strings/str_cat.h>

namespace splatcollide {

std::string ToText(Vec3 v) { return absl::StrCat("(", v.x, ", ", v.y, ", ", v.z, ")"); }

std::string ToText(const Quat& q) {
  return absl::StrCat("(", q.x, ", ", q.y, ", ", q.z, ", ", q.w, ")");
}

absl::Status Invalid(std::string_view field, std::string_view value, std::string_view expected) {
  return absl::InvalidArgumentError(
      std::string(field).append(" is ").append(value).append("; expected ").append(expected));
}

std::string RowField(std::string_view field, size_t row) {
  return absl::StrCat(std::string(field), " row ", row);
}

absl::Status CheckRange(std::string_view field, double value, double low, double high) {
  if (value >= low && value <= high) return absl::OkStatus();
  return Invalid(field, absl::StrCat(value), absl::StrCat("a number from ", low, " to ", high));
}

absl::Status CheckCoordinate(std::string_view field, Vec3 value) {
  if (IsCoordinate(value)) return absl::OkStatus();
  return Invalid(field, ToText(value), absl::StrCat("finite numbers within ±", kMaxCoordinate));
}

absl::Status CheckPose(std::string_view field, const Pose& pose) {
  if (!IsCoordinate(pose.position)) {
    return CheckCoordinate(std::string(field) + " position", pose.position);
  }
  if (IsUnit(pose.rotation)) return absl::OkStatus();
  return Invalid(std::string(field) + " rotation", ToText(pose.rotation), "a unit quaternion");
}

absl::Status CheckBounds(std::string_view field, const Aabb& bounds) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate(std::string(field) + ".min", bounds.min));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate(std::string(field) + ".max", bounds.max));
  if (!bounds.empty()) return absl::OkStatus();
  return Invalid(field, ToText(bounds.min) + " to " + ToText(bounds.max),
                 "min at or below max on every axis");
}

absl::Status CheckRowCount(std::string_view field, size_t rows, size_t expected) {
  if (rows == expected) return absl::OkStatus();
  return Invalid(field, absl::StrCat(rows, " rows long"), absl::StrCat(expected, " rows"));
}

absl::Status CheckPlacedShapes(std::string_view field, std::span<const PlacedShape> shapes) {
  for (size_t row = 0; row < shapes.size(); ++row) {
    const auto& [shape, pose] = shapes[row];
    if (!IsCoordinate(pose.position) || !IsUnit(pose.rotation)) {
      return CheckPose(RowField(field, row), pose);
    }
    if (shape.kind() == ShapeKind::kPlane) {
      return Invalid(RowField(field, row), "a plane", "a bounded shape; planes are static bodies");
    }
    if (shape.kind() == ShapeKind::kTriangleMesh) {
      return Invalid(
          RowField(field, row), "a triangle mesh",
          "a sphere, box, capsule, hull or compound; meshes are static or kinematic bodies");
    }
  }
  return absl::OkStatus();
}

}  // namespace splatcollide
