#include "support/analytic_scene.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace splatcollide::testing {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

}  // namespace

View View::LookAt(glm::dvec3 eye, glm::dvec3 target, glm::dvec3 up) {
  const glm::dvec3 forward = glm::normalize(target - eye);
  const glm::dvec3 right = glm::normalize(glm::cross(forward, up));
  return {.eye = eye, .axes = glm::dmat3(right, glm::cross(forward, right), forward)};
}

Camera View::ToCamera() const {
  Camera camera{.model = CameraModel::kGsplat,
                .intrinsics = {focal, 0, width / 2.0, 0, focal, height / 2.0, 0, 0, 1}};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) camera.pose[4 * row + column] = axes[row][column];
    camera.pose[4 * row + 3] = -glm::dot(axes[row], eye);
  }
  return camera;
}

glm::dvec3 View::RayThrough(int column, int row) const {
  return axes *
         glm::dvec3((column + 0.5 - width / 2.0) / focal, (row + 0.5 - height / 2.0) / focal, 1);
}

DepthFrame Rendering::Frame() const {
  DepthFrame frame{.width = static_cast<uint32_t>(view.width),
                   .height = static_cast<uint32_t>(view.height),
                   .depth = {PixelType::kFloat32, std::as_bytes(std::span(depth))},
                   .camera = view.ToCamera()};
  if (!alpha.empty()) frame.alpha = ImageView{PixelType::kUint8, std::as_bytes(std::span(alpha))};
  return frame;
}

AnalyticScene& AnalyticScene::AddPlane(glm::dvec3 point, glm::dvec3 normal) {
  planes_.push_back({point, glm::normalize(normal)});
  return *this;
}

AnalyticScene& AnalyticScene::AddBall(glm::dvec3 center, double radius) {
  balls_.push_back({center, radius});
  return *this;
}

AnalyticScene& AnalyticScene::AddBox(glm::dvec3 center, glm::dvec3 half_extents,
                                     glm::dquat rotation) {
  boxes_.push_back({center, half_extents, glm::mat3_cast(rotation)});
  return *this;
}

double AnalyticScene::Raycast(glm::dvec3 origin, glm::dvec3 direction) const {
  double first = kNever;
  const auto consider = [&first](double t) {
    if (t >= 0) first = std::min(first, t);
  };
  for (const Plane& plane : planes_) {
    const double approach = glm::dot(plane.normal, direction);
    if (approach < 0) consider(glm::dot(plane.normal, plane.point - origin) / approach);
  }
  for (const Ball& ball : balls_) {
    const glm::dvec3 offset = origin - ball.center;
    const double a = glm::dot(direction, direction);
    const double b = glm::dot(offset, direction);
    const double discriminant = b * b - a * (glm::dot(offset, offset) - ball.radius * ball.radius);
    if (discriminant >= 0) consider((-b - std::sqrt(discriminant)) / a);
  }
  for (const Box& box : boxes_) {
    const glm::dvec3 start = (origin - box.center) * box.axes;
    const glm::dvec3 along = direction * box.axes;
    const glm::dvec3 low = (-box.half_extents - start) / along;
    const glm::dvec3 high = (box.half_extents - start) / along;
    const glm::dvec3 enter = glm::min(low, high);
    const glm::dvec3 leave = glm::max(low, high);
    const double t = std::max({enter.x, enter.y, enter.z});
    if (t <= std::min({leave.x, leave.y, leave.z})) consider(t);
  }
  return first;
}

double AnalyticScene::Distance(glm::dvec3 point) const {
  double nearest = kNever;
  for (const Plane& plane : planes_) {
    nearest = std::min(nearest, glm::dot(plane.normal, point - plane.point));
  }
  for (const Ball& ball : balls_) {
    nearest = std::min(nearest, glm::distance(point, ball.center) - ball.radius);
  }
  for (const Box& box : boxes_) {
    const glm::dvec3 past = glm::abs((point - box.center) * box.axes) - box.half_extents;
    nearest = std::min(nearest, glm::length(glm::max(past, 0.0)) +
                                    std::min(0.0, std::max({past.x, past.y, past.z})));
  }
  return nearest;
}

glm::dvec3 AnalyticScene::Normal(glm::dvec3 point) const {
  glm::dvec3 gradient(0);
  for (int axis = 0; axis < 3; ++axis) {
    glm::dvec3 step(0);
    step[axis] = 1e-6;
    gradient[axis] = Distance(point + step) - Distance(point - step);
  }
  return glm::normalize(gradient);
}

Rendering AnalyticScene::Render(const View& view) const {
  Rendering rendering{.view = view};
  for (int row = 0; row < view.height; ++row) {
    for (int column = 0; column < view.width; ++column) {
      const double depth = Raycast(view.eye, view.RayThrough(column, row));
      rendering.depth.push_back(depth < kNever ? static_cast<float>(depth) : 0);
      rendering.alpha.push_back(depth < kNever ? 255 : 0);
    }
  }
  return rendering;
}

}  // namespace splatcollide::testing
