// The floor that a visitor has found, as square cells. Storeys lie over one another.
#pragma once

#include <array>
#include <cstdint>
#include <glm/glm.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace splatcollide::scan {

// A visitor is three cells wide, which fits any door and the gap beside most beds.
inline constexpr float kCellMeters = 0.125F;
inline constexpr std::array<glm::ivec2, 8> kAround = {
    {{1, 0}, {0, 1}, {-1, 0}, {0, -1}, {1, 1}, {-1, 1}, {-1, -1}, {1, -1}}};

// In rising order of trust: one sight of open floor outweighs others that a floater blocked.
enum class Footing : uint8_t {
  kUnsure,  // Beside open floor, and not seen well enough.
  kEdge,    // Floor, but too near to an obstacle to stand on.
  kHole,    // Open floor surrounds it, and no view shows floor in it.
  kOpen,
};

struct FloorCell {
  [[nodiscard]] glm::vec3 Center() const {
    return {(glm::vec2(column) + 0.5F) * kCellMeters, height};
  }
  // A visitor may walk here, or would expect to.
  [[nodiscard]] bool IsWalkable() const { return footing != Footing::kUnsure && !is_furniture; }

  glm::ivec2 column{0};
  float height = 0;
  Footing footing = Footing::kUnsure;
  bool is_furniture = false;  // The top of something low, which the visitor stepped onto.
};

inline glm::ivec2 ColumnOf(glm::vec2 point) { return glm::floor(point / kCellMeters); }

class FloorMap {
 public:
  // In the order in which they were found.
  [[nodiscard]] const std::vector<FloorCell>& cells() const { return cells_; }
  [[nodiscard]] float WalkableSquareMeters() const;

  // The cell of the storey at about that height.
  [[nodiscard]] std::optional<uint32_t> Find(glm::ivec2 column, float height) const;
  // Returns the cell's index.
  uint32_t Merge(const FloorCell& sight);
  // Marks the unseen patches that open floor surrounds.
  void FindHoles();
  // Marks the small raised parts that lead nowhere. From nearby, a sofa is as good as a stair.
  void FindFurniture();

  void ForEachNeighbour(uint32_t index, const auto& visit) const {
    for (const glm::ivec2 step : kAround) {
      const FloorCell& cell = cells_[index];
      if (const auto neighbour = Find(cell.column + step, cell.height)) visit(*neighbour);
    }
  }

  // Walks out from a cell over open floor, to those within `meters` for which `enter` says true. It
  // must do so at most once for each.
  void Spread(uint32_t from, float meters, const auto& enter) const {
    for (std::vector<uint32_t> pending = {from}; !pending.empty();) {
      const uint32_t index = pending.back();
      pending.pop_back();
      ForEachNeighbour(index, [&](uint32_t other) {
        if (glm::distance(cells_[other].Center(), cells_[from].Center()) <= meters &&
            enter(other) && cells_[other].footing >= Footing::kHole) {
          pending.push_back(other);
        }
      });
    }
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  std::vector<FloorCell> cells_;
  // Each column's cells form a list. The lists' heads lie in square tiles, which keeps those of
  // neighbours in the cache.
  absl::flat_hash_map<std::pair<int, int>, std::vector<uint32_t>> first_in_column_;
  std::vector<uint32_t> next_in_column_;
};

}  // namespace splatcollide::scan
