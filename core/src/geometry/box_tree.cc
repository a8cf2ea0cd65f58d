// Splits by the surface area heuristic over bins (Wald, "On fast Construction of SAH-based Bounding
// Volume Hierarchies").
#include "geometry/box_tree.h"

#include <algorithm>
#include <array>

#include "geometry/allowance.h"
#include "geometry/math.h"

namespace splatcollide {
namespace {

using Entry = BoxTree::Entry;

constexpr size_t kMinLeafItems = 2;
constexpr size_t kMaxLeafItems = 4;
constexpr int kBins = 8;
// Below this depth nodes are halved, which keeps any input within BoxTree::kMaxDepth.
constexpr size_t kMaxUnevenDepth = BoxTree::kMaxDepth / 2;
constexpr size_t kEntriesPerWorkUnit = 64;

float HalfArea(const Aabb& box) {
  const Vec3 size = box.max - box.min;
  return size.x * size.y + size.y * size.z + size.z * size.x;
}

// Twice the coordinate of an entry's centre.
float PlaceOf(const Entry& entry, int axis) { return entry.box.min[axis] + entry.box.max[axis]; }

struct Bin {
  void Add(const Bin& other) {
    box = Union(box, other.box);
    count += other.count;
  }
  [[nodiscard]] float Cost() const {
    return count < kMinLeafItems ? kInfinity : HalfArea(box) * static_cast<float>(count);
  }

  Aabb box;
  size_t count = 0;
};

// Returns the size of the first side, or 0 if no border between bins leaves enough on both.
size_t SplitByArea(std::span<Entry> entries, int axis, float low, float high) {
  const float scale = kBins / (high - low);
  if (!std::isfinite(scale)) return 0;
  const auto bin_of = [&](const Entry& entry) {
    return std::min(static_cast<int>((PlaceOf(entry, axis) - low) * scale), kBins - 1);
  };
  std::array<Bin, kBins> bins;
  for (const Entry& entry : entries) bins[bin_of(entry)].Add({entry.box, 1});

  std::array<Bin, kBins> from = bins;
  for (int i = kBins - 2; i > 0; --i) from[i].Add(from[i + 1]);
  Bin before;
  float least_cost = kInfinity;
  int border = 0;
  for (int i = 1; i < kBins; ++i) {
    before.Add(bins[i - 1]);
    if (const float cost = before.Cost() + from[i].Cost(); cost < least_cost) {
      least_cost = cost;
      border = i;
    }
  }
  const auto is_before = [&](const Entry& entry) { return bin_of(entry) < border; };
  return std::partition(entries.begin(), entries.end(), is_before) - entries.begin();
}

size_t Split(std::span<Entry> entries, size_t depth) {
  Aabb places;
  for (const Entry& entry : entries) places = Union(places, entry.box.min + entry.box.max);
  const Vec3 size = places.max - places.min;
  const int axis = size.x >= size.y && size.x >= size.z ? 0 : size.y >= size.z ? 1 : 2;
  if (depth < kMaxUnevenDepth) {
    const size_t first_side = SplitByArea(entries, axis, places.min[axis], places.max[axis]);
    if (first_side > 0) return first_side;
  }
  std::ranges::nth_element(entries, entries.begin() + std::ssize(entries) / 2, {},
                           [&](const Entry& entry) { return PlaceOf(entry, axis); });
  return entries.size() / 2;
}

BoxTree::Node BuildNode(std::span<Entry> entries, size_t depth, BoxTree& tree) {
  Allowance::CountWork(1 + entries.size() / kEntriesPerWorkUnit);
  if (entries.size() <= kMaxLeafItems) {
    BoxTree::Node leaf{.first = static_cast<uint32_t>(tree.items.size()),
                       .count = static_cast<uint32_t>(entries.size())};
    for (const Entry& entry : entries) {
      leaf.box = Union(leaf.box, entry.box);
      tree.items.push_back(entry.item);
    }
    return leaf;
  }
  const size_t first_side = Split(entries, depth);
  const auto children = static_cast<uint32_t>(tree.nodes.size());
  tree.nodes.resize(children + 2);
  tree.nodes[children] = BuildNode(entries.first(first_side), depth + 1, tree);
  tree.nodes[children + 1] = BuildNode(entries.subspan(first_side), depth + 1, tree);
  return {Union(tree.nodes[children].box, tree.nodes[children + 1].box), children, 0};
}

}  // namespace

BoxTree BoxTree::Build(std::span<Entry> entries) {
  BoxTree tree;
  tree.items.reserve(entries.size());
  tree.nodes.reserve(entries.size());
  tree.nodes.emplace_back();
  tree.nodes[0] = BuildNode(entries, 0, tree);
  tree.nodes.shrink_to_fit();
  return tree;
}

}  // namespace splatcollide
