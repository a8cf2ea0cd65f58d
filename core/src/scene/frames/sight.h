// What a frame has seen of whole cubes of space, rounded towards not having seen them.
#pragma once

#include <cstdint>
#include <vector>

#include "depth/depth_image.h"

namespace splatcollide {

// 4x4x4 cubes along the world's axes. Masks have a bit for each, with x running fastest.
struct CubeBlock {
  Vec3 corner{0};
  float side = 0;    // Of one cube.
  float margin = 0;  // How far a cube that is seen must be from the surface behind it.
};

struct Sighting {
  uint64_t whole = 0;  // All of the cube is in front of what the frame shows.
  uint64_t maybe = 0;  // Some of it may be.
};

// The seen space of a frame ends at surfaces, at the sides of the view, and at the shadows that
// silhouettes and holes cast. Pyramids over the pixels bound each of these under any cube.
class Sight {
 public:
  // An entry of a level is the greatest over its own square of pixels and the three squares to the
  // right and below, so one look-up covers any run of pixels that is no longer than a square.
  struct Level {
    Grid<float> closeness;  // Inverse depth; infinite in a hole.
    Grid<float> shadows;    // The same, of only the pixels that cast a shadow.
    Grid<float> farthest;   // Depth.
  };
  struct Pyramid {
    const DepthImage* image = nullptr;
    int first_shift = 0;  // The first level's squares have a side of 2^first_shift pixels.
    std::vector<Level> levels;
  };

  // It borrows the image. Depth beyond `max_depth` is no surface.
  void Build(const DepthImage& image, float max_depth);

  // These answer for the `wanted` cubes only. They miss whole cubes that are within a few of their
  // sides of a slanted surface, but for the last, which takes longer. On noisy depth it gains
  // little.
  [[nodiscard]] Sighting Look(const CubeBlock& block, uint64_t wanted) const;
  [[nodiscard]] uint64_t FindWhole(const CubeBlock& block, uint64_t wanted) const;
  [[nodiscard]] uint64_t LookClosely(const CubeBlock& block, uint64_t wanted) const;

 private:
  Pyramid pyramid_;
};

}  // namespace splatcollide
