// What a visitor learns of the floor by turning round once.
#pragma once

#include <optional>
#include <vector>

#include "scan/renderer.h"
#include "scan/visit/floor_map.h"
#include "scan/visit/level_frame.h"

namespace splatcollide::scan {

// Splats nearer to a camera than this are not drawn. A visitor keeps further from every wall.
inline constexpr float kNearMeters = 0.1F;

// Points are in the level frame.
class Visitor {
 public:
  Visitor(const Splats& splats, const LevelFrame& frame);

  // The floor within a few metres that can be seen from `feet` and walked to, and its rim. The
  // nearest open cell comes first. There is none if nobody could stand here.
  std::vector<FloorCell> LookAround(glm::vec3 feet);
  // How far it is to what lies straight below or above, if that is within `max_meters`.
  std::optional<float> MeasureDrop(glm::vec3 eye, float max_meters);
  // As above, but to the nearest of what is in a cone.
  std::optional<float> MeasureHeadroom(glm::vec3 eye, float max_meters);

 private:
  std::vector<float> DepthsAlongUp(glm::vec3 eye, float sign, float spread, float max_meters);

  LevelFrame frame_;
  Renderer renderer_;
};

}  // namespace splatcollide::scan
