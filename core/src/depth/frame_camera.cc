#include "depth/frame_camera.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <glm/mat4x4.hpp>
#include <numbers>

#include "depth/resample.h"
#include "geometry/checks.h"

namespace splatcollide {
namespace {

using std::numbers::pi;

// Matrices printed to three digits, or kept in float16, are still taken as rigid.
constexpr double kRigidTolerance = 0.02;
constexpr double kZero = 1e-5;
// The tangent of the widest angle from the axis, about 89.9 degrees.
constexpr double kMaxRaySlope = 1000;
constexpr double kMaxFocalPixels = 1e7;

struct Pinhole {
  double fx, fy, cx, cy;
};

std::string ToText(std::span<const double> values) {
  return absl::StrCat("[", absl::StrJoin(values, ", "), "]");
}

absl::Status CheckFinite(const std::string& field, std::span<const double> values) {
  const auto is_coordinate = [](double value) { return std::abs(value) <= kMaxCoordinate; };
  if (std::ranges::all_of(values, is_coordinate)) return absl::OkStatus();
  return Invalid(field, ToText(values), absl::StrCat("finite numbers within ±", kMaxCoordinate));
}

template <size_t kCount>
void TransposeAndWarn(std::array<double, kCount>& matrix, const std::string& field,
                      std::vector<std::string>& warnings) {
  const size_t side = kCount == 9 ? 3 : 4;
  for (size_t row = 0; row < side; ++row) {
    for (size_t column = 0; column < row; ++column) {
      std::swap(matrix[side * row + column], matrix[side * column + row]);
    }
  }
  warnings.push_back(field + " looks transposed, so its transpose was used; send it row-major");
}

bool AreZero(double a, double b, double c = 0) {
  return std::max({std::abs(a), std::abs(b), std::abs(c)}) <= kZero;
}

absl::StatusOr<Pinhole> FromIntrinsics(std::array<double, 9> k, double pixel_center,
                                       std::vector<std::string>& warnings) {
  const std::string field = "camera.intrinsics";
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckFinite(field, k));
  if (!AreZero(k[6], k[7]) && AreZero(k[2], k[5])) TransposeAndWarn(k, field, warnings);
  const bool skewed = std::max(std::abs(k[1]), std::abs(k[3])) > 1e-3 * std::abs(k[0]);
  if (k[0] == 0 || k[4] == 0 || skewed || !AreZero(k[6], k[7], k[8] - 1)) {
    return Invalid(field, ToText(k), "[fx, 0, cx, 0, fy, cy, 0, 0, 1] with fx and fy other than 0");
  }
  return Pinhole{k[0], k[4], k[2] - pixel_center, k[5] - pixel_center};
}

absl::StatusOr<Pinhole> FromFieldsOfView(const Camera& camera, double width, double height) {
  for (const auto& [field, fov] :
       {std::pair("camera.fov_x", camera.fov_x_rad), std::pair("camera.fov_y", camera.fov_y_rad)}) {
    if (std::isnan(fov) || fov <= 0 || fov >= pi) {
      return Invalid(field, absl::StrCat(fov), "radians between 0 and pi");
    }
  }
  return Pinhole{width / 2 / std::tan(camera.fov_x_rad / 2),
                 height / 2 / std::tan(camera.fov_y_rad / 2), (width - 1) / 2, (height - 1) / 2};
}

// With depth d = -z, ndc.x = p0 x / d - p2 and ndc.y = p5 y / d - p6, y being up.
absl::StatusOr<Pinhole> FromProjection(std::array<double, 16> p, double width, double height,
                                       std::vector<std::string>& warnings) {
  const std::string field = "camera.projection";
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckFinite(field, p));
  const auto is_perspective = [&p] {
    return AreZero(p[12], p[13], p[14] + 1) && AreZero(p[15], 0);
  };
  if (!is_perspective() && AreZero(p[3], p[7], p[11] + 1)) TransposeAndWarn(p, field, warnings);
  if (!is_perspective() || p[0] == 0 || p[5] == 0 || !AreZero(p[1], p[4]) || !AreZero(p[3], p[7])) {
    return Invalid(
        field, ToText(p),
        "a perspective or orthographic projection, whose last row is 0, 0, -1, 0 or 0, 0, 0, 1");
  }
  return Pinhole{p[0] * width / 2, p[5] * height / 2, (1 - p[2]) * width / 2 - 0.5,
                 (1 + p[6]) * height / 2 - 0.5};
}

// ndc.x = p0 x + p3 and ndc.y = p5 y + p7, y being up.
absl::StatusOr<Pinhole> FromOrthographicProjection(std::array<double, 16> p, double width,
                                                   double height,
                                                   std::vector<std::string>& warnings) {
  const std::string field = "camera.projection";
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckFinite(field, p));
  if (!AreZero(p[12], p[13], p[14]) && AreZero(p[3], p[7], p[11]))
    TransposeAndWarn(p, field, warnings);
  if (!AreZero(p[12], p[13], p[14]) || p[0] == 0 || p[5] == 0 || !AreZero(p[1], p[2]) ||
      !AreZero(p[4], p[6])) {
    return Invalid(field, ToText(p),
                   "an orthographic projection that is not sheared, whose last row is 0, 0, 0, 1");
  }
  return Pinhole{p[0] * width / 2, p[5] * height / 2, (1 + p[3]) * width / 2 - 0.5,
                 (1 - p[7]) * height / 2 - 0.5};
}

absl::StatusOr<Pinhole> ResolveLens(const Camera& camera, double width, double height,
                                    std::vector<std::string>& warnings) {
  switch (camera.model) {
    case CameraModel::kOpenCv:
      return FromIntrinsics(camera.intrinsics, 0, warnings);
    case CameraModel::kFisheye:
      SPLATCOLLIDE_RETURN_IF_ERROR(CheckFinite("camera.radial_coeffs", camera.radial_coeffs));
      [[fallthrough]];
    case CameraModel::kGsplat:
    case CameraModel::kNerfstudio:
    case CameraModel::kOrthographic:
      return FromIntrinsics(camera.intrinsics, 0.5, warnings);
    case CameraModel::kInria:
      return FromFieldsOfView(camera, width, height);
    case CameraModel::kThreeJs:
      return IsOrthographic(camera)
                 ? FromOrthographicProjection(camera.projection, width, height, warnings)
                 : FromProjection(camera.projection, width, height, warnings);
    case CameraModel::kPanorama:
      return Pinhole{width / (2 * pi), height / pi, (width - 1) / 2, (height - 1) / 2};
  }
  return Invalid("camera.model", absl::StrCat(static_cast<int>(camera.model)), "a camera model");
}

absl::Status CheckLens(const Pinhole& lens, bool orthographic, double width, double height) {
  const double fx = std::abs(lens.fx);
  const double fy = std::abs(lens.fy);
  const double reach =
      std::max((std::abs(lens.cx) + width) / fx, (std::abs(lens.cy) + height) / fy);
  if (reach <= (orthographic ? kMaxCoordinate : kMaxRaySlope) &&
      std::max(fx, fy) <= kMaxFocalPixels) {
    return absl::OkStatus();
  }
  return Invalid("camera.intrinsics (fx, fy, cx, cy)",
                 ToText(std::array{lens.fx, lens.fy, lens.cx, lens.cy}),
                 absl::StrCat("pixels, with focal lengths up to 1e7 and ",
                              orthographic ? absl::StrCat("rays within ", kMaxCoordinate, " units")
                                           : "rays within 89.9 degrees",
                              " of the axis"));
}

absl::Status ResolvePose(const Camera& camera, ResolvedCamera& resolved) {
  const bool to_world =
      camera.model == CameraModel::kNerfstudio || camera.model == CameraModel::kThreeJs;
  const std::string field = to_world ? "camera.camera_to_world" : "camera.world_to_camera";
  std::array<double, 16> m = camera.pose;
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckFinite(field, m));
  if (!AreZero(m[12], m[13], m[14]) && AreZero(m[3], m[7], m[11])) {
    TransposeAndWarn(m, field, resolved.warnings);
  }
  if (!AreZero(m[12], m[13], m[14]) || !AreZero(m[15] - 1, 0)) {
    return Invalid(field, ToText(m), "a matrix whose last row is 0, 0, 0, 1");
  }

  const glm::dmat3 linear(m[0], m[4], m[8], m[1], m[5], m[9], m[2], m[6], m[10]);
  const glm::dvec3 translation(m[3], m[7], m[11]);
  const double scale = std::cbrt(std::abs(glm::determinant(linear)));
  if (scale < 1e-6 || scale > 1e6) {
    return Invalid(field, ToText(m), "a matrix that is not singular, scaled by 1e-6 to 1e6");
  }
  glm::dmat3 rotation = linear / scale;
  const glm::dmat3 error = glm::transpose(rotation) * rotation - glm::dmat3(1);
  if (std::max({glm::length(error[0]), glm::length(error[1]), glm::length(error[2])}) >
      kRigidTolerance) {
    return Invalid(field, ToText(m),
                   "a rotation and translation, which may be mirrored or uniformly scaled but not "
                   "singular, sheared or stretched");
  }
  // Newton's iteration for the nearest orthonormal matrix (Higham).
  for (int i = 0; i < 3; ++i) rotation = 0.5 * (rotation + glm::transpose(glm::inverse(rotation)));

  if (to_world) {
    resolved.camera.axes = glm::dmat3(rotation[0], -rotation[1], -rotation[2]);
    resolved.camera.origin = translation;
    resolved.world_per_camera_unit = static_cast<float>(scale);
  } else {
    resolved.camera.axes = glm::transpose(rotation);
    resolved.camera.origin = -(glm::inverse(linear) * translation);
    resolved.world_per_camera_unit = static_cast<float>(1 / scale);
  }
  return CheckCoordinate("the position in " + field, resolved.camera.origin);
}

}  // namespace

ImagePoint FrameCamera::ProjectInPanorama(Vec3 in_camera) const {
  const float level = std::sqrt(Square(in_camera.x) + Square(in_camera.z));
  // Rounding must not put the seam or a pole outside the image.
  return {std::clamp(fx * std::atan2(in_camera.x, in_camera.z) + cx, -0.49F, 2 * cx + 0.49F),
          std::clamp(fy * std::atan2(in_camera.y, level) + cy, -0.49F, 2 * cy + 0.49F),
          glm::length(in_camera)};
}

absl::StatusOr<ResolvedCamera> ResolveCamera(const Camera& camera, int width, int height) {
  ResolvedCamera resolved;
  const absl::StatusOr<Pinhole> lens = ResolveLens(camera, width, height, resolved.warnings);
  SPLATCOLLIDE_RETURN_IF_ERROR(lens.status());
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckLens(*lens, IsOrthographic(camera), width, height));
  resolved.camera = {.width = width,
                     .height = height,
                     .panorama = camera.model == CameraModel::kPanorama,
                     .fx = static_cast<float>(std::abs(lens->fx)),
                     .fy = static_cast<float>(std::abs(lens->fy)),
                     .cx = static_cast<float>(lens->cx),
                     .cy = static_cast<float>(lens->cy)};
  SPLATCOLLIDE_RETURN_IF_ERROR(ResolvePose(camera, resolved));
  // A negative focal length is a positive one along the opposite axis.
  if (lens->fx < 0) resolved.camera.axes[0] *= -1;
  if (lens->fy < 0) resolved.camera.axes[1] *= -1;
  return resolved;
}

}  // namespace splatcollide
