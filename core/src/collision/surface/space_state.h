// Whether a point lies in space that was seen empty, behind a surface, or was never seen.
#pragma once

#include "collision/surface/surface_view.h"

namespace splatcollide {

// These give kClear, kHidden or kUnknown.
State StateInFrame(const FrameSurface& frame, Vec3 point);
// `nearest` spares work, if a search around the point has found it.
State StateOfSpace(const SurfaceView& view, Vec3 point,
                   const std::optional<NearestPlace>& nearest = {});

}  // namespace splatcollide
