// A coarse grid of where the splats are solid, for judging what a viewpoint would see.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "scan/splats.h"

namespace splatcollide::scan {

struct Ball {
  glm::vec3 center{0};
  float radius = 0;
};

struct Extent {
  Ball core;        // Holds half of the splats.
  Ball foreground;  // Holds the scene without its sky and distant background.
};

// `splats` must not be empty.
Extent MeasureExtent(const Splats& splats);

// Positions and lengths are in cells, with the world's axes. All is empty outside the grid.
class Occupancy {
 public:
  // `splats` must not be empty.
  explicit Occupancy(const Splats& splats);

  [[nodiscard]] glm::vec3 size() const { return size_; }
  [[nodiscard]] glm::vec3 ToWorld(glm::vec3 point) const { return origin_ + point * cell_size_; }
  [[nodiscard]] Ball ToCells(Ball ball) const {
    return {(ball.center - origin_) / cell_size_, ball.radius / cell_size_};
  }
  // In scene units.
  [[nodiscard]] float cell_size() const { return cell_size_; }
  // The centres of the solid cells.
  [[nodiscard]] const std::vector<glm::vec3>& solids() const { return solids_; }

  // Steps to the nearest solid cell, diagonals included; 0 in one.
  [[nodiscard]] int Clearance(glm::vec3 point) const {
    return Contains(point) ? clearance_[Index(point)] : kBorder;
  }
  // Names the connected space that a point is in, where cracks do not connect. It is 0 close to a
  // solid, and kOutside for the space around the scene.
  [[nodiscard]] int Space(glm::vec3 point) const {
    return Contains(point) ? spaces_[Index(point)] : kOutside;
  }
  static constexpr int kOutside = 1;

  // The distance along a unit direction to the first solid cell.
  [[nodiscard]] std::optional<float> Cast(glm::vec3 origin, glm::vec3 direction,
                                          float max_distance = 1e9F) const;
  // The unit direction out of the solids next to a free point; zero if they surround it evenly.
  [[nodiscard]] glm::vec3 Normal(glm::vec3 point) const;

 private:
  static constexpr int kBorder = 4;  // Empty cells on every side.

  [[nodiscard]] bool Contains(glm::vec3 p) const {
    return p.x >= 0 && p.y >= 0 && p.z >= 0 && p.x < size().x && p.y < size().y && p.z < size().z;
  }
  [[nodiscard]] int Index(glm::ivec3 cell) const {
    return (cell.z * size_.y + cell.y) * size_.x + cell.x;
  }
  [[nodiscard]] glm::ivec3 Cell(int index) const {
    return {index % size_.x, index / size_.x % size_.y, index / size_.x / size_.y};
  }

  [[nodiscard]] std::vector<float> MeasureCover(const Splats& splats) const;
  void SpreadClearance(std::vector<int> front);
  void LabelSpaces();

  glm::vec3 origin_{0};
  float cell_size_ = 1;
  glm::ivec3 size_{0};
  std::vector<glm::vec3> solids_;
  std::vector<uint8_t> clearance_;
  std::vector<int> spaces_;
};

}  // namespace splatcollide::scan
