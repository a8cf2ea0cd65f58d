// Scenes that share memory. A copy of a Scene shares all of it, and a builder that carries on from
// one copies only what it changes.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "splatcollide/scene.h"
#include "splatcollide/snapshot.h"

namespace splatcollide {

// As DecodeSnapshot, but each part of the scene that equals a part of one of `relatives` is shared
// with it, and does not count against `max_bytes`.
absl::StatusOr<Snapshot> DecodeSnapshot(std::string_view bytes, uint64_t max_bytes,
                                        std::span<const Scene> relatives);

// The part of a scene's ByteSize() that scenes before it in a list hold too.
struct SharedBytes {
  uint64_t memory = 0;
  uint64_t frames = 0;
  bool has_relative = false;  // It shares something with a scene before or after it.
};

// One for each scene. It takes time in proportion to the memory that they do not share.
std::vector<SharedBytes> CountSharedBytes(std::span<const Scene> scenes);

}  // namespace splatcollide
