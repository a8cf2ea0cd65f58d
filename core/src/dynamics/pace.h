// How finely each island takes a round.
//
// An island that the usual round would get wrong takes it in several slices, each a short round of
// its own: contacts are found again, and springs are stiffer in proportion. Shorter steps gain
// more than further passes do (Macklin et al. 2019, Small Steps in Physics Simulation).
#pragma once

#include "dynamics/islands.h"

namespace splatcollide {

struct Round;

// What decides an island's slices.
struct IslandDemand {
  float slices = 0;  // For what single edges need.
  // Of the bodies that joints hold.
  float jointed_mass = 0;
  float slices_squared_per_force = 0;  // Of the joint that a pull would tax most.
  bool hangs = false;                  // From something that does not give way.
  // Of the bodies that lie on one another.
  uint32_t layers = 1;
  float heaviest_load = 0;
  float lightest_carrier = kInfinity;
  float narrowest_carrier = kInfinity;
  float thinnest_carrier = kInfinity;
  float bottom = kInfinity;
  float top = -kInfinity;
};

// Sets each island's `slices`, a power of two. `demands` is scratch.
void ChooseSlices(const Round& round, Islands& islands, MeteredVector<IslandDemand>& demands);

}  // namespace splatcollide
