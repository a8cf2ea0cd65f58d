// The search among bodies for each row of a batch, by the row's world.
#pragma once

#include "dynamics/body_search.h"
#include "dynamics/world_set.h"

namespace splatcollide {

// Safe to share between threads. The filter must have passed CheckWorlds.
class RowSearches {
 public:
  RowSearches(const WorldSet& set, const BodyFilter& filter);

  // Null if the row can meet no body.
  [[nodiscard]] const BodySearch* Of(size_t row) const;

 private:
  std::span<const WorldId> worlds_;
  std::vector<WorldId> distinct_;                    // Sorted.
  std::vector<std::optional<BodySearch>> searches_;  // One for each of those.
};

}  // namespace splatcollide
