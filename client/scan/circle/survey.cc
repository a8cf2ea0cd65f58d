#include "scan/circle/survey.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "scan/sampling.h"
#include "scan/view.h"

namespace splatcollide::scan {
namespace {

constexpr size_t kStations = 1000;
constexpr size_t kMaxTries = 30'000;
constexpr int kMinClearance = 3;
constexpr int kRays = 96;
// Beside a wall or above the ground, at most half of all directions are blocked. In a room with no
// ceiling, about two thirds are.
constexpr float kEnclosedShare = 0.6F;

struct Plane {
  [[nodiscard]] float Height(glm::vec3 point) const { return glm::dot(normal, point) - offset; }

  glm::vec3 normal{0, 1, 0};
  float offset = 0;
  float share = 0;  // Of the solid cells.
};

// RANSAC (Fischler and Bolles, 1981) that favours a close fit. A given normal is kept.
Plane FindLargestPlane(const Occupancy& grid, float tolerance, std::optional<glm::vec3> normal) {
  constexpr size_t kTrials = 2000;
  const std::vector<glm::vec3> points = Thin(grid.solids(), 1500);
  Plane best;
  float best_score = 0;
  for (size_t trial = 0; trial < kTrials; ++trial) {
    const glm::uvec3 pick(PointInCube(trial) * static_cast<float>(points.size() - 1));
    const glm::vec3 a = points[pick.x];
    const glm::vec3 across = normal.value_or(glm::cross(points[pick.y] - a, points[pick.z] - a));
    if (glm::length(across) < 0.5F) continue;
    Plane plane{.normal = glm::normalize(across)};
    plane.offset = glm::dot(plane.normal, a);
    float score = 0;
    for (const glm::vec3 point : points) {
      score += std::max(0.0F, tolerance - std::abs(plane.Height(point)));
    }
    if (score > best_score) std::tie(best, best_score) = std::pair(plane, score);
  }
  const auto on_plane = [&](glm::vec3 point) { return std::abs(best.Height(point)) < tolerance; };
  best.share = Share(std::ranges::count_if(points, on_plane), points.size());
  return best;
}

// The enclosed places of the largest enclosed space.
std::vector<glm::vec3> FindInterior(const Occupancy& grid, std::optional<glm::vec3> up) {
  const std::vector<glm::vec3> rays = Directions(kRays);
  std::map<int, std::vector<glm::vec3>> by_space;
  for (size_t i = 0, tested = 0, found = 0; i < kMaxTries && tested < 6 * kStations; ++i) {
    const glm::vec3 point = PointInCube(i) * grid.size();
    if (grid.Clearance(point) < kMinClearance || (up && !grid.Cast(point, -*up))) continue;
    ++tested;
    const auto blocked = [&](glm::vec3 ray) { return grid.Cast(point, ray).has_value(); };
    if (Share(std::ranges::count_if(rays, blocked), kRays) < kEnclosedShare) continue;
    by_space[grid.Space(point)].push_back(point);
    if (++found == kStations) break;
  }
  std::vector<glm::vec3> largest;
  for (auto& [space, points] : by_space) {
    if (points.size() > largest.size()) largest = std::move(points);
  }
  return largest;
}

// Whether much of the scene lies in one plane, and along it rather than across it as hills do.
bool HasFlatWall(const Occupancy& grid) {
  constexpr float kTolerance = 2;
  const Plane plane = FindLargestPlane(grid, kTolerance, std::nullopt);
  const glm::mat3 axes = AxesAlong(plane.normal);
  const auto is_flat = [&](glm::vec3 cell) {
    const auto goes_on = [&](glm::vec3 way) {
      return std::ranges::all_of(std::array{6.0F, 12.0F, 18.0F, 24.0F}, [&](float reach) {
        return grid.Clearance(cell + reach * way) <= 1;
      });
    };
    return std::abs(plane.Height(cell)) < kTolerance && (goes_on(axes[0]) || goes_on(-axes[0])) &&
           (goes_on(axes[1]) || goes_on(-axes[1]));
  };
  return Share(std::ranges::count_if(grid.solids(), is_flat), grid.solids().size()) > 0.12F;
}

// Objects are hollow too. A room makes up most of its scene, and shows two of three signs: flat
// walls, things standing in it, and space for a person.
bool IsRoom(const Occupancy& grid, const std::vector<glm::vec3>& interior, float units_per_meter) {
  if (interior.empty()) return false;
  constexpr int kBlockCells = 5;
  const glm::ivec3 blocks = glm::ivec3(grid.size()) / kBlockCells + 1;
  const auto block_of = [&](glm::vec3 point) {
    const glm::ivec3 block = glm::ivec3(point) / kBlockCells;
    return (block.z * blocks.y + block.y) * blocks.x + block.x;
  };
  std::vector<bool> seen(block_of(grid.size()) + 1);
  const std::vector<glm::vec3> rays = Directions(kRays);
  size_t hits = 0;
  size_t hits_with_room_behind = 0;
  int widest = 0;
  for (const glm::vec3 station : interior) {
    widest = std::max(widest, 2 * grid.Clearance(station));
    for (const glm::vec3 ray : rays) {
      const auto distance = grid.Cast(station, ray);
      if (!distance) continue;
      const glm::vec3 hit = station + *distance * ray;
      seen[block_of(hit)] = true;
      ++hits;
      const glm::vec3 behind = hit + 12.0F * ray;
      hits_with_room_behind += grid.Clearance(behind) > 0 && grid.Cast(behind, ray) &&
                               grid.Space(behind) == grid.Space(station);
    }
  }
  const auto is_seen = [&](glm::vec3 cell) { return seen[block_of(cell)]; };
  if (Share(std::ranges::count_if(grid.solids(), is_seen), grid.solids().size()) < 0.5F) {
    return false;
  }
  const bool flat = HasFlatWall(grid);
  // What is open to the sky and has no flat side is a valley or a bowl.
  if (!flat && Share(hits, interior.size() * rays.size()) < 0.85F) return false;
  const bool furnished = Share(hits_with_room_behind, hits) > 0.003F;
  const bool spacious = static_cast<float>(widest) * grid.cell_size() > 1.5F * units_per_meter;
  return flat + furnished + spacious >= 2;
}

// The share of lines along `normal` that cross the scene once. They cross a closed thing twice.
float SingleLayerShare(const Occupancy& grid, glm::vec3 normal, float thickness) {
  const glm::mat3 axes = AxesAlong(normal);
  const float span = glm::length(grid.size());
  size_t crossing = 0;
  size_t single = 0;
  for (size_t i = 0; i < 4000; ++i) {
    const glm::vec3 place = PointInCube(i) - 0.5F;
    const glm::vec3 start = grid.size() / 2.0F + axes * glm::vec3(place.x, place.y, -0.5F) * span;
    const auto distance = grid.Cast(start, normal);
    if (!distance) continue;
    ++crossing;
    single += !grid.Cast(start + (*distance + thickness) * normal, normal);
  }
  return Share(single, crossing);
}

// Ground is a large open sheet, and up is the side that things stand on.
std::optional<Plane> FindGround(const Occupancy& grid, std::optional<glm::vec3> up) {
  const float tolerance = std::max(2.0F, 0.015F * glm::length(grid.size()));
  Plane plane = FindLargestPlane(grid, tolerance, up);
  if (SingleLayerShare(grid, plane.normal, 2 * tolerance) < 0.3F) return std::nullopt;
  if (up) return plane;
  float lean = 0;
  float total = 0;
  for (const glm::vec3 cell : grid.solids()) {
    const float height = plane.Height(cell);
    if (std::abs(height) < tolerance) continue;
    lean += height;
    total += std::abs(height);
  }
  const float trifle = 30 * tolerance;  // A few floaters must not decide.
  if (plane.share < 0.2F || std::abs(lean) < 0.3F * total + trifle) return std::nullopt;
  return lean > 0 ? plane : Plane{-plane.normal, -plane.offset, plane.share};
}

bool IsAbove(const Occupancy& grid, const Plane& ground, glm::vec3 point) {
  if (grid.Cast(point, -ground.normal)) return true;
  return !grid.Cast(point, ground.normal) && ground.Height(point) > 0.1F * glm::length(grid.size());
}

// Half of the places lie among the scene's parts, and half stand back from it.
std::vector<glm::vec3> FindExterior(const Occupancy& grid, const std::optional<Plane>& ground) {
  std::vector<glm::vec3> stations;
  for (size_t i = 0; i < kMaxTries && stations.size() < kStations; ++i) {
    const float margin = stations.size() % 2 == 0 ? 0.3F * glm::length(grid.size()) : 0;
    const glm::vec3 point = PointInCube(i) * (grid.size() + 2 * margin) - margin;
    if (grid.Clearance(point) >= kMinClearance && grid.Space(point) == Occupancy::kOutside &&
        (!ground || IsAbove(grid, *ground, point))) {
      stations.push_back(point);
    }
  }
  return stations;
}

}  // namespace

Survey SurveyScene(const Occupancy& grid, const SurveyHints& hints) {
  if (grid.solids().empty()) return {};
  if (hints.side != Side::kOutside) {
    std::vector<glm::vec3> interior = FindInterior(grid, hints.up);
    if (hints.side == Side::kInside || IsRoom(grid, interior, hints.units_per_meter)) {
      return {.side = Side::kInside, .stations = std::move(interior)};
    }
  }
  const std::optional<Plane> ground = FindGround(grid, hints.up);
  Survey survey{.stations = FindExterior(grid, ground)};
  if (ground) survey.ground_normal = ground->normal;
  return survey;
}

std::vector<glm::vec3> FindStationsIn(const Occupancy& grid, const Survey& survey, Ball ball) {
  const std::vector<glm::vec3> known = Thin(survey.stations, 32);
  std::vector<glm::vec3> stations;
  for (size_t i = 0; i < kStations; ++i) {
    const glm::vec3 point = ball.center + ball.radius * (2.0F * PointInCube(i) - 1.0F);
    if (grid.Clearance(point) < kMinClearance) continue;
    // A single line of sight may slip through a crack.
    const auto in_sight = std::ranges::count_if(known, [&](glm::vec3 station) {
      const float distance = glm::distance(station, point);
      return distance > 0 && !grid.Cast(point, (station - point) / distance, distance);
    });
    if (in_sight >= 4) stations.push_back(point);
  }
  return stations;
}

}  // namespace splatcollide::scan
