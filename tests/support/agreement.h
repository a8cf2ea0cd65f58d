// Places on which a recording's views agree.
#pragma once

#include <vector>

#include "support/recording.h"

namespace splatcollide::testing {

struct AgreedPlaces {
  // Three views within 4 units show these to 0.02, and no view sees 0.1 past them.
  std::vector<Vec3> on_surface;
  // Three views see 0.2 past these, and they are 0.15 from every point that any view shows.
  std::vector<Vec3> in_open_air;
};

// Draws `count` places of each kind at random, from the views' pixels alone.
AgreedPlaces FindAgreedPlaces(const Recording& recording, size_t count);

}  // namespace splatcollide::testing
