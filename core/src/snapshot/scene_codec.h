// A scene in a snapshot. Trees and bounds are not stored, but rebuilt exactly.
#pragma once

#include "geometry/bytes.h"
#include "splatcollide/scene.h"

namespace splatcollide {

void WriteScene(const Scene& scene, ByteWriter& out);

// Invalid bytes, or a scene beyond the budget, fail `in` and give an empty scene. The scene shares
// the parts that equal those of a relative.
Scene ReadScene(ByteReader& in, std::span<const Scene> relatives = {});

}  // namespace splatcollide
