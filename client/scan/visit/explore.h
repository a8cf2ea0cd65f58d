// Walks through a scene as a visitor would, to find all the floor that can be reached.
#pragma once

#include <optional>

#include "scan/ground/ground.h"
#include "scan/visit/floor_map.h"
#include "scan/visit/level_frame.h"

namespace splatcollide::scan {

// In scene units.
struct ExploreOptions {
  float units_per_meter = 1;
  std::optional<glm::vec3> start;  // On the floor or above it. Unset, one is chosen.
  std::optional<float> reach;      // From the start, seen from above.
};

struct Walk {
  LevelFrame frame;
  FloorMap floor;  // Its first cell is the start.
  bool ended_at_reach = false;
  bool ended_at_limit = false;  // The place is too large to walk through to its end.
};

// Nothing if there is nowhere to stand.
std::optional<Walk> Explore(const Splats& splats, const Ground& ground,
                            const ExploreOptions& options);

}  // namespace splatcollide::scan
