#include "scan/visit/floor_map.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "absl/container/flat_hash_set.h"

namespace splatcollide::scan {
namespace {

constexpr float kSameStoreyMeters = 0.9F;  // Half the height of the lowest storey.
constexpr size_t kMaxHoleCells = 1600;     // 25 square metres. A larger void is a visible drop.
constexpr size_t kMaxFurnitureCells =
    512;  // 8 square metres: a large bed, and a bench at its foot.
constexpr float kLowestFurnitureMeters = 0.22F;  // Higher than one stair.
constexpr int kTileBits = 4;
constexpr int kTileSide = 1 << kTileBits;

std::pair<int, int> TileOf(glm::ivec2 column) {
  return {column.x >> kTileBits, column.y >> kTileBits};
}
int IndexInTile(glm::ivec2 column) {
  return (column.y & (kTileSide - 1)) * kTileSide + (column.x & (kTileSide - 1));
}

}  // namespace

float FloorMap::WalkableSquareMeters() const {
  return static_cast<float>(std::ranges::count_if(cells_, &FloorCell::IsWalkable)) * kCellMeters *
         kCellMeters;
}

std::optional<uint32_t> FloorMap::Find(glm::ivec2 column, float height) const {
  const auto tile = first_in_column_.find(TileOf(column));
  if (tile == first_in_column_.end()) return std::nullopt;
  std::optional<uint32_t> nearest;
  float least = kSameStoreyMeters;
  for (uint32_t index = tile->second[IndexInTile(column)]; index != kNone;
       index = next_in_column_[index]) {
    const float apart = std::abs(cells_[index].height - height);
    if (apart < least) std::tie(nearest, least) = std::pair(index, apart);
  }
  return nearest;
}

uint32_t FloorMap::Merge(const FloorCell& sight) {
  if (const auto known = Find(sight.column, sight.height)) {
    if (sight.footing > cells_[*known].footing) cells_[*known] = sight;
    return *known;
  }
  const auto index = static_cast<uint32_t>(cells_.size());
  std::vector<uint32_t>& tile = first_in_column_[TileOf(sight.column)];
  tile.resize(size_t{kTileSide} * kTileSide, kNone);
  next_in_column_.push_back(std::exchange(tile[IndexInTile(sight.column)], index));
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

// An area opening of the heights, by union-find (Meijster and Wilkinson, 2002). From the top down,
// each summit joins the cells below it until it is too large for furniture. Its root is its base.
void FloorMap::FindFurniture() {
  std::vector<uint32_t> order;
  for (uint32_t i = 0; i < cells_.size(); ++i) {
    if (cells_[i].IsWalkable()) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t i) { return cells_[i].height; });
  std::vector<uint32_t> parents(cells_.size(), kNone);
  std::vector<size_t> areas(cells_.size(), 1);
  const auto root_of = [&](uint32_t i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  for (const uint32_t cell : order) {
    parents[cell] = cell;
    ForEachNeighbour(cell, [&](uint32_t other) {
      if (parents[other] == kNone) return;
      const uint32_t root = root_of(other);
      if (root == cell) return;
      if (areas[root] < kMaxFurnitureCells) parents[root] = cell;
      areas[cell] = std::min(areas[cell] + areas[root], kMaxFurnitureCells);
    });
  }
  for (const uint32_t cell : order) {
    cells_[cell].is_furniture =
        cells_[cell].height - cells_[root_of(cell)].height > kLowestFurnitureMeters;
  }
}

}  // namespace splatcollide::scan
