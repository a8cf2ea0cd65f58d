// Keeps views from looking through the floor that the visitor walked on.
#pragma once

#include <span>

#include "scan/visit/explore.h"

namespace splatcollide::scan {

// Training leaves plain ground half transparent from above, and puts a glossy floor's reflections
// under it. A ray that gets there would erase the floor, so it ends where the visitor saw the
// floor, or else becomes NaN, which says nothing.
void EndRaysAtFloor(const Walk& walk, const View& view, std::span<float> depths);

}  // namespace splatcollide::scan
