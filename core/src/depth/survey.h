// What a cleaned frame holds, overall and tile by tile.
#pragma once

#include "depth/depth_image.h"

namespace splatcollide {

// Frames are handled in square tiles of this many pixels a side.
inline constexpr int kTileSide = 8;

struct DepthSurvey {
  // The range of surface depth in each tile; +inf to 0 with none.
  Grid<float> nearest;
  Grid<float> farthest;
  FrameDiagnostics diagnostics;
};

// Depth beyond `max_depth` is no surface.
void SurveyDepth(const DepthImage& image, float max_depth, DepthSurvey& survey);

// The two show the same thing from the same place, to within `tolerance` in scene units.
bool LookAlike(const DepthImage& a, const DepthImage& b, float tolerance);

}  // namespace splatcollide
