// A hierarchical spatial hash of boxes (Mirtich 1996; Teschner et al. 2003). Each box is filed
// once, by its lowest corner, on the level whose cells are just larger than it, so boxes of any mix
// of sizes cost the same.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

#include "geometry/allowance.h"
#include "geometry/math.h"

namespace splatcollide {

class SpatialHash {
 public:
  // Returns false to end the search.
  using Visitor = absl::FunctionRef<bool(uint32_t item)>;

  // To fill it: Clear, Add each box, Build. The storage is kept from one filling to the next.
  void Clear();
  void Add(uint32_t item, const Aabb& box);
  void Build();

  // Visits every item whose box meets `box`, some of them twice, in an order that depends only on
  // what was added.
  void ForEachOverlap(const Aabb& box, Visitor visit) const;
  // Likewise for a box that moves along a unit direction. `visit` may shorten `max_distance`.
  void ForEachAlong(const Aabb& box, Vec3 direction, const float& max_distance,
                    absl::FunctionRef<void(uint32_t item)> visit) const;

 private:
  struct Entry {
    Aabb box;
    uint32_t item = 0;
    uint32_t bucket = 0;
  };
  struct Level {
    int exponent = 0;  // Cells are 2^exponent wide.
    double cells_per_unit = 0;
    Vec3 largest_size{0};
    Aabb bounds;
    uint32_t entry_count = 0;
    uint32_t first_bucket = 0;
    uint32_t bucket_count = 0;  // A power of two.
  };

  template <class Visit>
  bool Search(const Level& level, const Aabb& box, Visit&& visit) const;

  MeteredVector<Level> levels_;
  MeteredVector<Entry> added_;
  MeteredVector<Entry> entries_;  // By level, then by bucket.
  MeteredVector<uint32_t> bucket_starts_;
};

}  // namespace splatcollide
