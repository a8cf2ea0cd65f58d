#include "scan/plan.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "scan/occupancy.h"
#include "scan/planner.h"
#include "scan/renderer.h"
#include "scan/sampling.h"

namespace splatcollide::scan {
namespace {

// Any finer, and the views of the surroundings would have too few pixels to a voxel.
constexpr float kMaxRefinement = 1.5F;
// Voxels follow the depth. This keeps them above a third of a cell, and so the surface within about
// a million samples.
constexpr float kMinDepthCells = 22;

// The median depth over a few small renderings, or over all if those are blank; 0 if all are.
float MeasureTypicalDepth(const Splats& splats, const std::vector<View>& views, float near) {
  Renderer renderer(splats, near);
  std::vector<float> depths;
  for (const size_t count : {size_t{6}, views.size()}) {
    for (const View& view : Thin(views, count)) {
      std::ranges::copy_if(renderer.Render(view.Resized(256)).median_depth,
                           std::back_inserter(depths), [](float depth) { return depth > 0; });
    }
    if (!depths.empty()) return Quantile(depths, 0.5);
  }
  return 0;
}

absl::Status ChooseViews(const Splats& splats, const Extent& extent, const PlanOptions& options,
                         Plan& plan) {
  const Occupancy grid(splats);
  const Survey& survey = plan.survey.emplace(SurveyScene(grid, options.hints));
  if (survey.side == Side::kInside && survey.stations.empty()) {
    return absl::FailedPreconditionError("the scene has no enclosed space to scan from inside");
  }
  // A capture that circles a subject spends its splats there, and that is where users play.
  const Ball core = grid.ToCells(extent.core);
  const bool has_subject = core.radius < 0.1F * glm::length(grid.size());
  const size_t max_close_ups = has_subject ? options.max_views / 4 : 0;
  plan.views = PlanViews(grid, survey.stations, {.radius = INFINITY},
                         options.max_views - max_close_ups, options.resolution);
  plan.typical_depth = MeasureTypicalDepth(splats, plan.views, plan.near);
  if (plan.typical_depth == 0) return absl::OkStatus();

  if (max_close_ups > 0) {
    const Ball subject{core.center, std::max(1.5F * core.radius, 4.0F)};
    const std::vector<View> close_ups =
        PlanViews(grid, FindStationsIn(grid, survey, {subject.center, 1.5F * subject.radius}),
                  subject, max_close_ups, options.resolution);
    plan.views.insert(plan.views.begin(), close_ups.begin(), close_ups.end());
    if (const float depth = MeasureTypicalDepth(splats, close_ups, plan.near); depth > 0) {
      plan.typical_depth =
          std::clamp(depth, plan.typical_depth / kMaxRefinement, plan.typical_depth);
    }
  }
  plan.typical_depth = std::max(plan.typical_depth, kMinDepthCells * grid.cell_size());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Plan> PlanScan(Splats& splats, const PlanOptions& options) {
  const Extent extent = MeasureExtent(splats);
  Ball kept = extent.foreground;
  Plan plan{.near = 0.002F * std::min(kept.radius, options.radius.value_or(kept.radius))};
  for (const View& camera : Thin(options.cameras, options.max_views)) {
    plan.views.push_back(camera.Resized(options.resolution));
    // What the cameras stood among is no background.
    kept.radius = std::max(kept.radius, 1.5F * glm::distance(camera.eye, kept.center));
  }
  plan.radius = options.radius.value_or(kept.radius);
  plan.background_count = splats.Crop(kept.center, plan.radius);

  if (!options.cameras.empty()) {
    plan.typical_depth = MeasureTypicalDepth(splats, plan.views, plan.near);
  } else if (splats.size() > 0) {
    if (absl::Status status = ChooseViews(splats, extent, options, plan); !status.ok())
      return status;
  }
  if (plan.typical_depth > 0) return plan;
  if (splats.size() == 0) return absl::FailedPreconditionError("no splat lies within the radius");
  return absl::FailedPreconditionError(
      options.cameras.empty() ? "the splats are too small, sparse or transparent to form a surface"
                              : "no camera sees a surface; are they in the splats' frame?");
}

}  // namespace splatcollide::scan
