// Tells the user what a scan made, and whether it can be played in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scan/floor_check.h"
#include "scan/plan.h"

namespace splatcollide::scan {

struct Outcome {
  FloorCheck floor;  // Of a place.
  std::optional<glm::vec3> place_to_stand;
  bool overflowed = false;  // The session's memory dropped some surface.
};

struct Verdict {
  std::vector<std::string> facts;
  std::vector<std::string> warnings;  // Each names a flag that helps.
  bool is_playable = false;
};

Verdict Judge(const Plan& plan, const PlanOptions& options, const Outcome& outcome);

}  // namespace splatcollide::scan
