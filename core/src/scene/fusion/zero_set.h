// Finds the surfels of a brick from its voxels and their neighbours.
#pragma once

#include "scene/field/field.h"
#include "scene/fusion/noise.h"

namespace splatcollide {

// Null if the brick at `key` has no surface.
std::shared_ptr<const BrickSurface> ExtractSurface(const Field& field, const CubeKey& key,
                                                   const Noise& noise, uint64_t revision);

}  // namespace splatcollide
