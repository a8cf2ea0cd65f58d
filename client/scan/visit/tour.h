// The views that are taken of a place once its floor is known.
#pragma once

#include <vector>

#include "scan/visit/explore.h"

namespace splatcollide::scan {

// What lies further than this from every camera gets no surface.
inline constexpr float kTourRangeMeters = 30;

// Views of `size` pixels all round from stops that are spread over the floor, outwards from the
// start. The stops are further apart and higher up if there would be more than `max_views`.
std::vector<View> PlanTour(const Splats& splats, const Walk& walk, size_t max_views, int size);

// Views straight down on the cells with these indices.
std::vector<View> PlanSecondLooks(const Walk& walk, const std::vector<uint32_t>& cells,
                                  size_t max_views, int size);

}  // namespace splatcollide::scan
