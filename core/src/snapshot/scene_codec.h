// A scene in a snapshot. Trees and bounds are not stored, but rebuilt exactly.
#pragma once

#include <absl/status/statusor.h>

#include "geometry/bytes.h"
#include "splatcollide/scene.h"

namespace splatcollide {

void WriteScene(const Scene& scene, ByteWriter& out);

// Invalid bytes fail `in`. The error is for a scene that would take more than `max_bytes`.
absl::StatusOr<Scene> ReadScene(ByteReader& in, uint64_t max_bytes);

}  // namespace splatcollide
