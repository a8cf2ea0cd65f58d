// Takes a frame into scene memory: measures its noise, picks the resolution and keeps the budget.
#pragma once

#include "scene/fusion/attention.h"
#include "scene/fusion/sensor_image.h"
#include "scene/scene_state.h"

namespace splatcollide {

class Fuser {
 public:
  // Also sets which of the frame's pixels count, and the newcomers of `latest`, its source's entry.
  // Returns whether fusing the same frame again might change anything. A frame that repeats the
  // last is fused in full, which makes up for what earlier frames left for later.
  bool Fuse(FrameSurface& frame, bool is_repeat, std::span<const Aabb> supports,
            LatestFrame& latest, SceneState& state);

 private:
  // Kept for their allocations.
  SensorImage sensor_;
  Attention attention_;
};

}  // namespace splatcollide
