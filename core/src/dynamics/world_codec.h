// A world in a snapshot, with all that later steps need to come out bit-identical.
#pragma once

#include "dynamics/character.h"
#include "geometry/allowance.h"
#include "geometry/bytes.h"
#include "splatcollide/world.h"

namespace splatcollide {

void WriteWorld(const World& world, ByteWriter& out);
// Bytes that no world could have written, or one beyond the budget, fail `in` and give an empty
// one.
World ReadWorld(ByteReader& in, std::span<const Character> characters = {});

}  // namespace splatcollide
