// The characters' section of a snapshot. Their bodies are stored with all the others.
#pragma once

#include "dynamics/world_set.h"
#include "geometry/bytes.h"

namespace splatcollide {

void WriteCharacters(const World& world, ByteWriter& out);
MeteredVector<Character> ReadCharacters(ByteReader& in);
// Gives each to the world of its body. Returns whether all have one.
bool PlaceCharacters(std::span<const Character> characters, WorldSet& set);

}  // namespace splatcollide
