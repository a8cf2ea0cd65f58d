// Triangles for the tests of meshes, in the forms that files and tools give them.
#pragma once

#include <functional>
#include <numbers>
#include <vector>

#include "geometry/math.h"
#include "support/random.h"

namespace splatcollide::testing {

struct Soup {
  // Two triangles for each cell of a grid, whose points `at` places from coordinates in [0, 1].
  Soup& AddGrid(uint32_t columns, uint32_t rows, const std::function<Vec3(float, float)>& at) {
    const auto first = static_cast<uint32_t>(vertices.size());
    for (uint32_t row = 0; row <= rows; ++row) {
      for (uint32_t column = 0; column <= columns; ++column) {
        vertices.push_back(
            at(static_cast<float>(column) / columns, static_cast<float>(row) / rows));
        if (row == rows || column == columns) continue;
        const uint32_t i = first + row * (columns + 1) + column;
        triangles.push_back({i, i + columns + 1, i + 1});
        triangles.push_back({i + 1, i + columns + 1, i + columns + 2});
      }
    }
    return *this;
  }
  Soup& AddQuad(Vec3 corner, Vec3 side, Vec3 other_side, uint32_t columns = 1, uint32_t rows = 1) {
    return AddGrid(columns, rows,
                   [=](float u, float v) { return corner + u * side + v * other_side; });
  }
  // A level square about the origin.
  Soup& AddFloor(float side, uint32_t cells) {
    return AddQuad({-side / 2, 0, -side / 2}, {side, 0, 0}, {0, 0, side}, cells, cells);
  }
  Soup& AddBox(Vec3 low, Vec3 high) {
    const Mat3 sides = Mat3(high.x - low.x, 0, 0, 0, high.y - low.y, 0, 0, 0, high.z - low.z);
    for (int i = 0; i < 3; ++i) {
      AddQuad(low, sides[(i + 1) % 3], sides[(i + 2) % 3]);
      AddQuad(low + sides[i], sides[(i + 2) % 3], sides[(i + 1) % 3]);
    }
    return *this;
  }
  // The lower half of a ball about (0, radius, 0). The triangles at its pole have no area.
  Soup& AddBowl(float radius, uint32_t rings) {
    return AddGrid(4 * rings, rings, [=](float u, float v) {
      const float around = 2 * std::numbers::pi_v<float> * u;
      const float up = 0.5F * std::numbers::pi_v<float> * v;
      return radius * Vec3(std::sin(up) * std::cos(around), 1 - std::cos(up),
                           std::sin(up) * std::sin(around));
    });
  }
  // Rolling hills about y = 0.
  Soup& AddHills(float side, uint32_t cells, float height) {
    return AddGrid(cells, cells, [=](float u, float v) {
      const float x = side * (u - 0.5F);
      const float z = side * (v - 0.5F);
      return Vec3(x, height * std::sin(2 * x) * std::cos(1.7F * z), z);
    });
  }

  // Gives each triangle vertices of its own, and either winding.
  Soup& Scatter() {
    Random random(7);
    const std::vector<Vec3> shared = std::exchange(vertices, {});
    for (auto& triangle : triangles) {
      if (random.Below(2) == 0) std::swap(triangle[0], triangle[1]);
      for (uint32_t& index : triangle) {
        vertices.push_back(shared[std::exchange(index, vertices.size())]);
      }
    }
    return *this;
  }
  Soup& Flip() {
    for (auto& triangle : triangles) std::swap(triangle[0], triangle[1]);
    return *this;
  }
  Soup& Turn(Quat rotation) {
    for (Vec3& vertex : vertices) vertex = rotation * vertex;
    return *this;
  }

  [[nodiscard]] Shape Mesh() const { return Shape::TriangleMesh(vertices, triangles).value(); }

  std::vector<Vec3> vertices;
  std::vector<std::array<uint32_t, 3>> triangles;
};

}  // namespace splatcollide::testing
