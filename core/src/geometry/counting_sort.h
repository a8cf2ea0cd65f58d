// A stable sort by a small whole-number key.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <numeric>
#include <span>

namespace splatcollide {

// Copies `items` into `sorted` in order of key_of(item). `starts` has one entry more than there are
// keys; afterwards the items with key k lie from starts[k] up to starts[k + 1].
template <class Items, class KeyOf, class Sorted>
void CountingSort(const Items& items, const KeyOf& key_of, std::span<uint32_t> starts,
                  Sorted&& sorted) {
  std::ranges::fill(starts, 0);
  for (const auto& item : items) {
    assert(static_cast<size_t>(key_of(item)) + 1 < starts.size());
    ++starts[key_of(item) + 1];
  }
  // Each key's cursor is kept one entry late, so that it ends where the next key starts.
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), uint32_t{0});
  for (const auto& item : items) sorted[starts[key_of(item) + 1]++] = item;
}

}  // namespace splatcollide
