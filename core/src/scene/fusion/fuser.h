// Takes a frame into scene memory: measures its noise, picks the resolution and keeps the budget.
#pragma once

#include "scene/fusion/sensor_image.h"
#include "scene/scene_state.h"

namespace splatcollide {

class Fuser {
 public:
  // Also sets which of the frame's pixels count, and the newcomers of `latest`, its source's entry.
  // Returns whether fusing the same frame again might change anything.
  bool Fuse(FrameSurface& frame, std::span<const Aabb> supports, LatestFrame& latest,
            SceneState& state);

 private:
  SensorImage sensor_;  // Kept for its allocations.
};

}  // namespace splatcollide
