// The plan of a scan from above, as a PNG file.
#pragma once

#include <filesystem>
#include <vector>

#include "absl/status/status.h"
#include "scan/plan.h"

namespace splatcollide::scan {

// `gaps` are points of the walk's floor, in its frame, each standing for a square of `gap_meters`.
absl::Status DrawPlan(const Splats& splats, const Plan& plan, const std::vector<glm::vec3>& gaps,
                      float gap_meters, const std::filesystem::path& path);

}  // namespace splatcollide::scan
