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

// What a character moves through. The scene or the bodies are null if they are left out.
struct Surroundings {
  const SceneState* scene;
  const BodySearch* bodies;
  const Settings& settings;
  const Tuning& tuning;
};

// Makes one move. One that `stood` before it follows ground that has since sunk by up to a step.
CharacterResult Walk(const Surroundings& surroundings, const CharacterMove& move, bool stood,
                     Pushes& pushes);
// The feet after a move that does not follow the ground, and only slides along what is in the way.
Vec3 Carry(const Surroundings& surroundings, const CharacterMove& move);
// Holds all that a move looks at. Its lengths must be set.
Aabb ReachOf(const CharacterMove& move, const Tuning& tuning, Vec3 up);

}  // namespace splatcollide
