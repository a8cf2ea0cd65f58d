// Recorded depth: a folder of views/NN.npz and a scene.json.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "splatcollide/frame.h"

namespace splatcollide::testing {

struct RecordedView {
  // These borrow the view's pixels. Without a median depth, the second is the first.
  [[nodiscard]] DepthFrame Frame() const;
  [[nodiscard]] DepthFrame MedianFrame() const;

  // The z-depth of a pixel in scene units; 0 where it is empty or transparent.
  [[nodiscard]] double DepthAt(uint32_t column, uint32_t row) const;
  // The world point that a pixel shows at a z-depth.
  [[nodiscard]] glm::dvec3 Unproject(double column, double row, double z) const;
  // Column, row and z-depth of a world point, with pixel centres at integers.
  [[nodiscard]] glm::dvec3 Project(glm::dvec3 point) const;

  uint32_t width = 0;
  uint32_t height = 0;
  Camera camera;  // kOpenCv or kGsplat, with a rigid pose.
  PixelType depth_type = PixelType::kFloat32;
  float depth_scale = 1;
  std::string depth;
  std::string depth_median;  // May be empty.
  std::string alpha;         // One byte a pixel; may be empty.
};

// A ball let go at `start` should first touch at `contact`.
struct Drop {
  Vec3 start{0};
  Vec3 contact{0};
  size_t view = 0;           // Sees that spot best,
  float height_in_view = 0;  // and shows it this much higher.
};

struct Recording {
  Vec3 gravity{0};  // A direction.
  std::vector<Drop> drops;
  std::vector<RecordedView> views;
};

absl::StatusOr<Recording> LoadRecording(const std::filesystem::path& folder);

// The folder ../shared/scenes/NAME beside the source tree, if it is there.
std::optional<std::filesystem::path> FindRecording(std::string_view name);

}  // namespace splatcollide::testing
