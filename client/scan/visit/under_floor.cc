#include "scan/visit/under_floor.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <optional>

namespace splatcollide::scan {
namespace {

// The visitor takes the top of rough ground for its height, which is up to a step too high.
constexpr float kUnderMeters = 0.35F;
// A ray is tested this far under the floor, so that a gentle slope needs no second try.
constexpr float kProbeMeters = kUnderMeters + 0.1F;

std::optional<float> FloorBelow(const FloorMap& floor, glm::vec3 eye) {
  constexpr int kMaxDropMeters = 30;
  for (int drop = 1; drop <= kMaxDropMeters; ++drop) {
    const auto cell = floor.Find(ColumnOf(eye), eye.z - static_cast<float>(drop));
    if (cell) return floor.cells()[*cell].height;
  }
  return std::nullopt;
}

// The height of the open floor under which the ray from `eye` to `eye + span` gets, if it does. The
// ray falls, and `height` is a first guess.
std::optional<float> FloorOverRay(const FloorMap& floor, glm::vec3 eye, glm::vec3 span,
                                  float height) {
  constexpr int kTries = 3;
  for (int tries = 0; tries < kTries; ++tries) {
    const float share = std::clamp((height - kProbeMeters - eye.z) / span.z, 0.0F, 1.0F);
    const glm::vec3 point = eye + share * span;
    const auto index = floor.Find(ColumnOf(point), point.z);
    if (!index) break;
    const FloorCell& cell = floor.cells()[*index];
    if (cell.footing == Footing::kOpen && cell.height - point.z > kUnderMeters) return cell.height;
    if (share == 1 && cell.height <= height) break;
    height = cell.height;
  }
  return std::nullopt;
}

// The share of the ray at which it goes through open floor of about that height. NaN if it gets
// under that floor from the side, as it does under a deck.
float ShareToFloor(const FloorMap& floor, glm::vec3 eye, glm::vec3 span, float height) {
  constexpr float kLevelMeters = 0.1F;
  const float share = (height - eye.z) / span.z;
  const auto index = floor.Find(ColumnOf(eye + share * span), height);
  if (share <= 0 || !index) return NAN;
  const FloorCell& cell = floor.cells()[*index];
  // Rays through a hole keep its rim from growing. The cells on that rim are only partly floor.
  bool at_hole = cell.footing == Footing::kHole;
  floor.ForEachNeighbour(
      *index, [&](uint32_t other) { at_hole |= floor.cells()[other].footing == Footing::kHole; });
  if (at_hole) return 1;
  const bool meets =
      cell.footing == Footing::kOpen && std::abs(cell.height - height) < kLevelMeters;
  return meets ? share : NAN;
}

}  // namespace

void EndRaysAtFloor(const Walk& walk, const View& view, std::span<float> depths) {
  const glm::vec3 eye = walk.frame.FromScene(view.eye);
  const std::optional<float> height = FloorBelow(walk.floor, eye);
  if (!height) return;
  const glm::mat3 to_level = glm::transpose(walk.frame.axes) * view.axes / walk.frame.meter;
  tbb::parallel_for(0, view.height, [&](int row) {
    for (int column = 0; column < view.width; ++column) {
      float& depth = depths[static_cast<size_t>(row) * view.width + column];
      const glm::vec2 slope = (glm::vec2(column, row) + 0.5F - view.principal_point) / view.focal;
      const glm::vec3 span = to_level * glm::vec3(slope, 1) * depth;
      // Most rays end about level with the floor here, or higher, and are not worth looking up.
      const bool ends_low = eye.z + span.z < *height - kUnderMeters / 2;
      if (!ends_low) continue;
      if (const auto over = FloorOverRay(walk.floor, eye, span, *height)) {
        depth *= ShareToFloor(walk.floor, eye, span, *over);
      }
    }
  });
}

}  // namespace splatcollide::scan
