// Scene memory in a snapshot. Trees and bounds are not stored, but rebuilt exactly.
#pragma once

#include "geometry/bytes.h"
#include "scene/field/field.h"

namespace splatcollide {

void WriteField(const Field& field, ByteWriter& out);
std::shared_ptr<const Field> ReadField(ByteReader& in);

}  // namespace splatcollide
