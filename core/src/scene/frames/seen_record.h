// Records in memory which voxels a frame has seen.
#pragma once

#include "scene/field/field_draft.h"
#include "scene/frames/frame_surface.h"
#include "scene/fusion/resolution.h"

namespace splatcollide {

// How far seen space keeps from a surface, given how far views disagree about that.
inline float SeenMargin(const Settings& settings, float noise) {
  return settings.Tolerance() + noise;
}

// It changes the bricks that are there, and makes none.
void RecordSeenVoxels(const FrameSurface& frame, const Resolution& resolution, float margin,
                      FieldDraft& draft);

}  // namespace splatcollide
