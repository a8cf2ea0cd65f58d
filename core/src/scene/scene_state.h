// What a Scene holds. Nothing in it changes once it is published.
#pragma once

#include <memory>

#include "scene/frame_surface.h"
#include "scene/memory_surface.h"
#include "scene/space_grid.h"
#include "splatcollide/scene.h"

namespace splatcollide {

// What fusion carries from frame to frame, beside the surface itself.
struct FusionHistory {
  // How far views disagree, in spacings: the median miss of a frame against memory.
  float disagreement = 0;
  // Fused frames that differed from the one before.
  uint64_t distinct_frames = 0;
  // The last frame that was fused, and how many more like it are worth fusing.
  std::shared_ptr<const DepthImage> last_fused;
  uint32_t useful_repeats = 0;
};

struct SceneState {
  Settings settings;
  FrameStamp stamp;
  FrameDiagnostics diagnostics;
  MemoryInfo memory_info;
  uint64_t solid_revision = 0;
  std::shared_ptr<const FrameSurface> frame;  // Null before the first frame.
  std::shared_ptr<const MemorySurface> memory = std::make_shared<MemorySurface>();
  std::shared_ptr<const SpaceGrid> space = std::make_shared<SpaceGrid>();
  FusionHistory history;
};

// Brings the parts of `memory_info` that follow from the surface and the grid up to date.
void DescribeMemory(SceneState& state);

}  // namespace splatcollide
