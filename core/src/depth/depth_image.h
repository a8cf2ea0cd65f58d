// A decoded depth frame, and the surface around one of its pixels.
#pragma once

#include <vector>

#include "depth/frame_camera.h"
#include "depth/grid.h"

namespace splatcollide {

// A pixel's depth is above 0, or one of these.
inline constexpr float kHole = 0;
inline constexpr float kTransparent = kInfinity;

inline bool HasDepth(float depth) { return depth > kHole && depth < kTransparent; }

struct Pixel {
  // The pixel that holds a point which the camera sees.
  static Pixel Holding(const ImagePoint& point) {
    // From the image's corner both are positive, so the casts round down.
    const float from_left = point.u + 0.5F;
    const float from_top = point.v + 0.5F;
    return {static_cast<int>(from_left), static_cast<int>(from_top)};
  }

  int u = 0;
  int v = 0;
};

// The piece of surface that a pixel covers: point ± along_u / 2 ± along_v / 2, in the world.
struct Footprint {
  // No place on the piece is further from `point`.
  [[nodiscard]] float Radius() const {
    return 0.5F *
           std::sqrt(std::max(LengthSquared(along_u + along_v), LengthSquared(along_u - along_v)));
  }

  Vec3 point{0};
  Vec3 normal{0};  // Towards the camera.
  Vec3 along_u{0};
  Vec3 along_v{0};
};

// The step between neighbouring stored values near a depth z is
// absolute + relative * z + inverse * z^2.
struct DepthResolution {
  [[nodiscard]] float StepAt(float z) const { return absolute + z * (relative + z * inverse); }

  float absolute = 0;
  float relative = 0;
  float inverse = 0;
};

class DepthImage {
 public:
  // Sizes the image for `camera`; the pixels are then the caller's to fill.
  void Reset(const FrameCamera& camera, const DepthResolution& resolution);

  [[nodiscard]] const FrameCamera& camera() const { return camera_; }
  [[nodiscard]] const DepthResolution& resolution() const { return resolution_; }
  // Top row first, in scene units.
  [[nodiscard]] Grid<float>& depth() { return depth_; }
  [[nodiscard]] const Grid<float>& depth() const { return depth_; }
  [[nodiscard]] float At(Pixel pixel) const { return depth_.At(pixel.u, pixel.v); }
  // Neighbours that differ by more than this share of their depth lie on different surfaces.
  [[nodiscard]] float jump() const { return jump_; }

  // In the camera's frame, a pixel's point at depth 1 is
  // (column_x[u] * row_level[v], row_y[v], column_z[u] * row_level[v]).
  [[nodiscard]] const float* column_x() const { return &column_x_[kBorder]; }
  [[nodiscard]] const float* column_z() const { return &column_z_[kBorder]; }
  [[nodiscard]] const float* row_y() const { return &row_y_[kBorder]; }
  [[nodiscard]] const float* row_level() const { return &row_level_[kBorder]; }

  [[nodiscard]] Vec3 RayInCamera(int u, int v) const {
    return {column_x()[u] * row_level()[v], row_y()[v], column_z()[u] * row_level()[v]};
  }
  // These need a pixel that has depth.
  [[nodiscard]] Vec3 PointAt(Pixel pixel) const {
    return camera_.origin + camera_.axes * (RayInCamera(pixel.u, pixel.v) * At(pixel));
  }
  [[nodiscard]] Footprint FootprintAt(Pixel pixel) const;

  // Bilinear in inverse depth; the nearest pixel's value at an edge or beside an empty pixel.
  // The camera must see `point`.
  [[nodiscard]] float Sample(const ImagePoint& point) const;

 private:
  static constexpr int kBorder = Grid<float>::kBorder;

  // The change of depth per pixel along the image axis whose neighbours are `step` floats apart.
  [[nodiscard]] float SlopeAt(const float* pixel, ptrdiff_t step) const;

  FrameCamera camera_;
  DepthResolution resolution_;
  float jump_ = 0;
  Grid<float> depth_;
  std::vector<float> column_x_;
  std::vector<float> column_z_;
  std::vector<float> row_y_;
  std::vector<float> row_level_;
};

inline float DepthImage::Sample(const ImagePoint& point) const {
  // These are above -1, so the casts round down.
  const int left = static_cast<int>(point.u + 1) - 1;
  const int top = static_cast<int>(point.v + 1) - 1;
  const float* upper = &depth_.At(left, top);
  const float* lower = upper + depth_.stride();
  const float least = std::min({upper[0], upper[1], lower[0], lower[1]});
  const float most = std::max({upper[0], upper[1], lower[0], lower[1]});
  if (!HasDepth(least) || most - least > 2 * jump_ * least) return At(Pixel::Holding(point));
  const float across = point.u - static_cast<float>(left);
  const float down = point.v - static_cast<float>(top);
  return 1 / glm::mix(glm::mix(1 / upper[0], 1 / upper[1], across),
                      glm::mix(1 / lower[0], 1 / lower[1], across), down);
}

}  // namespace splatcollide
