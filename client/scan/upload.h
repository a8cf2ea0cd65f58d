// Puts a planned scan into a session, through the public API alone.
#pragma once

#include <functional>
#include <optional>

#include "absl/status/statusor.h"
#include "scan/plan.h"
#include "splatcollide/client.h"

namespace splatcollide::scan {

struct SessionOptions {
  std::optional<float> units_per_meter;
  std::optional<float> voxel_size;
  bool replace = false;  // Forget what the session remembers first.
};

// Turns memory on and sizes it for the scene. Returns the session as it is before any frame.
absl::StatusOr<v1::SessionInfo> PrepareSession(const client::Session& session, const Plan& plan,
                                               const SessionOptions& options);

// Renders each view while the server takes the one before, and reports how many are in effect.
absl::Status PushViews(const client::Session& session, const Splats& splats, const Plan& plan,
                       const std::function<void(size_t)>& on_progress);

// Turns gravity against `up` and keeps its strength.
absl::Status SetUp(const client::Session& session, glm::vec3 up);

inline glm::vec3 ToVector(const v1::Vector3& v) { return {v.x(), v.y(), v.z()}; }

}  // namespace splatcollide::scan
