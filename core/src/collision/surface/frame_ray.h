// Casts a ray at the latest frame by walking the pixels under it.
#pragma once

#include "scene/frames/frame_surface.h"
#include "splatcollide/scene.h"

namespace splatcollide {

// Meets the solid pixels, and maybe the doubted ones. `direction` is of unit length.
Hit CastAtFrame(const FrameSurface& frame, bool meets_doubted, Vec3 origin, Vec3 direction,
                float max_distance);

}  // namespace splatcollide
