// The contacts of many pairs of boxes, one pair in each SIMD lane.
#pragma once

#include <absl/functional/function_ref.h>

#include "splatcollide/pairs.h"

namespace splatcollide {

// The rows of CollideShapes. A side of one shape meets every shape of the other.
struct PairRows {
  [[nodiscard]] const PlacedShape& A(size_t row) const { return a[a.size() == 1 ? 0 : row]; }
  [[nodiscard]] const PlacedShape& B(size_t row) const { return b[b.size() == 1 ? 0 : row]; }

  std::span<const PlacedShape> a;
  std::span<const PlacedShape> b;
  std::span<PairContact> contacts;
};

// Sets the contacts of the rows from `begin` to `end` that hold two boxes with volume. It calls
// leave(row) for the others, and for the few that floats cannot settle.
void CollideBoxes(const PairRows& rows, size_t begin, size_t end,
                  absl::FunctionRef<void(size_t)> leave);

}  // namespace splatcollide
