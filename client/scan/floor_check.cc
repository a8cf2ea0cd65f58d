#include "scan/floor_check.h"

#include <algorithm>
#include <cmath>

#include "scan/sampling.h"

namespace splatcollide::scan {
namespace {

constexpr double kMaxRays = 200'000;
constexpr size_t kRaysPerCall = 10'000;
// A ray starts this far above the floor, and must stop before it is as far below.
constexpr float kSlackMeters = 0.35F;

client::Vec3 ToClient(glm::vec3 v) { return {v.x, v.y, v.z}; }

}  // namespace

absl::StatusOr<FloorCheck> CheckFloor(const client::Session& session, const Walk& walk) {
  const std::vector<FloorCell>& cells = walk.floor.cells();
  const auto stride =
      static_cast<int>(std::ceil(std::sqrt(static_cast<double>(cells.size()) / kMaxRays)));
  std::vector<uint32_t> tested;
  std::vector<client::Vec3> origins;
  for (uint32_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].IsWalkable() || cells[i].column % stride != glm::ivec2(0)) continue;
    tested.push_back(i);
    origins.push_back(
        ToClient(walk.frame.ToScene(cells[i].Center() + glm::vec3(0, 0, kSlackMeters))));
  }
  FloorCheck check{.spacing_meters = static_cast<float>(stride) * kCellMeters};
  for (size_t first = 0; first < origins.size(); first += kRaysPerCall) {
    const auto rays =
        session.Raycast(absl::MakeConstSpan(origins).subspan(first, kRaysPerCall),
                        {ToClient(-walk.frame.up())}, {2 * kSlackMeters * walk.frame.meter});
    if (!rays.ok()) return rays.status();
    for (size_t row = 0; row < rays->hits.size(); ++row) {
      if (!rays->hits[row]) check.gaps.push_back(tested[first + row]);
    }
  }
  check.closed_share = Share(tested.size() - check.gaps.size(), tested.size());
  return check;
}

absl::StatusOr<std::optional<glm::vec3>> FindPlaceToStand(const client::Session& session,
                                                          const Walk& walk) {
  v1::FindStandingPointsRequest request;
  *request.mutable_near() =
      client::ToMessage(ToClient(walk.frame.ToScene(walk.floor.cells().front().Center())));
  request.set_form(v1::ARRAY_FORM_VALUES);
  const auto reply = session.Call<v1::FindStandingPointsResponse>(request);
  if (!reply.ok()) return reply.status();
  const auto& values = reply->points().values();
  if (values.size() < 3) return std::nullopt;
  return glm::vec3(values[0], values[1], values[2]);
}

}  // namespace splatcollide::scan
