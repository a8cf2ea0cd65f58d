#include "scan/visit/tour.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

#include "scan/sampling.h"
#include "scan/visit/look_around.h"

namespace splatcollide::scan {
namespace {

constexpr float kQuarterTurn = std::numbers::pi_v<float> / 2;
// Each spot of floor is then seen steeply from several stops, which outvote a reflection.
constexpr float kStrideMeters = 1.3F;
constexpr int kHeadings = 4;
// Stops take turns, so that some see the tops of things and others the floor under tables.
struct Stance {
  float eye_meters;
  float pitch;  // In radians.
};
constexpr std::array<Stance, 4> kStances = {
    {{1.65F, -0.7F}, {1.2F, -0.3F}, {1.5F, -0.55F}, {0.8F, -0.25F}}};
// Ground that is seen at a slant seems too high, so stops that are far apart rise by this share of
// the extra distance between them.
constexpr float kRisePerStride = 0.5F;
constexpr float kHeadClearanceMeters = 0.4F;
constexpr float kCeilingRangeMeters = 8;

// For each cell, the steps to the nearest that is not open, up to a limit.
std::vector<uint8_t> MeasureOpenness(const FloorMap& floor) {
  constexpr uint8_t kOpenEnough = 5;
  std::vector<uint8_t> openness(floor.cells().size(), kOpenEnough);
  std::vector<uint32_t> queue;
  for (uint32_t i = 0; i < openness.size(); ++i) {
    if (floor.cells()[i].footing == Footing::kOpen) continue;
    openness[i] = 0;
    queue.push_back(i);
  }
  for (size_t next = 0; next < queue.size(); ++next) {
    const auto further = static_cast<uint8_t>(openness[queue[next]] + 1);
    floor.ForEachNeighbour(queue[next], [&](uint32_t other) {
      if (openness[other] <= further) return;
      openness[other] = further;
      queue.push_back(other);
    });
  }
  return openness;
}

// Takes each candidate that is more than a stride from those taken. The distance is along the
// floor, so a stop does not serve the room behind a wall.
std::vector<uint32_t> SpaceOut(const FloorMap& floor, const std::vector<uint32_t>& candidates,
                               float stride_meters) {
  constexpr uint32_t kUnserved = UINT32_MAX;
  std::vector<uint32_t> served_by(floor.cells().size(), kUnserved);
  std::vector<uint32_t> stops;
  for (const uint32_t stop : candidates) {
    if (served_by[stop] != kUnserved) continue;
    stops.push_back(stop);
    served_by[stop] = stop;
    floor.Spread(stop, stride_meters,
                 [&](uint32_t cell) { return std::exchange(served_by[cell], stop) != stop; });
  }
  std::ranges::sort(stops);
  return stops;
}

struct Stops {
  std::vector<uint32_t> cells;
  float stride_meters = kStrideMeters;
};

Stops ChooseStops(const FloorMap& floor, size_t max_count) {
  const std::vector<uint8_t> openness = MeasureOpenness(floor);
  std::vector<uint32_t> candidates;
  for (uint32_t i = 0; i < openness.size(); ++i) {
    if (openness[i] > 0) candidates.push_back(i);
  }
  std::ranges::stable_sort(candidates, std::greater(), [&](uint32_t i) { return openness[i]; });
  // Islands of floor each need a stop however long the stride, so the tries are limited.
  constexpr int kTries = 2;
  constexpr float kOvershoot = 1.05F;
  const auto count = static_cast<float>(max_count);
  Stops stops{.stride_meters =
                  std::max(kStrideMeters, std::sqrt(floor.WalkableSquareMeters() / count))};
  for (int tries = 1;; ++tries) {
    stops.cells = SpaceOut(floor, candidates, stops.stride_meters);
    if (stops.cells.size() <= max_count || tries == kTries) return stops;
    stops.stride_meters *= kOvershoot * std::sqrt(static_cast<float>(stops.cells.size()) / count);
  }
}

}  // namespace

std::vector<View> PlanTour(const Splats& splats, const Walk& walk, size_t max_views, int size) {
  constexpr float kGoldenShare = 0.618034F;   // Turns each stop's views away from all before.
  constexpr float kCeilingFocalShare = 0.7F;  // 110 degrees.
  const Stops stops = ChooseStops(walk.floor, std::max<size_t>(max_views / (kHeadings + 1), 1));
  const float rise = kRisePerStride * (stops.stride_meters - kStrideMeters);
  Visitor visitor(splats, walk.frame);
  std::vector<View> views;
  for (size_t i = 0; i < stops.cells.size(); ++i) {
    const Stance stance = kStances[i % kStances.size()];
    const float lowest_eye = kStances.back().eye_meters;
    glm::vec3 eye = walk.floor.cells()[stops.cells[i]].Center() + glm::vec3(0, 0, lowest_eye);
    const std::optional<float> headroom = visitor.MeasureHeadroom(eye, rise + kCeilingRangeMeters);
    const float room_to_rise = std::max(headroom.value_or(INFINITY) - kHeadClearanceMeters, 0.0F);
    eye.z += std::min(stance.eye_meters - lowest_eye + rise, room_to_rise);
    // From higher up, the ground under the stop is too wide to leave to the others.
    const float pitch = std::max(stance.pitch - rise / stops.stride_meters, -kQuarterTurn / 2);
    const float yaw = kGoldenShare * kQuarterTurn * static_cast<float>(i);
    for (int heading = 0; heading < kHeadings; ++heading) {
      views.push_back(
          walk.frame.Look(eye, yaw + static_cast<float>(heading) * kQuarterTurn, pitch, size));
    }
    if (!headroom) continue;
    views.push_back(walk.frame.Look(eye, yaw, kQuarterTurn, size));
    views.back().focal *= kCeilingFocalShare;
  }
  return Thin(views, max_views);
}

std::vector<View> PlanSecondLooks(const Walk& walk, const std::vector<uint32_t>& cells,
                                  size_t max_views, int size) {
  constexpr float kEyeMeters = 1.3F;
  std::vector<View> views;
  for (const uint32_t stop : Thin(SpaceOut(walk.floor, cells, kEyeMeters), max_views)) {
    const glm::vec3 eye = walk.floor.cells()[stop].Center() + glm::vec3(0, 0, kEyeMeters);
    views.push_back(walk.frame.Look(eye, 0, -kQuarterTurn, size));
  }
  return views;
}

}  // namespace splatcollide::scan
