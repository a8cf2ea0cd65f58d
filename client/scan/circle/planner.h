// Chooses the views that cover a scene.
#pragma once

#include <vector>

#include "scan/circle/occupancy.h"
#include "scan/view.h"

namespace splatcollide::scan {

// Picks square views of `size` pixels from `stations`, most useful first, until every patch of
// surface that they can see in `region` has been seen well a few times or there are `max_views`.
// Stations and region are in cells.
std::vector<View> PlanViews(const Occupancy& grid, const std::vector<glm::vec3>& stations,
                            Ball region, size_t max_views, int size);

}  // namespace splatcollide::scan
