// Latest frames in a snapshot. Their trees are not stored, but rebuilt exactly.
#pragma once

#include "geometry/bytes.h"
#include "scene/scene_state.h"

namespace splatcollide {

void WriteFrame(const LatestFrame& latest, ByteWriter& out);
// Its surface is null if `in` fails.
LatestFrame ReadFrame(const Settings& settings, ByteReader& in);

}  // namespace splatcollide
