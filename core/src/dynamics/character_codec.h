// The characters' section of a snapshot. Their bodies are stored with all the others.
#pragma once

#include "dynamics/world_state.h"
#include "geometry/bytes.h"

namespace splatcollide {

void WriteCharacters(const World& world, ByteWriter& out);
MeteredVector<Character> ReadCharacters(ByteReader& in);
// Marks the characters' bodies. Returns false unless each has one that suits it.
bool CompleteCharacters(WorldData& data);

}  // namespace splatcollide
