#include "scan/upload.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <utility>
#include <vector>

#include "scan/console.h"
#include "scan/files.h"
#include "scan/renderer.h"
#include "scan/visit/tour.h"
#include "scan/visit/under_floor.h"

namespace splatcollide::scan {
namespace {

// Several pixels to a voxel, so that far and slanted surface keeps the finest spacing.
constexpr float kVoxelSizePerDepth = 0.015F;
constexpr float kEarthGravity = 9.81F;

// What a tour is expected to take, for each voxel's area of walkable floor. It includes the walls,
// trees and space around. A scan that overflows all the same starts again with larger voxels.
constexpr float kBytesPerOpenFloorVoxel = 350;
constexpr float kBytesPerRoofedFloorVoxel = 800;
constexpr float kUsualVoxelMeters = 0.03F;  // The server's, near a camera.
constexpr float kRestartMargin = 1.2F;
// The first views add the most, so an early overflow overstates the need.
constexpr float kMaxRestartGrowth = 2;
constexpr int kMaxRestarts = 4;

// Splats are left out by their centres, so a view is whole only to this share of its range.
constexpr float kWholeRangeShare = 0.95F;

v1::DepthFrame ToFrame(const View& view, const std::vector<float>& depths) {
  std::vector<double> world_to_camera;
  for (int row = 0; row < 3; ++row) {
    const glm::dvec3 axis(view.axes[row]);
    world_to_camera.insert(world_to_camera.end(),
                           {axis.x, axis.y, axis.z, -glm::dot(axis, glm::dvec3(view.eye))});
  }
  const glm::dvec2 focal(view.focal);
  const glm::dvec2 center(view.principal_point);
  return client::MakeFrame(
      view.width, view.height, depths,
      client::GsplatCamera({focal.x, 0, center.x, 0, focal.y, center.y, 0, 0, 1}, world_to_camera));
}

// 0 leaves it to the server, whose voxels grow with the distance from the cameras.
float ChooseVoxelSize(const Plan& plan, uint64_t budget_bytes) {
  if (!plan.is_tour()) return plan.typical_depth * kVoxelSizePerDepth;
  const bool is_roofed = plan.ground && plan.ground->ceiling_height;
  const float bytes = is_roofed ? kBytesPerRoofedFloorVoxel : kBytesPerOpenFloorVoxel;
  const float meters =
      std::sqrt(plan.walk->floor.WalkableSquareMeters() * bytes / static_cast<float>(budget_bytes));
  return meters > kUsualVoxelMeters ? meters * plan.walk->frame.meter : 0;
}

const char* DescribeViews(const Plan& plan) {
  if (plan.has_given_cameras) return "the given cameras";
  if (plan.walk) return "inside the place, at a visitor's height";
  if (plan.survey->side == Side::kInside) return "inside";
  return plan.survey->ground_normal ? "outside, above the ground" : "outside, all round";
}

class Uploader {
 public:
  Uploader(const client::Session& session, const Splats& splats, Plan& plan, bool quiet)
      : session_(session),
        plan_(plan),
        quiet_(quiet),
        renderer_(splats, plan.near, Renderer::Alpha::kOpaqueAboveHalf) {}

  absl::Status Prepare(const SessionOptions& options) {
    const v1::SessionInfo& before = session_.info();
    const bool starts_empty = options.replace || before.memory().surface_samples() == 0;
    const bool chooses_voxels =
        !options.voxel_size && (options.replace || before.settings().voxel_size() == 0);
    may_restart_ = starts_empty && chooses_voxels;
    v1::Settings settings;
    settings.set_memory(true);
    if (options.units_per_meter) settings.set_units_per_meter(*options.units_per_meter);
    if (options.voxel_size) settings.set_voxel_size(*options.voxel_size);
    if (may_restart_) {
      settings.set_voxel_size(ChooseVoxelSize(plan_, before.settings().memory_budget_bytes()));
    }
    absl::Status status = Configure(settings);
    // Settings that are refused outright must not cost the session its surface.
    if (options.replace && (status.ok() || absl::IsFailedPrecondition(status))) {
      status = ClearAndConfigure(settings);
    }
    if (absl::IsFailedPrecondition(status)) {
      return absl::FailedPreconditionError(
          absl::StrCat(status.message(), "; --replace clears the session's surface"));
    }
    SCAN_RETURN_IF_ERROR(status);
    if (!starts_empty) {
      Warn("adding to the surface that the session already has; --replace clears it first");
    }
    return plan_.ground ? SetUp(plan_.ground->up) : absl::OkStatus();
  }

  absl::StatusOr<Outcome> ScanWithinRange() {
    const float usual_max_depth = info_.settings().max_depth();
    SCAN_RETURN_IF_ERROR(SetMaxDepth(kWholeRangeShare * plan_.far));
    absl::StatusOr<Outcome> outcome = Scan();
    absl::Status restored = SetMaxDepth(std::max(usual_max_depth, plan_.far));
    if (outcome.ok() && !restored.ok()) return restored;
    return outcome;
  }

 private:
  absl::Status Keep(absl::StatusOr<v1::SessionInfo> info) {
    if (info.ok()) info_ = *info;
    return info.status();
  }
  absl::Status Configure(const v1::Settings& settings) {
    return Keep(session_.Configure(settings));
  }

  absl::Status ClearAndConfigure(const v1::Settings& settings) {
    v1::ClearMemoryRequest request;
    request.set_latest_frames(true);
    SCAN_RETURN_IF_ERROR(session_.Call<v1::ClearMemoryResponse>(request).status());
    return Configure(settings);
  }

  absl::Status SetMaxDepth(float depth) {
    v1::Settings settings;
    settings.set_max_depth(depth);
    return Configure(settings);
  }

  // Turns gravity against `up` and keeps its strength.
  absl::Status SetUp(glm::vec3 up) {
    float strength = glm::length(ToVector(info_.settings().gravity()));
    if (strength == 0) strength = kEarthGravity * info_.settings().units_per_meter();
    const glm::vec3 gravity = glm::vec3(0) - strength * up;
    v1::Settings settings;
    *settings.mutable_gravity() = client::ToMessage({gravity.x, gravity.y, gravity.z});
    return Configure(settings);
  }

  absl::Status WatchMemory() {
    const uint64_t evicted_before = info_.memory().evicted_bytes();
    SCAN_RETURN_IF_ERROR(Keep(session_.Describe()));
    overflowed_ |= info_.memory().evicted_bytes() > evicted_before;
    return absl::OkStatus();
  }

  // An empty pixel would erase what lies beyond the view's range. A depth just past `max_depth`
  // makes no surface either, and clears space only that far.
  std::vector<float> RenderWithinRange(const View& view) {
    const float past_max_depth = 1.01F * kWholeRangeShare * plan_.far;
    std::vector<float> depths = renderer_.Render(view, plan_.far).median_depth;
    std::ranges::replace_if(
        depths, [&](float depth) { return depth == 0 || depth > past_max_depth; }, past_max_depth);
    if (plan_.is_tour()) EndRaysAtFloor(*plan_.walk, view, depths);
    return depths;
  }

  // Renders each view while the server takes the one before. Returns how many are in effect, which
  // is fewer than all if `stops_at_overflow` is set and memory has overflowed.
  absl::StatusOr<size_t> Push(const std::vector<View>& views, bool stops_at_overflow) {
    std::future<absl::Status> pushed;
    for (size_t done = 0; done < views.size(); ++done) {
      v1::DepthFrame frame = ToFrame(views[done], RenderWithinRange(views[done]));
      if (pushed.valid()) SCAN_RETURN_IF_ERROR(pushed.get());
      if (stops_at_overflow && overflowed_) return done;
      pushed = std::async(std::launch::async, [&, done, frame = std::move(frame)]() mutable {
        SCAN_RETURN_IF_ERROR(session_.PushFrame(std::move(frame)).status());
        if (!quiet_) ShowProgress(done + 1, views.size());
        return WatchMemory();
      });
    }
    if (pushed.valid()) SCAN_RETURN_IF_ERROR(pushed.get());
    return views.size();
  }

  // If the server chooses a tour's voxels, it reports the finest, which only close-ups get.
  [[nodiscard]] float UsualVoxelSize() const {
    const float least = plan_.is_tour() ? kUsualVoxelMeters * plan_.walk->frame.meter : 0;
    return std::max(info_.settings().voxel_size(), least);
  }

  absl::Status PushUntilItFits() {
    for (int restarts = 0;; ++restarts) {
      overflowed_ = false;
      Say(quiet_, "Scanning %d views from %s", plan_.views.size(), DescribeViews(plan_));
      const bool may_restart = may_restart_ && restarts < kMaxRestarts;
      const auto done = Push(plan_.views, may_restart);
      if (!done.ok() || !may_restart || !overflowed_) return done.status();
      // Memory goes with the surface's area over a voxel's.
      const float excess = static_cast<float>(plan_.views.size()) / static_cast<float>(*done);
      v1::Settings settings;
      settings.set_voxel_size(UsualVoxelSize() *
                              std::min(kRestartMargin * std::sqrt(excess), kMaxRestartGrowth));
      Say(quiet_, "\nThe surface overflows the session's memory; trying larger voxels");
      SCAN_RETURN_IF_ERROR(ClearAndConfigure(settings));
    }
  }

  // The latest frame would go on answering queries, floaters and all. One of holes says nothing.
  absl::Status PushBlankFrame() {
    return session_.PushFrame(ToFrame(plan_.views.front().Resized(1), {NAN})).status();
  }

  absl::StatusOr<FloorCheck> CloseGaps() {
    auto check = CheckFloor(session_, *plan_.walk);
    if (!check.ok()) return check;
    const std::vector<View> views =
        PlanSecondLooks(*plan_.walk, check->gaps, plan_.spare_views, plan_.views.front().width);
    if (views.empty()) return check;
    Say(quiet_, "Taking %d more views of gaps in the floor", views.size());
    SCAN_RETURN_IF_ERROR(Push(views, false).status());
    SCAN_RETURN_IF_ERROR(PushBlankFrame());
    plan_.views.insert(plan_.views.end(), views.begin(), views.end());
    return CheckFloor(session_, *plan_.walk);
  }

  absl::StatusOr<Outcome> Scan() {
    SCAN_RETURN_IF_ERROR(PushUntilItFits());
    SCAN_RETURN_IF_ERROR(PushBlankFrame());
    if (info_.memory().surface_samples() == 0) {
      return absl::FailedPreconditionError("the views left no surface; try another --voxel_size");
    }
    Outcome outcome;
    if (plan_.walk) {
      auto floor = CloseGaps();
      const auto place = floor.ok() ? FindPlaceToStand(session_, *plan_.walk) : floor.status();
      if (!place.ok()) return place.status();
      outcome = {.floor = *std::move(floor), .place_to_stand = *place};
    }
    outcome.overflowed = overflowed_;
    Say(quiet_, "The surface takes %.0f MiB, with voxels from %.3g units",
        static_cast<double>(info_.memory().bytes()) / (1 << 20), info_.settings().voxel_size());
    return outcome;
  }

  const client::Session& session_;
  Plan& plan_;
  bool quiet_;
  Renderer renderer_;
  v1::SessionInfo info_;  // As last heard.
  bool may_restart_ = false;
  bool overflowed_ = false;
};

}  // namespace

absl::StatusOr<Outcome> Upload(const client::Session& session, const Splats& splats, Plan& plan,
                               const SessionOptions& options, bool quiet) {
  Uploader uploader(session, splats, plan, quiet);
  SCAN_RETURN_IF_ERROR(uploader.Prepare(options));
  return uploader.ScanWithinRange();
}

}  // namespace splatcollide::scan
