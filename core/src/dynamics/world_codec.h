// A world in a snapshot, with all that later steps need to come out bit-identical.
#pragma once

#include <absl/status/statusor.h>

#include "geometry/bytes.h"
#include "splatcollide/world.h"

namespace splatcollide {

void WriteWorld(const World& world, ByteWriter& out);
// Bytes that no world could have written fail `in`, and are kInvalidArgument.
absl::StatusOr<World> ReadWorld(ByteReader& in);

}  // namespace splatcollide
