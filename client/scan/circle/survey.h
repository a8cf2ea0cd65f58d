// Decides from which side a scene is meant to be seen. Splats have no front or back, and a floor
// that is also scanned from below has no inside and no up.
#pragma once

#include <optional>
#include <vector>

#include "scan/circle/occupancy.h"

namespace splatcollide::scan {

enum class Side { kInside, kOutside };

struct SurveyHints {
  std::optional<glm::vec3> up;  // A unit vector.
  std::optional<Side> side;
  float units_per_meter = 1;
};

struct Survey {
  Side side = Side::kOutside;
  // Set for a scene that stands on open ground, which is then seen from above only.
  std::optional<glm::vec3> ground_normal;
  // Places for a camera, in cells, evenly spread at every length. There may be none.
  std::vector<glm::vec3> stations;
};

Survey SurveyScene(const Occupancy& grid, const SurveyHints& hints);

// More places, within a ball in cells, on the same side of the scene as the survey's.
std::vector<glm::vec3> FindStationsIn(const Occupancy& grid, const Survey& survey, Ball ball);

}  // namespace splatcollide::scan
