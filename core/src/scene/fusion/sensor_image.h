// A frame as fusion reads it: thinned, smoothed as far as its noise warrants, and with normals.
#pragma once

#include <bit>
#include <vector>

#include "depth/depth_image.h"
#include "scene/field/surfels.h"
#include "scene/fusion/noise.h"

namespace splatcollide {

// A pixel at which smooth surface ends: on a silhouette, a crease or a wire. In the world.
struct OutlinePoint {
  Vec3 point{0};
  PackedNormal flags = 0;  // kOnOutline if it is convex, and kOnWire if it is thin.
  Pixel in_frame;          // Its normal is found from this, for the few that become anchors.
};

struct DepthRange {
  float nearest = kInfinity;
  float farthest = 0;  // Infinite with sky, and 0 if nothing is known.
};

// Both corners belong to it.
struct PixelBox {
  glm::ivec2 first, last;
};

struct SensorImage {
  // The pixels that may show any of the box with this centre and these half extents, both in the
  // camera's frame.
  [[nodiscard]] PixelBox PixelsOver(Vec3 center, Vec3 extents) const;
  [[nodiscard]] DepthRange RangeOver(const PixelBox& pixels) const;
  [[nodiscard]] float DepthAt(Pixel pixel) const {
    return std::bit_cast<float>(planes.At(pixel.u, pixel.v)[0]);
  }
  // In the camera's frame; 0 where the pixel shows no surface, or none that can be trusted.
  [[nodiscard]] PackedNormal NormalAt(Pixel pixel) const { return planes.At(pixel.u, pixel.v)[1]; }

  const DepthImage* frame = nullptr;  // What it was made from.
  DepthImage image;
  int stride = 1;  // The frame's pixels along one side of each of these.
  float max_depth = 0;
  float median_depth = 0;
  float roughness = 0;  // Typical bumpiness along the normal, as a share of depth.
  // The bits of each pixel's depth, and its normal. Side by side, one lookup fetches both.
  Grid<std::array<int32_t, 2>> planes;
  std::vector<OutlinePoint> outline;
  // Level k has a cell for 2^k pixels a side: their greatest inverse depth, the same over the 3x3
  // cells around, and their greatest depth.
  std::vector<Grid<float>> closeness, closeness_around, farthest;
  std::array<Grid<float>, 2> scratch;
};

// Fills all but `planes` and `outline`.
void SmoothFrame(const DepthImage& frame, float max_depth, SensorImage& sensor);
void FindNormals(const Noise& noise, SensorImage& sensor);

}  // namespace splatcollide
