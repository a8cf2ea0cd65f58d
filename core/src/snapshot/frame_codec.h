// Latest frames in a snapshot. Their trees are not stored, but rebuilt exactly.
#pragma once

#include "geometry/bytes.h"
#include "scene/scene_state.h"

namespace splatcollide {

void WriteFrame(const LatestFrame& latest, ByteWriter& out);
// Its surface is null if `in` fails. If a relative has the same frame, it is that one.
LatestFrame ReadFrame(const Settings& settings, ByteReader& in,
                      std::span<const Scene> relatives = {});

}  // namespace splatcollide
