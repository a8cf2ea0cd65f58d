#include "support/agreement.h"

#include <cmath>
#include <glm/glm.hpp>
#include <random>
#include <unordered_map>

namespace splatcollide::testing {
namespace {

constexpr double kOpenAirGap = 0.15;

struct Look {
  double depth = 0;  // Of the point.
  double past = 0;   // How much further the view sees; infinite through a transparent pixel.
};

std::optional<Look> LookAt(const RecordedView& view, glm::dvec3 point) {
  const glm::dvec3 pixel = glm::round(view.Project(point));
  const double depth = view.Project(point).z;
  if (!(depth > 0 && pixel.x >= 0 && pixel.y >= 0 && pixel.x < view.width &&
        pixel.y < view.height)) {
    return std::nullopt;
  }
  const auto column = static_cast<uint32_t>(pixel.x);
  const auto row = static_cast<uint32_t>(pixel.y);
  if (const double seen = view.DepthAt(column, row); seen > 0) return Look{depth, seen - depth};
  if (view.alpha.empty() || static_cast<uint8_t>(view.alpha[row * view.width + column]) >= 128) {
    return std::nullopt;
  }
  return Look{depth, std::numeric_limits<double>::infinity()};
}

// Every point of every view, in cubes of kOpenAirGap.
class SeenPoints {
 public:
  explicit SeenPoints(const Recording& recording) {
    for (const RecordedView& view : recording.views) {
      for (uint32_t pixel = 0; pixel < view.width * view.height; ++pixel) {
        const uint32_t column = pixel % view.width;
        const uint32_t row = pixel / view.width;
        const double depth = view.DepthAt(column, row);
        if (depth <= 0) continue;
        const glm::dvec3 point = view.Unproject(column, row, depth);
        cubes_[KeyOf(point)].emplace_back(point);
      }
    }
  }

  [[nodiscard]] bool AnyNear(glm::dvec3 point) const {
    // The point's own cube comes first, since it most often settles the matter.
    for (int i = 13; i < 13 + 27; ++i) {
      const glm::ivec3 step(i % 3 - 1, i / 3 % 3 - 1, i / 9 % 3 - 1);
      const auto cube = cubes_.find(KeyOf(point + glm::dvec3(step) * kOpenAirGap));
      if (cube == cubes_.end()) continue;
      for (const Vec3 seen : cube->second) {
        const glm::dvec3 offset = glm::dvec3(seen) - point;
        if (glm::dot(offset, offset) < kOpenAirGap * kOpenAirGap) return true;
      }
    }
    return false;
  }

 private:
  static int64_t KeyOf(glm::dvec3 point) {
    const glm::i64vec3 cube(glm::floor(point / kOpenAirGap));
    return (cube.x * 1000003 + cube.y) * 1000003 + cube.z;
  }

  std::unordered_map<int64_t, std::vector<Vec3>> cubes_;
};

}  // namespace

AgreedPlaces FindAgreedPlaces(const Recording& recording, size_t count) {
  const SeenPoints seen(recording);
  std::mt19937 random(1);
  std::uniform_real_distribution<double> unit;
  AgreedPlaces places;
  for (size_t tries = 0; tries < 200 * count; ++tries) {
    const RecordedView& view = recording.views[random() % recording.views.size()];
    const uint32_t column = random() % view.width;
    const uint32_t row = random() % view.height;
    const double depth = view.DepthAt(column, row);
    if (depth <= 0) continue;
    const bool wants_surface = places.on_surface.size() < count;
    if (!wants_surface && places.in_open_air.size() == count) break;
    const glm::dvec3 point =
        view.Unproject(column, row, wants_surface ? depth : depth * unit(random));
    int agree = 0;
    int see_past = 0;
    int see_far_past = 0;
    for (const RecordedView& other : recording.views) {
      const std::optional<Look> look = LookAt(other, point);
      if (!look) continue;
      agree += look->depth <= 4 && std::abs(look->past) <= 0.02 ? 1 : 0;
      see_past += look->past > 0.1 ? 1 : 0;
      see_far_past += look->past > 0.2 ? 1 : 0;
    }
    if (wants_surface && agree >= 3 && see_past == 0) places.on_surface.emplace_back(point);
    if (!wants_surface && see_far_past >= 3 && !seen.AnyNear(point))
      places.in_open_air.emplace_back(point);
  }
  return places;
}

}  // namespace splatcollide::testing
