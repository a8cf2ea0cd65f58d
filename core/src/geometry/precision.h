// How far from the origin float32 coordinates are fine enough for motion.
#pragma once

#include <absl/status/status.h>

#include <string_view>

#include "splatcollide/geometry.h"

namespace splatcollide {

// Refuses a place where a moving thing of this radius would lose its moves to rounding.
absl::Status CheckPrecision(std::string_view field, Vec3 position, float radius,
                            float units_per_meter);

}  // namespace splatcollide
