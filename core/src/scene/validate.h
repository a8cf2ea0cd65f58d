// Checks the structure of a scene. Builds without NDEBUG do so whenever one is published.
#pragma once

#include <string_view>

#include "scene/scene_state.h"

namespace splatcollide {

// Names the first invariant that `state` breaks, or is empty. What it shares with `checked` is
// taken to be sound, so that the cost follows the size of a change.
std::string_view FindFault(const SceneState& state, const SceneState& checked);

}  // namespace splatcollide
