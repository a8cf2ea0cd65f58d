// Keeps a player's edits to its own bodies.
#pragma once

#include <absl/status/status.h>

#include "splatcollide/world.h"

namespace splatcollide::server {

// kPermissionDenied if `edit` names a body that `player` does not own, or a joint on such a body.
// An id that `world` does not have passes: it is the player's own, from an earlier edit of the same
// list, or else the core refuses it.
absl::Status CheckOwnership(const World& world, const BodyEdit& edit, uint64_t player);

}  // namespace splatcollide::server
