#include "scan/upload.h"

#include <future>
#include <utility>
#include <vector>

#include "scan/renderer.h"

namespace splatcollide::scan {
namespace {

// Several pixels to a voxel, so that far and slanted surface keeps the finest spacing.
constexpr float kVoxelSizePerDepth = 0.015F;
constexpr float kEarthGravity = 9.81F;

v1::DepthFrame ToFrame(const View& view, const DepthImage& image) {
  std::vector<double> world_to_camera;
  for (int row = 0; row < 3; ++row) {
    const glm::dvec3 axis(view.axes[row]);
    world_to_camera.insert(world_to_camera.end(),
                           {axis.x, axis.y, axis.z, -glm::dot(axis, glm::dvec3(view.eye))});
  }
  const glm::dvec2 focal(view.focal);
  const glm::dvec2 center(view.principal_point);
  return client::MakeFrame(
      view.width, view.height, image.median_depth,
      client::GsplatCamera({focal.x, 0, center.x, 0, focal.y, center.y, 0, 0, 1}, world_to_camera),
      image.alpha);
}

}  // namespace

absl::StatusOr<v1::SessionInfo> PrepareSession(const client::Session& session, const Plan& plan,
                                               const SessionOptions& options) {
  const v1::Settings& before = session.info().settings();
  v1::Settings settings;
  settings.set_memory(true);
  if (options.units_per_meter) settings.set_units_per_meter(*options.units_per_meter);
  if (options.voxel_size) {
    settings.set_voxel_size(*options.voxel_size);
  } else if (options.replace || before.voxel_size() == 0) {
    settings.set_voxel_size(plan.typical_depth * kVoxelSizePerDepth);
  }
  auto info = session.Configure(settings);
  // Settings that are refused outright must not cost the session its surface.
  if (options.replace && (info.ok() || absl::IsFailedPrecondition(info.status()))) {
    const auto cleared = session.Call<v1::ClearMemoryResponse>(v1::ClearMemoryRequest());
    if (!cleared.ok()) return cleared.status();
    info = session.Configure(settings);
  }
  const float far = 4 * plan.radius;
  if (!info.ok() || info->settings().max_depth() >= far) return info;
  settings.set_max_depth(far);
  return session.Configure(settings);
}

absl::Status PushViews(const client::Session& session, const Splats& splats, const Plan& plan,
                       const std::function<void(size_t)>& on_progress) {
  Renderer renderer(splats, plan.near);
  std::future<absl::Status> pushed;
  // The last frame stays the session's latest, so the best view goes last.
  for (size_t done = 0; done < plan.views.size(); ++done) {
    const View& view = plan.views[plan.views.size() - 1 - done];
    v1::DepthFrame frame = ToFrame(view, renderer.Render(view));
    if (pushed.valid()) {
      if (absl::Status status = pushed.get(); !status.ok()) return status;
    }
    pushed = std::async(std::launch::async, [&, done, frame = std::move(frame)]() mutable {
      absl::Status status = session.PushFrame(std::move(frame)).status();
      if (status.ok()) on_progress(done + 1);
      return status;
    });
  }
  return pushed.valid() ? pushed.get() : absl::OkStatus();
}

absl::Status SetUp(const client::Session& session, glm::vec3 up) {
  const auto info = session.Describe();
  if (!info.ok()) return info.status();
  float strength = glm::length(ToVector(info->settings().gravity()));
  if (strength == 0) strength = kEarthGravity * info->settings().units_per_meter();
  const glm::vec3 gravity = glm::vec3(0) - strength * up;
  v1::Settings settings;
  *settings.mutable_gravity() = client::ToMessage({gravity.x, gravity.y, gravity.z});
  return session.Configure(settings).status();
}

}  // namespace splatcollide::scan
