// A whole simulation as bytes: versioned, checksummed and compressed.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "splatcollide/geometry.h"
#include "splatcollide/scene.h"
#include "splatcollide/world.h"

namespace splatcollide {

// Shapes kept for use by id.
struct ShapeRegistry {
  std::map<uint64_t, Shape> shapes;
  uint64_t next_id = 1;
};

struct Snapshot {
  Scene scene;
  World world;
  ShapeRegistry registry;
};

std::string EncodeSnapshot(const Scene& scene, const World& world, const ShapeRegistry& registry);

// Damaged or truncated bytes are kInvalidArgument, a newer format is kFailedPrecondition, and a
// snapshot whose contents or state would take more than `max_bytes` is kResourceExhausted.
absl::StatusOr<Snapshot> DecodeSnapshot(std::string_view bytes, uint64_t max_bytes);

}  // namespace splatcollide
