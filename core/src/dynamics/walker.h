// Moves an upright capsule over ground that need not be clean.
//
// The knee is `max_step` above the feet. What rises past it is a wall, which the capsule slides
// along (Fauerby 2003). What stays below it is ground, however steep its facets: rays down from
// the knee find it. The capsule moves on the highest of them, so that bumps never block and small
// holes are bridged, and ends on their median, so that a loose flake does not lift it.
#pragma once

#include <absl/container/inlined_vector.h>

#include <optional>

#include "dynamics/body_search.h"

namespace splatcollide {

// A body that a character walked into, and the way in which it did.
struct Push {
  BodyId body = 0;
  Vec3 direction{0};
};
using Pushes = absl::InlinedVector<Push, 2>;

// Makes one move. `bodies` is null if they are left out.
CharacterResult Walk(const Scene& scene, bool include_scene, const BodySearch* bodies,
                     const CharacterMove& move, Pushes& pushes);

}  // namespace splatcollide
