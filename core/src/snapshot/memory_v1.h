// Reads the scene memory of format 1, which was surfels in height fields and a grid of seen space.
#pragma once

#include "geometry/bytes.h"
#include "scene/field/field.h"

namespace splatcollide {

// The surfels stay exactly as they were, and each imprints its plane on the voxels around it, from
// which later frames carry on.
std::shared_ptr<const Field> ReadVersion1Memory(float voxel_size, uint64_t frame_id,
                                                ByteReader& in);

}  // namespace splatcollide
