// The order in which to answer the rows of a batch.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <vector>

#include "geometry/math.h"

namespace splatcollide {

// Rows that are near each other read the same surface and take the same branches, so a large batch
// is faster along a Morton curve. Empty for a batch that is too small to gain.
std::vector<uint32_t> OrderByPlace(size_t rows, absl::FunctionRef<Vec3(size_t row)> place_of);

}  // namespace splatcollide
