// Puts a planned scan into a session, through the public API alone.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "scan/plan.h"
#include "scan/verdict.h"
#include "splatcollide/client.h"

namespace splatcollide::scan {

struct SessionOptions {
  std::optional<float> units_per_meter;
  std::optional<float> voxel_size;
  bool replace = false;  // Forget what the session remembers first.
};

// Sizes the session's memory for the scene, pushes the views, and sets gravity. Views that take a
// second look at gaps are added to `plan`.
absl::StatusOr<Outcome> Upload(const client::Session& session, const Splats& splats, Plan& plan,
                               const SessionOptions& options, bool quiet);

inline glm::vec3 ToVector(const v1::Vector3& v) { return {v.x(), v.y(), v.z()}; }

}  // namespace splatcollide::scan
