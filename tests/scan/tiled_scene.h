// Scenes tiled from splats, turned and scaled at will.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "scan/plan.h"
#include "scan/renderer.h"
#include "scan/sampling.h"

namespace splatcollide::scan {

// Built with y up, and stored in a frame that is turned, scaled and moved.
class TiledScene {
 public:
  TiledScene(float scale, float spacing, float turn_radians = 2.2F)
      : scale_(scale),
        spacing_(spacing),
        turn_(glm::angleAxis(turn_radians, glm::normalize(glm::vec3(3, 1, -2)))) {}

  void AddDisc(glm::vec3 center, glm::vec3 normal, float sigma) {
    splats_.Add({ToFile(center), scale_ * glm::vec3(sigma, sigma, 0.01F * sigma),
                 turn_ * glm::quat_cast(AxesAlong(normal)), 0.95F});
  }

  // A box with no thickness is a rectangle.
  void AddBox(glm::vec3 low, glm::vec3 high) {
    const glm::ivec3 last = glm::round((high - low) / spacing_);
    for (int axis = 0; axis < 3; ++axis) {
      const int u = (axis + 1) % 3;
      const int v = (axis + 2) % 3;
      for (int i = 0; i < last[u] * last[v] * (last[axis] > 0 ? 2 : 1); ++i) {
        const int row = i / last[u];
        glm::vec3 point;
        point[axis] = row < last[v] ? low[axis] : high[axis];
        point[u] = low[u] + spacing_ * (0.5F + static_cast<float>(i % last[u]));
        point[v] = low[v] + spacing_ * (0.5F + static_cast<float>(row % last[v]));
        AddDisc(point, glm::mat3(1)[axis], 0.7F * spacing_);
      }
    }
  }

  // Round, faint splats through the whole of a box, as training leaves a plain wall.
  void AddFog(glm::vec3 low, glm::vec3 high) {
    const glm::vec3 cells = (high - low) / spacing_;
    for (size_t i = 0; static_cast<float>(i) < 3 * cells.x * cells.y * cells.z; ++i) {
      splats_.Add({.center = ToFile(glm::mix(low, high, PointInCube(i))),
                   .sigmas = glm::vec3(0.5F * scale_ * spacing_),
                   .opacity = 0.4F});
    }
  }

  void AddSphere(float radius, int count) {
    for (const glm::vec3 normal : Directions(count)) {
      AddDisc(radius * normal, normal, 3 * radius / std::sqrt(static_cast<float>(count)));
    }
  }

  void Scan(PlanOptions options = {}) {
    options.resolution = 128;
    auto plan = PlanScan(splats_, options);
    ASSERT_TRUE(plan.ok()) << plan.status();
    plan_ = *std::move(plan);
  }

  [[nodiscard]] glm::vec3 ToFile(glm::vec3 point) const {
    return scale_ * (turn_ * point + kShift);
  }

  [[nodiscard]] const Splats& splats() const { return splats_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] glm::vec3 up() const { return turn_ * glm::vec3(0, 1, 0); }

  [[nodiscard]] std::vector<glm::vec3> Eyes() const {
    std::vector<glm::vec3> eyes;
    for (const View& view : plan_.views) {
      eyes.push_back(glm::inverse(turn_) * (view.eye / scale_ - kShift));
    }
    return eyes;
  }

  // The share of points that lie on the floor which the visitor found to be of a kind.
  [[nodiscard]] float ShareOfFloor(const std::vector<glm::vec3>& points,
                                   Footing footing = Footing::kOpen) const {
    const Walk& walk = plan_.walk.value();
    const auto is_floor = [&](glm::vec3 point) {
      const glm::vec3 level = walk.frame.FromScene(ToFile(point));
      const auto cell = walk.floor.Find(ColumnOf(level), level.z);
      return cell && walk.floor.cells()[*cell].footing == footing;
    };
    return Share(std::ranges::count_if(points, is_floor), points.size());
  }

  // The share of points that some view shows.
  [[nodiscard]] double Coverage(const std::vector<glm::vec3>& points) const {
    Renderer renderer(splats_, plan_.near);
    std::vector<bool> seen(points.size());
    for (const View& view : plan_.views) {
      const DepthImage image = renderer.Render(view);
      for (size_t i = 0; i < points.size(); ++i) {
        const glm::vec3 local = (ToFile(points[i]) - view.eye) * view.axes;
        if (std::max(std::abs(local.x), std::abs(local.y)) >= 0.99F * local.z) continue;
        const glm::ivec2 pixel = glm::vec2(local) / local.z * view.focal + view.principal_point;
        const float depth = image.median_depth[pixel.y * view.width + pixel.x];
        seen[i] = seen[i] || std::abs(depth - local.z) < 1.5F * spacing_ * scale_;
      }
    }
    return static_cast<double>(std::ranges::count(seen, true)) / static_cast<double>(seen.size());
  }

 private:
  static constexpr glm::vec3 kShift{40, -7, 3};

  float scale_;
  float spacing_;
  glm::quat turn_;
  Splats splats_;
  Plan plan_;
};

inline std::vector<glm::vec3> PointsIn(glm::vec3 low, glm::vec3 high, size_t count = 300) {
  std::vector<glm::vec3> points;
  for (size_t i = 0; i < count; ++i) points.push_back(glm::mix(low, high, PointInCube(i)));
  return points;
}

inline bool Within(glm::vec3 point, glm::vec3 low, glm::vec3 high) {
  return point == glm::clamp(point, low, high);
}

}  // namespace splatcollide::scan
