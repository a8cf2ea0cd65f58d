// Settings as requests state them and replies report them.
#pragma once

#include <absl/status/statusor.h>

#include "splatcollide/scene.h"
#include "splatcollide/v1/sessions.pb.h"

namespace splatcollide::server {

// The scene's settings with those that are stated applied.
absl::StatusOr<Settings> MergeSettings(const Scene& scene, const v1::Settings& stated);
// The settings in effect, with defaults filled in.
v1::Settings DescribeSettings(const Settings& settings, const MemoryInfo& memory);

}  // namespace splatcollide::server
