// Bounds the work of a frame whose camera has barely moved. Such a frame mostly repeats the last,
// so only what has changed in it is fused at once. The other bricks take turns over the next
// frames.
#pragma once

#include <vector>

#include "scene/field/field.h"
#include "scene/fusion/resolution.h"
#include "scene/fusion/sensor_image.h"

namespace splatcollide {

struct LatestFrame;

class Attention {
 public:
  static constexpr int kSide = 8;  // Of a tile, in the sensor's pixels.

  struct Tile {
    DepthRange change;  // The depths that have changed; empty with none.
    bool was_explained = false;
  };

  // `before` is what the source showed last, and must have a last fused frame. With none, or after
  // a larger move, every brick has its turn. `frame_number` picks the turns.
  void Plan(const SensorImage& sensor, const Resolution& resolution, const LatestFrame* before,
            uint64_t frame_number);

  [[nodiscard]] bool HasTurn(const CubeKey& key) const;
  // Whether anything changed at these pixels of the sensor, within these depths.
  [[nodiscard]] bool ShowsChange(const PixelBox& pixels, const DepthRange& depths) const;
  // Memory accounted for this tile in the last frame, and it need not be asked again yet.
  [[nodiscard]] bool IsStillExplained(Pixel tile) const;

 private:
  [[nodiscard]] bool IsTurnOf(uint32_t phase) const;
  void CarryOver(const SensorImage& sensor, const LatestFrame& before);

  float turn_share_ = 1;  // Of the frames, in which a brick has its turn.
  uint32_t clock_ = 0;
  Grid<Tile> tiles_;  // Only with a share under 1.
};

}  // namespace splatcollide
