// Finds the pixels of a frame that memory does not account for, which then answer for themselves.
#pragma once

#include "scene/field/field_draft.h"
#include "scene/frames/frame_surface.h"
#include "scene/fusion/attention.h"
#include "scene/fusion/resolution.h"
#include "scene/fusion/sensor_image.h"

namespace splatcollide {

// The parts of a frame that show surface where memory has empty space. They are followed from frame
// to frame in the image, since a moving thing stays in no voxel long enough to be learnt there.
struct Newcomers {
  // A newcomer's depth changes by less than this share from frame to frame.
  static constexpr float kMostApproach = 0.1F;

  struct Tile {
    float depth = 0;
    uint8_t frames = 0;  // For how many in a row it has been there; 0 if it is not.
  };

  // For how many frames one has been at about this place in the world.
  [[nodiscard]] int FramesNear(Vec3 point) const;

  FrameCamera camera;       // With a pixel for each tile.
  std::vector<Tile> tiles;  // Row by row.
};

struct Explanation {
  const SensorImage& sensor;
  const Resolution& resolution;
  const Attention& attention;
  const Newcomers* before;  // Of the source's last frame; may be null.
  bool is_complete;         // Memory had room for all of the frame.
};

// Fills the frame's solid and doubted pixels, and marks the space just behind a newcomer as hidden.
// Returns null if the frame has no newcomers.
std::shared_ptr<const Newcomers> FindUnexplained(const Explanation& explanation, FieldDraft& draft,
                                                 FrameSurface& frame);

}  // namespace splatcollide
