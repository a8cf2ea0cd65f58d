// A bounding hierarchy over the triangles of a mesh or the parts of a compound.
// box_tree_search.h walks it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "splatcollide/geometry.h"

namespace splatcollide {

struct BoxTree {
  static constexpr size_t kMaxDepth = 64;

  struct Node {
    Aabb box;
    uint32_t first = 0;  // A leaf's place in `items`; else that of two children in `nodes`.
    uint32_t count = 0;  // Of a leaf's items; else 0.
  };
  struct Entry {
    Aabb box;
    uint32_t item = 0;
  };

  // Takes at least one entry, and reorders them. The same entries give the same tree.
  static BoxTree Build(std::span<Entry> entries);
  // No leaf but a lone root has under two items, so there are no more nodes than items.
  static constexpr size_t MaxBytes(size_t item_count) {
    return item_count * (sizeof(Node) + sizeof(uint32_t));
  }
  [[nodiscard]] size_t ByteSize() const {
    return nodes.size() * sizeof(Node) + items.size() * sizeof(uint32_t);
  }

  std::vector<Node> nodes;  // The root is first.
  std::vector<uint32_t> items;
};

}  // namespace splatcollide
