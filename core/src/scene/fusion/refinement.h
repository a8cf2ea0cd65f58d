// Makes a part of the field twice as fine, for a camera that has come nearer.
#pragma once

#include "scene/field/field_draft.h"
#include "scene/fusion/noise.h"

namespace splatcollide {

// Replaces the brick at `key` by its eight children, which hold the same surface with less
// evidence, and no surfels yet. The brick and its neighbours are read from `before`.
void SplitBrick(const Field& before, const CubeKey& key, const Noise& noise, FieldDraft& draft);

}  // namespace splatcollide
