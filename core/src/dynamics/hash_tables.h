// Growing Abseil's hash tables where an allocation may throw, which would leave one corrupt.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

namespace splatcollide {

// Returns `table`, with room for one more entry. A table under 25/32 full, and larger than one
// group of 16, never allocates by itself.
template <class Table>
Table& WithRoom(Table& table) {
  constexpr size_t kLeastCapacity = 31;
  if (4 * (table.size() + 1) <= 3 * table.capacity()) return table;
  Table larger(std::max(2 * table.capacity(), kLeastCapacity));
  for (auto& entry : table) larger.insert(std::move(entry));
  table.swap(larger);
  return table;
}

}  // namespace splatcollide
