// Turns into holes the pixels of a cleaned frame that say nothing of the scene. Done before
// cleaning, it would let narrow ones be bridged into surface.
#pragma once

#include <span>

#include "depth/depth_image.h"

namespace splatcollide {

// A sphere, capsule or mesh counts as one face.
inline constexpr size_t kMaxExcludedFaces = size_t{1} << 17U;

size_t CountFaces(std::span<const PlacedShape> shapes);
absl::Status CheckExcludedShapes(std::span<const PlacedShape> shapes);

// Makes a hole of each pixel whose point lies in a shape, or would but for depth noise. What lies
// in front of the shapes, or well behind them, stays. The work is bounded: once it is spent, all
// pixels around the remaining shapes become holes, since to say nothing is safe.
void ExcludeShapes(std::span<const PlacedShape> shapes, DepthImage& image);

// Makes a hole of each transparent pixel.
void ExcludeBackground(DepthImage& image);

}  // namespace splatcollide
