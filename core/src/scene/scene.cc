#include "scene/scene_state.h"

namespace splatcollide {

void DescribeMemory(SceneState& state) {
  MemoryInfo& info = state.memory_info;
  const Branch& root = *state.field->root;
  info.bytes = root.bytes;
  info.surface_samples = root.surfel_count;
  info.revision = state.field->revision;
  info.bounds = root.tree.bounds;
}

Scene::Scene() : state_(std::make_shared<SceneState>()) {}
Scene::Scene(std::shared_ptr<const SceneState> state) : state_(std::move(state)) {}

const Settings& Scene::settings() const { return state_->settings; }
const FrameStamp& Scene::stamp() const { return state_->stamp; }
const FrameDiagnostics& Scene::diagnostics() const { return state_->diagnostics; }
const MemoryInfo& Scene::memory() const { return state_->memory_info; }

uint64_t Scene::ByteSize() const {
  uint64_t bytes = memory().bytes;
  for (const LatestFrame& latest : state_->frames) {
    const FrameSurface& frame = *latest.surface;
    bytes += frame.image->depth().ByteSize() + frame.solid.ByteSize() + frame.doubted.ByteSize();
  }
  return bytes;
}

FramePreview Scene::Preview(uint32_t max_size) const {
  if (state_->frames.empty()) return {};
  const DepthImage& image = *state_->frames.front().surface->image;
  const FrameCamera& camera = image.camera();
  const int stride = max_size == 0
                         ? 1
                         : DivideUp(std::max(camera.width, camera.height),
                                    static_cast<int>(std::min(max_size, DepthFrame::kMaxSide)));
  FramePreview preview{.width = static_cast<uint32_t>(DivideUp(camera.width, stride)),
                       .height = static_cast<uint32_t>(DivideUp(camera.height, stride))};
  preview.depth.reserve(size_t{preview.width} * preview.height);
  for (int v = 0; v < camera.height; v += stride) {
    for (int u = 0; u < camera.width; u += stride) preview.depth.push_back(image.At({u, v}));
  }
  const double shrink = 1.0 / stride;
  preview.camera = {.model = camera.panorama ? CameraModel::kPanorama : CameraModel::kGsplat,
                    .intrinsics = {camera.fx * shrink, 0, camera.cx * shrink + 0.5, 0,
                                   camera.fy * shrink, camera.cy * shrink + 0.5, 0, 0, 1}};
  for (int row = 0; row < 3; ++row) {
    const glm::dvec3 axis = camera.axes[row];
    for (int column = 0; column < 3; ++column) preview.camera.pose[4 * row + column] = axis[column];
    preview.camera.pose[4 * row + 3] = -glm::dot(axis, glm::dvec3(camera.origin));
  }
  return preview;
}

}  // namespace splatcollide
