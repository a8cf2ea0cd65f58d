#include "surface/floor_grid.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "geometry/math.h"

namespace splatcollide {
namespace {

constexpr double kMaxSamples = 1e6;
constexpr double kMaxLevelSlope = 0.6;  // 31 degrees, which leaves room for a rough floor's bumps.

struct Crossing {
  auto operator<=>(const Crossing&) const = default;

  int64_t row;
  int64_t column;
  double height;
};

// Corners are in a frame whose z is up.
using Corners = std::array<glm::dvec3, 3>;

// Twice the area seen from above; negative if the triangle is clockwise there.
double PlanArea(glm::dvec2 a, glm::dvec2 b, glm::dvec2 c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

void AddCrossings(const Corners& corners, double spacing, std::vector<Crossing>& crossings) {
  const auto& [a, b, c] = corners;
  const double area = PlanArea(a, b, c);
  if (area <= 0) return;
  const glm::i64vec2 first(glm::ceil(glm::min(a, glm::min(b, c)) / spacing));
  const glm::i64vec2 last(glm::floor(glm::max(a, glm::max(b, c)) / spacing));
  for (int64_t row = first.y; row <= last.y; ++row) {
    for (int64_t column = first.x; column <= last.x; ++column) {
      const glm::dvec2 line = spacing * glm::dvec2(column, row);
      const glm::dvec3 weights =
          glm::dvec3(PlanArea(line, b, c), PlanArea(a, line, c), PlanArea(a, b, line)) / area;
      constexpr double kRounding = 1e-9;  // A line through an edge must cross one side of it.
      if (glm::any(glm::lessThan(weights, glm::dvec3(-kRounding)))) continue;
      crossings.push_back({row, column, glm::dot(weights, glm::dvec3(a.z, b.z, c.z))});
    }
  }
}

class Crossings {
 public:
  explicit Crossings(std::vector<Crossing> crossings, double max_step)
      : all_(std::move(crossings)), max_step_(max_step) {
    std::ranges::sort(all_);
    // Of those within a step of each other on one line, the highest is stood on.
    const auto same_floor = [&](const Crossing& upper, const Crossing& lower) {
      return upper.row == lower.row && upper.column == lower.column &&
             upper.height - lower.height <= max_step;
    };
    all_.erase(all_.begin(), std::unique(all_.rbegin(), all_.rend(), same_floor).base());
  }

  [[nodiscard]] std::span<const Crossing> all() const { return all_; }

  // Visits the crossings within a step on the eight lines around, with their distances in lines.
  void ForEachNeighbour(size_t index, const auto& visit) const {
    const Crossing& here = all_[index];
    for (const int rows : {-1, 0, 1}) {
      for (const int columns : {-1, 0, 1}) {
        if (rows == 0 && columns == 0) continue;
        const Crossing lowest{here.row + rows, here.column + columns, here.height - max_step_};
        const Crossing highest{lowest.row, lowest.column, here.height + max_step_};
        const auto found = std::lower_bound(all_.begin(), all_.end(), lowest);
        if (found != all_.end() && *found <= highest) {
          visit(static_cast<size_t>(found - all_.begin()), std::hypot(rows, columns));
        }
      }
    }
  }

 private:
  std::vector<Crossing> all_;
  double max_step_;
};

void MeasureOpenness(const Crossings& crossings, double spacing, std::span<FloorSample> samples) {
  constexpr int kUnreached = -1;
  std::vector<size_t> queue;
  for (size_t i = 0; i < samples.size(); ++i) {
    int level_neighbours = 0;
    crossings.ForEachNeighbour(i, [&](size_t other, double lines) {
      const double rise = std::abs(crossings.all()[other].height - crossings.all()[i].height);
      if (rise <= kMaxLevelSlope * lines * spacing) ++level_neighbours;
    });
    samples[i].openness = level_neighbours == 8 ? kUnreached : 0;
    if (samples[i].openness == 0) queue.push_back(i);
  }
  for (size_t next = 0; next < queue.size(); ++next) {
    crossings.ForEachNeighbour(queue[next], [&](size_t other, double) {
      if (samples[other].openness != kUnreached) return;
      samples[other].openness = samples[queue[next]].openness + 1;
      queue.push_back(other);
    });
  }
}

void MeasureAreas(const Crossings& crossings, double spacing, std::span<FloorSample> samples) {
  std::vector<bool> reached(samples.size());
  for (size_t seed = 0; seed < samples.size(); ++seed) {
    if (reached[seed]) continue;
    reached[seed] = true;
    std::vector<size_t> members = {seed};
    for (size_t next = 0; next < members.size(); ++next) {
      crossings.ForEachNeighbour(members[next], [&](size_t other, double) {
        if (!reached[other]) members.push_back(other);
        reached[other] = true;
      });
    }
    const double area = static_cast<double>(members.size()) * spacing * spacing;
    for (const size_t member : members) samples[member].connected_area = static_cast<float>(area);
  }
}

}  // namespace

std::vector<FloorSample> SampleFloors(const Mesh& mesh, Vec3 up, float spacing, float max_step) {
  const glm::dvec3 z(up);
  const glm::dvec3 x = glm::normalize(
      glm::cross(std::abs(z.y) < 0.5 ? glm::dvec3(0, 1, 0) : glm::dvec3(0, 0, 1), z));
  const glm::dmat3 level_to_world(x, glm::cross(z, x), z);
  const auto for_each_triangle = [&](const auto& visit) {
    for (const auto& triangle : mesh.triangles) {
      const auto corner = [&](int i) {
        return glm::dvec3(mesh.vertices[triangle[i]]) * level_to_world;
      };
      visit(Corners{corner(0), corner(1), corner(2)});
    }
  };

  // A triangle costs as many lines as its bounding rectangle holds.
  double rectangles_area = 0;
  for_each_triangle([&](const Corners& corners) {
    const auto& [a, b, c] = corners;
    const glm::dvec3 size = glm::max(a, glm::max(b, c)) - glm::min(a, glm::min(b, c));
    if (PlanArea(a, b, c) > 0) rectangles_area += size.x * size.y;
  });
  const double line_spacing = std::max(double{spacing}, std::sqrt(rectangles_area / kMaxSamples));
  std::vector<Crossing> found;
  for_each_triangle([&](const Corners& corners) { AddCrossings(corners, line_spacing, found); });
  const Crossings crossings(std::move(found), max_step * line_spacing / spacing);

  std::vector<FloorSample> samples;
  for (const Crossing& crossing : crossings.all()) {
    const glm::dvec2 plan = line_spacing * glm::dvec2(crossing.column, crossing.row);
    samples.push_back({.point = level_to_world * glm::dvec3(plan, crossing.height)});
  }
  MeasureOpenness(crossings, line_spacing, samples);
  MeasureAreas(crossings, line_spacing, samples);
  return samples;
}

}  // namespace splatcollide
