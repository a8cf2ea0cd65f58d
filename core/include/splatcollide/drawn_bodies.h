// Where a renderer may have drawn bodies, for DepthFrame::excluded.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <vector>

#include "splatcollide/world.h"

namespace splatcollide {

// A frame is drawn before it arrives, so a moving body also appears where it was in each of the
// last three sixtieths of a second. For the same reason, a body that has been removed is no error.
// An id that no body ever had is kNotFound.
absl::StatusOr<std::vector<PlacedShape>> DrawnShapes(const World& world,
                                                     std::span<const BodyId> ids);

}  // namespace splatcollide
