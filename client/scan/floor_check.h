// Asks the server whether the floor that the visitor walked on will hold.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "scan/visit/explore.h"
#include "splatcollide/client.h"

namespace splatcollide::scan {

struct FloorCheck {
  float closed_share = 0;
  std::vector<uint32_t> gaps;  // The tested cells through which a ray fell.
  float spacing_meters = 0;    // Between tested cells.
};

absl::StatusOr<FloorCheck> CheckFloor(const client::Session& session, const Walk& walk);

// The place nearest to the walk's start where a person fits, if there is one.
absl::StatusOr<std::optional<glm::vec3>> FindPlaceToStand(const client::Session& session,
                                                          const Walk& walk);

}  // namespace splatcollide::scan
