// What a Scene holds. Nothing in it changes once it is published.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scene/field/field.h"
#include "scene/frames/frame_surface.h"
#include "scene/frames/unexplained.h"
#include "splatcollide/scene.h"

namespace splatcollide {

// What one source last showed.
struct LatestFrame {
  std::string source;
  uint64_t frame_id = 0;
  std::shared_ptr<const FrameSurface> surface;
  std::shared_ptr<const Newcomers> newcomers;  // Null with none.
  // The last frame that was fused, and how many more like it are worth fusing.
  std::shared_ptr<const DepthImage> last_fused;
  uint32_t useful_repeats = 0;
};

// What fusion carries from frame to frame, beside the field itself.
struct FusionHistory {
  // How far views disagree at their median depth, in scene units, and how many have measured that.
  float noise = 0;
  uint32_t noise_count = 0;
  float widest_view = 0;  // The greatest median depth of any frame.
  // Fused frames that differed from the one before.
  uint64_t distinct_frames = 0;
};

struct SceneState {
  static constexpr size_t kMaxViewpoints = 256;

  Settings settings;
  FrameStamp stamp;
  FrameDiagnostics diagnostics;
  MemoryInfo memory_info;
  uint64_t solid_revision = 0;
  std::vector<LatestFrame> frames;  // Newest first.
  std::shared_ptr<const Field> field = std::make_shared<Field>();
  FusionHistory history;
  // Some of the places that fused frames were seen from, spread over all of them.
  std::vector<Vec3> viewpoints;
};

// Brings the parts of `memory_info` that follow from the field up to date.
void DescribeMemory(SceneState& state);

}  // namespace splatcollide
