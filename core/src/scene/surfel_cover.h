// Adds to memory the surface that a frame shows and memory lacks.
#pragma once

#include "scene/space_grid.h"
#include "scene/surfel_votes.h"

namespace splatcollide {

// Afterwards `frame.doubted` has the pixels that memory holds but doubts, and `frame.solid` those
// that it cannot hold: too near, too far, too grazing, or past `max_bytes`.
void CoverFrame(const FusionView& view, const ShownSurfels& shown, const SpaceGrid& space,
                size_t max_bytes, SurfelStore& store, FrameSurface& frame);

}  // namespace splatcollide
