// Everything that is decided about a scan before the server is involved.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "scan/circle/survey.h"
#include "scan/ground/ground.h"
#include "scan/splats.h"
#include "scan/view.h"
#include "scan/visit/explore.h"

namespace splatcollide::scan {

// Lengths are in scene units.
struct PlanOptions {
  SurveyHints hints;
  glm::vec3 usual_up{0, 1, 0};  // Settles a tie.
  std::vector<View> cameras;    // If there are none, views are chosen.
  std::optional<float> radius;  // Of what is kept around the splats' median; unset is judged.
  std::optional<glm::vec3> start;
  std::optional<float> reach;
  // Unset, these suit the kind of scan.
  std::optional<size_t> max_views;
  std::optional<int> resolution;  // Pixels along a view's longer side.
};

struct Plan {
  // A place is toured, unless cameras were given. Anything else is surveyed and circled.
  [[nodiscard]] bool is_tour() const { return walk && !has_given_cameras; }

  std::vector<View> views;
  size_t spare_views = 0;  // For a second look at gaps.
  bool has_given_cameras = false;
  std::optional<Ground> ground;
  std::optional<Walk> walk;
  std::optional<Survey> survey;
  bool is_too_coarse_to_walk = false;  // Its splats are so large that the scale must be wrong.
  size_t background_count = 0;
  // In scene units.
  float radius = 0;
  float near = 0;
  float far = 0;
  float typical_depth = 0;
};

// Also reorders `splats`, which must not be empty, and removes their far background.
absl::StatusOr<Plan> PlanScan(Splats& splats, const PlanOptions& options);

}  // namespace splatcollide::scan
