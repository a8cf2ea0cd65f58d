// Scene memory in a snapshot. Trees and bounds are not stored, but rebuilt exactly.
#pragma once

#include "geometry/bytes.h"
#include "scene/field/field.h"
#include "splatcollide/scene.h"

namespace splatcollide {

void WriteField(const Field& field, ByteWriter& out);
// It shares the parts that equal those of a relative at the same place.
std::shared_ptr<const Field> ReadField(ByteReader& in, std::span<const Scene> relatives);

}  // namespace splatcollide
