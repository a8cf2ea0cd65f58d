#include "benchmarks/stage.h"

#include <algorithm>

#include "splatcollide/surface.h"
#include "support/room.h"

namespace splatcollide::testing {

Recording GenerateRecording() {
  constexpr int kViews = 16;
  const AnalyticScene room = FurnishedRoom();
  Recording recording{.gravity = {0, -1, 0}};
  for (int i = 0; i < kViews; ++i) {
    const double angle = 2 * glm::pi<double>() * i / kViews;
    const View view =
        View::LookAt({1.7 * std::cos(angle), 1.4, 1.4 * std::sin(angle)}, {0, 0.2, 0});
    const std::vector<float> depth = room.Render(view).depth;
    recording.views.push_back(
        {.width = static_cast<uint32_t>(view.width),
         .height = static_cast<uint32_t>(view.height),
         .camera = view.ToCamera(),
         .depth = {reinterpret_cast<const char*>(depth.data()), depth.size() * sizeof(float)}});
  }
  return recording;
}

Stage::Stage(Recording source)
    : recording(std::move(source)),
      view_index(std::min<size_t>(15, recording.views.size() - 1)),
      up(-glm::normalize(recording.gravity)) {
  std::vector<double> depths;
  for (uint32_t pixel = 0; pixel < view().width * view().height; ++pixel) {
    const double depth = view().DepthAt(pixel % view().width, pixel / view().width);
    if (depth > 0) depths.push_back(depth);
  }
  if (depths.size() < 1000) {
    Check(absl::InvalidArgumentError("view " + std::to_string(view_index) +
                                     " has depth in fewer than 1000 pixels"));
  }
  const auto median = depths.begin() + std::ssize(depths) / 2;
  std::ranges::nth_element(depths, median);
  if (*median > 10) meter = static_cast<float>(*median / 2);
}

SceneBuilder Stage::NewBuilder(bool memory) const {
  SceneBuilder builder;
  Check(
      builder.Configure({.units_per_meter = meter, .memory = memory, .voxel_size = 0.02F * meter}));
  return builder;
}

SceneBuilder Stage::DefaultBuilder() const {
  SceneBuilder builder;
  Check(builder.Configure({.units_per_meter = meter, .gravity = -9.81F * meter * up}));
  return builder;
}

void Stage::IngestAll(SceneBuilder& builder) const {
  for (const RecordedView& one : recording.views) Check(builder.Ingest(one.Frame()));
}

Place::Place(const Stage& stage) {
  // In metres. On the unsimplified mesh, which no game would use, peers are many times slower.
  constexpr float kMeshError = 0.02F;
  SceneBuilder builder = stage.DefaultBuilder();
  stage.IngestAll(builder);
  scene = builder.scene();
  absl::StatusOr<Mesh> exported = ExportCollider(scene, {.max_error = kMeshError * stage.meter});
  Check(exported.status());
  mesh = *std::move(exported);
}

Mesh MeshOfView(const RecordedView& view) {
  constexpr uint32_t kStep = 4;
  constexpr double kDepthEdge = 1.1;  // A triangle that spans a larger ratio of depths is left out.
  const uint32_t columns = (view.width + kStep - 1) / kStep;
  Mesh mesh;
  std::vector<double> depths;
  for (uint32_t row = 0; row < view.height; row += kStep) {
    for (uint32_t column = 0; column < view.width; column += kStep) {
      mesh.vertices.emplace_back(
          view.Unproject(column, row, depths.emplace_back(view.DepthAt(column, row))));
    }
  }
  const auto add = [&](uint32_t a, uint32_t b, uint32_t c) {
    const auto [nearest, farthest] = std::minmax({depths[a], depths[b], depths[c]});
    if (nearest > 0 && farthest < kDepthEdge * nearest) mesh.triangles.push_back({a, b, c});
  };
  for (uint32_t i = 0; i + columns < depths.size(); ++i) {
    if (i % columns == columns - 1) continue;
    add(i, i + columns, i + 1);
    add(i + 1, i + columns, i + columns + 1);
  }
  if (mesh.triangles.empty()) Check(absl::InvalidArgumentError("the view has no surface to mesh"));
  return mesh;
}

std::vector<Ray> RaysOfView(const RecordedView& view, uint32_t step, float length) {
  const glm::dvec3 eye = view.Unproject(0, 0, 0);
  std::vector<Ray> rays;
  for (uint32_t row = 0; row < view.height; row += step) {
    for (uint32_t column = 0; column < view.width; column += step) {
      rays.push_back({eye, glm::normalize(view.Unproject(column, row, 1) - eye), length});
    }
  }
  return rays;
}

}  // namespace splatcollide::testing
