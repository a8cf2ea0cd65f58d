#include "scan/plan.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "scan/circle/occupancy.h"
#include "scan/circle/planner.h"
#include "scan/files.h"
#include "scan/renderer.h"
#include "scan/sampling.h"
#include "scan/visit/look_around.h"
#include "scan/visit/tour.h"

namespace splatcollide::scan {
namespace {

// Any finer, and the views of the surroundings would have too few pixels to a voxel.
constexpr float kMaxRefinement = 1.5F;
// Voxels follow the depth. This keeps them above a third of a cell, and so the surface within about
// a million samples.
constexpr float kMinDepthCells = 22;

// A tour takes more views than a circle does, and from nearer by.
constexpr size_t kCircleViews = 200;
constexpr size_t kTourViews = 3000;
constexpr int kCirclePixels = 640;
constexpr int kTourPixels = 400;
constexpr size_t kViewsPerSpareView = 10;
// Less floor than this is the base that an object stands on.
constexpr float kMinPlaceSquareMeters = 6;
// No capture of a place is so blurred that most of its splats are larger.
constexpr float kMaxSplatMeters = 0.6F;

// The median depth over a few small renderings, or over all if those are blank; 0 if all are.
float MeasureTypicalDepth(const Splats& splats, const std::vector<View>& views, float near) {
  Renderer renderer(splats, near, Renderer::Alpha::kOpaqueAboveHalf);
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

absl::Status PlanCircle(const Splats& splats, const Extent& extent, const PlanOptions& options,
                        Plan& plan) {
  const size_t max_views = options.max_views.value_or(kCircleViews);
  const int pixels = options.resolution.value_or(kCirclePixels);
  const Occupancy grid(splats);
  const Survey& survey = plan.survey.emplace(SurveyScene(grid, options.hints));
  if (survey.side == Side::kInside && survey.stations.empty()) {
    return absl::FailedPreconditionError("the scene has no enclosed space to scan from inside");
  }
  // A capture that circles a subject spends its splats there, and that is where users play.
  const Ball core = grid.ToCells(extent.core);
  const bool has_subject = core.radius < 0.1F * glm::length(grid.size());
  const size_t max_close_ups = has_subject ? max_views / 4 : 0;
  plan.views =
      PlanViews(grid, survey.stations, {.radius = INFINITY}, max_views - max_close_ups, pixels);
  plan.typical_depth = MeasureTypicalDepth(splats, plan.views, plan.near);
  if (plan.typical_depth == 0) return absl::OkStatus();

  if (max_close_ups > 0) {
    const Ball subject{core.center, std::max(1.5F * core.radius, 4.0F)};
    const std::vector<View> close_ups =
        PlanViews(grid, FindStationsIn(grid, survey, {subject.center, 1.5F * subject.radius}),
                  subject, max_close_ups, pixels);
    plan.views.insert(plan.views.begin(), close_ups.begin(), close_ups.end());
    if (const float depth = MeasureTypicalDepth(splats, close_ups, plan.near); depth > 0) {
      plan.typical_depth =
          std::clamp(depth, plan.typical_depth / kMaxRefinement, plan.typical_depth);
    }
  }
  plan.typical_depth = std::max(plan.typical_depth, kMinDepthCells * grid.cell_size());
  return absl::OkStatus();
}

void PlanVisit(const Splats& splats, const PlanOptions& options, Plan& plan) {
  const size_t max_views = options.max_views.value_or(kTourViews);
  plan.near = kNearMeters * options.hints.units_per_meter;
  plan.far = kTourRangeMeters * options.hints.units_per_meter;
  plan.spare_views = max_views / kViewsPerSpareView;
  plan.views = PlanTour(splats, *plan.walk, max_views - plan.spare_views,
                        options.resolution.value_or(kTourPixels));
  plan.typical_depth = MeasureTypicalDepth(splats, plan.views, plan.near);
}

// Takes the given cameras, and removes what lies far beyond them and the scene.
void CropBackground(Splats& splats, Ball kept, const PlanOptions& options, Plan& plan) {
  constexpr float kNearShare = 0.002F;
  constexpr float kCameraMargin = 1.5F;
  plan.near = kNearShare * std::min(kept.radius, options.radius.value_or(kept.radius));
  const auto keep_around = [&](glm::vec3 eye, float reach) {
    kept.radius = std::max(kept.radius, kCameraMargin * glm::distance(eye, kept.center) + reach);
  };
  for (const View& camera : Thin(options.cameras, options.max_views.value_or(kCircleViews))) {
    plan.views.push_back(camera.Resized(options.resolution.value_or(kCirclePixels)));
    keep_around(camera.eye, 0);
  }
  if (options.start) keep_around(*options.start, options.reach.value_or(0));
  plan.radius = options.radius.value_or(kept.radius);
  plan.far = 4 * plan.radius;
  plan.background_count = splats.Crop(kept.center, plan.radius);
}

// Finds up, and then the floor to walk on if the scene is a place.
absl::Status FindFloor(const Splats& splats, const PlanOptions& options, Plan& plan) {
  const SurveyHints& hints = options.hints;
  const SurfaceSample sample = SampleSurface(splats);
  if (sample.points.empty()) return absl::OkStatus();
  plan.ground = hints.up ? FindGroundAlong(sample, *hints.up)
                         : FindGround(sample, hints.units_per_meter, options.usual_up);
  plan.is_too_coarse_to_walk = sample.typical_splat_size > kMaxSplatMeters * hints.units_per_meter;
  if (plan.ground && hints.side != Side::kOutside &&
      (options.start || !plan.is_too_coarse_to_walk)) {
    plan.walk =
        Explore(splats, *plan.ground, {hints.units_per_meter, options.start, options.reach});
  }
  if (options.start) {
    if (plan.walk) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "nobody can stand at or below --start; check it, --up and --units_per_meter");
  }
  if (plan.walk && !plan.walk->ended_at_reach &&
      plan.walk->floor.WalkableSquareMeters() < kMinPlaceSquareMeters) {
    plan.walk.reset();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Plan> PlanScan(Splats& splats, const PlanOptions& options) {
  const Extent extent = MeasureExtent(splats);
  Plan plan{.has_given_cameras = !options.cameras.empty()};
  CropBackground(splats, extent.foreground, options, plan);
  if (splats.size() == 0) return absl::FailedPreconditionError("no splat lies within the radius");
  splats.SortByPlace();
  SCAN_RETURN_IF_ERROR(FindFloor(splats, options, plan));
  if (plan.has_given_cameras) {
    plan.typical_depth = MeasureTypicalDepth(splats, plan.views, plan.near);
  } else if (plan.walk) {
    PlanVisit(splats, options, plan);
  } else {
    SCAN_RETURN_IF_ERROR(PlanCircle(splats, extent, options, plan));
  }
  if (plan.typical_depth > 0) return plan;
  return absl::FailedPreconditionError(
      options.cameras.empty() ? "the splats are too small, sparse or transparent to form a surface"
                              : "no camera sees a surface; are they in the splats' frame?");
}

}  // namespace splatcollide::scan
