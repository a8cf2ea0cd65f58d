// Uses a scene and its bodies in every way, so that bad state shows itself.
#pragma once

#include "splatcollide/snapshot.h"

namespace splatcollide::fuzz {

// Requires that no answer holds a NaN, and that the state survives a snapshot.
void Exercise(const Scene& scene, World& world, const ShapeRegistry& registry);
// Drops a ball, a box and a hull just in front of z = 2.
void AddBodies(const Scene& scene, World& world);

}  // namespace splatcollide::fuzz
