#include "scan/plan.h"

#include <algorithm>
#include <iterator>

#include "scan/occupancy.h"
#include "scan/planner.h"
#include "scan/renderer.h"
#include "scan/sampling.h"

namespace splatcollide::scan {
namespace {

// The median depth over a few small renderings, or over more if those are blank; 0 if all are.
float MeasureTypicalDepth(const Splats& splats, const Plan& plan) {
  Renderer renderer(splats, plan.near);
  std::vector<float> depths;
  for (const size_t count : {size_t{6}, plan.views.size()}) {
    for (const View& view : Thin(plan.views, count)) {
      std::ranges::copy_if(renderer.Render(view.Resized(256)).median_depth,
                           std::back_inserter(depths), [](float depth) { return depth > 0; });
    }
    if (!depths.empty()) return Quantile(depths, 0.5);
  }
  return 0;
}

}  // namespace

absl::StatusOr<Plan> PlanScan(Splats& splats, const PlanOptions& options) {
  Ball foreground = FindForeground(splats);
  Plan plan{.near = 0.002F * foreground.radius};
  for (const View& camera : Thin(options.cameras, options.max_views)) {
    plan.views.push_back(camera.Resized(options.resolution));
    // What the cameras stood among is no background.
    foreground.radius =
        std::max(foreground.radius, 1.5F * glm::distance(camera.eye, foreground.center));
  }
  plan.background_count = splats.Crop(foreground.center, foreground.radius);
  plan.far = 4 * foreground.radius;

  if (options.cameras.empty() && splats.size() > 0) {
    const Occupancy grid(splats);
    plan.survey = SurveyScene(grid, options.hints);
    if (plan.survey->side == Side::kInside && plan.survey->stations.empty()) {
      return absl::FailedPreconditionError("the scene has no enclosed space to scan from inside");
    }
    plan.views = PlanViews(grid, plan.survey->stations, options.max_views, options.resolution);
  }
  plan.typical_depth = MeasureTypicalDepth(splats, plan);
  if (plan.typical_depth > 0) return plan;
  return absl::FailedPreconditionError(
      options.cameras.empty() ? "the splats are too small, sparse or transparent to form a surface"
                              : "no camera sees a surface; are they in the splats' frame?");
}

}  // namespace splatcollide::scan
