#include "benchmarks/stage.h"

#include <algorithm>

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
  if (*median > 3) meter = static_cast<float>(*median / 2);
}

SceneBuilder Stage::NewBuilder(bool memory) const {
  SceneBuilder builder;
  Check(
      builder.Configure({.units_per_meter = meter, .memory = memory, .voxel_size = 0.02F * meter}));
  return builder;
}

BulletMesh::BulletMesh(const RecordedView& view) {
  constexpr uint32_t kStep = 4;
  constexpr double kDepthEdge = 1.1;  // A triangle that spans a larger ratio of depths is left out.
  const int columns = static_cast<int>((view.width + kStep - 1) / kStep);
  std::vector<double> depths;
  for (uint32_t row = 0; row < view.height; row += kStep) {
    for (uint32_t column = 0; column < view.width; column += kStep) {
      vertices_.emplace_back(
          view.Unproject(column, row, depths.emplace_back(view.DepthAt(column, row))));
    }
  }
  const auto add = [&](int a, int b, int c) {
    const auto [nearest, farthest] = std::minmax({depths[a], depths[b], depths[c]});
    if (nearest > 0 && farthest < kDepthEdge * nearest) indices_.insert(indices_.end(), {a, b, c});
  };
  for (int i = 0; i + columns < std::ssize(depths); ++i) {
    if (i % columns == columns - 1) continue;
    add(i, i + columns, i + 1);
    add(i + 1, i + columns, i + columns + 1);
  }
  if (indices_.empty()) Check(absl::InvalidArgumentError("the view has no surface to mesh"));
  arrays_.emplace(static_cast<int>(triangle_count()), indices_.data(), 3 * sizeof(int),
                  static_cast<int>(vertices_.size()), &vertices_[0].x, sizeof(Vec3));
  shape_.emplace(&*arrays_, /*useQuantizedAabbCompression=*/true);
}

}  // namespace splatcollide::testing
