// Picks the patches of a frame that may show surface which memory lacks.
#pragma once

#include <vector>

#include "scene/surfel_votes.h"

namespace splatcollide {

struct PatchIndex {
  int u = 0;
  int v = 0;
};

// On exact depth that is every patch with surface. On rough depth a patch is passed over if the
// votes found surfels at its depth all around it; if they were doubted, it joins `frame.doubted`.
std::vector<PatchIndex> FindOpenPatches(const FusionView& view, const ShownSurfels& shown,
                                        FrameSurface& frame);

}  // namespace splatcollide
