// Finds the patches between a body and another, or the scene.
#pragma once

#include <vector>

#include "dynamics/round.h"

namespace splatcollide {

// Replaces `found`, and returns the contact's slack. `b` is null for the scene, and then the ground
// that `a` touches becomes its support.
float FindPatchesBetween(const Round& round, Body& a, const Motion& motion_a, const Body* b,
                         const Motion& motion_b, std::vector<Patch>& found);

}  // namespace splatcollide
