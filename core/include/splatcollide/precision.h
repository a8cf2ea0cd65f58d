// Whether a scene is too far from the origin for float32.
#pragma once

#include <optional>
#include <string>

#include "splatcollide/geometry.h"

namespace splatcollide {

// Says so, and how to recentre, if small bodies would be refused in all of `bounds`.
std::optional<std::string> PrecisionWarning(const Aabb& bounds, float units_per_meter);

}  // namespace splatcollide
