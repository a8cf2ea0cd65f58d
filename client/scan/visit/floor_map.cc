#include "scan/visit/floor_map.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"

namespace splatcollide::scan {
namespace {

constexpr float kSameStoreyMeters = 0.9F;  // Half the height of the lowest storey.
constexpr size_t kMaxHoleCells = 1600;     // 25 square metres. A larger void is a visible drop.

}  // namespace

float FloorMap::WalkableSquareMeters() const {
  return static_cast<float>(std::ranges::count_if(cells_, &FloorCell::IsWalkable)) * kCellMeters *
         kCellMeters;
}

std::optional<uint32_t> FloorMap::Find(glm::ivec2 column, float height) const {
  const auto first = first_in_column_.find({column.x, column.y});
  if (first == first_in_column_.end()) return std::nullopt;
  for (uint32_t index = first->second; index != kNone; index = next_in_column_[index]) {
    if (std::abs(cells_[index].height - height) < kSameStoreyMeters) return index;
  }
  return std::nullopt;
}

uint32_t FloorMap::Merge(const FloorCell& sight) {
  if (const auto known = Find(sight.column, sight.height)) {
    if (sight.footing > cells_[*known].footing) cells_[*known] = sight;
    return *known;
  }
  const auto index = static_cast<uint32_t>(cells_.size());
  uint32_t& first =
      first_in_column_.try_emplace({sight.column.x, sight.column.y}, kNone).first->second;
  next_in_column_.push_back(std::exchange(first, index));
  cells_.push_back(sight);
  return index;
}

void FloorMap::FindHoles() {
  std::vector<bool> tried(cells_.size());
  for (size_t seed = 0; seed < tried.size(); ++seed) {
    if (tried[seed] || cells_[seed].footing != Footing::kUnsure) continue;
    const float height = cells_[seed].height;
    std::vector<glm::ivec2> patch = {cells_[seed].column};
    absl::flat_hash_set<std::pair<int, int>> reached = {{patch[0].x, patch[0].y}};
    bool is_hole = true;
    for (size_t next = 0; is_hole && next < patch.size(); ++next) {
      for (const glm::ivec2 step : kAround) {
        const glm::ivec2 column = patch[next] + step;
        const auto known = Find(column, height);
        const Footing footing = known ? cells_[*known].footing : Footing::kUnsure;
        is_hole = is_hole && footing != Footing::kEdge && patch.size() < kMaxHoleCells;
        if (footing != Footing::kUnsure || !reached.emplace(column.x, column.y).second) continue;
        patch.push_back(column);
        if (known && *known < tried.size()) tried[*known] = true;
      }
    }
    if (!is_hole) continue;
    for (const glm::ivec2 column : patch) Merge({column, height, Footing::kHole});
  }
}

}  // namespace splatcollide::scan
