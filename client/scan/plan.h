// Everything that is decided about a scan before the server is involved.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "scan/splats.h"
#include "scan/survey.h"
#include "scan/view.h"

namespace splatcollide::scan {

struct PlanOptions {
  SurveyHints hints;
  std::vector<View> cameras;    // If there are none, views are chosen.
  std::optional<float> radius;  // Of what is kept around the splats' median; unset is judged.
  size_t max_views = 200;
  int resolution = 640;  // Pixels along a view's longer side.
};

struct Plan {
  std::vector<View> views;
  std::optional<Survey> survey;  // Unset if cameras were given.
  size_t background_count = 0;
  // In scene units.
  float radius = 0;
  float near = 0;
  float typical_depth = 0;
};

// Also removes the far background from `splats`, which must not be empty.
absl::StatusOr<Plan> PlanScan(Splats& splats, const PlanOptions& options);

}  // namespace splatcollide::scan
