// Every camera convention in one form: x right, y down, z forward, pixel centres at integers.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "geometry/math.h"
#include "splatcollide/frame.h"

namespace splatcollide {

// A point as the camera sees it. Depth is z, or the distance along the ray in a panorama.
struct ImagePoint {
  float u = 0;
  float v = 0;
  float depth = 0;
};

struct FrameCamera {
  // Nothing nearer is projected.
  static constexpr float kMinDepth = 1e-6F;

  [[nodiscard]] Vec3 ToCamera(Vec3 world) const { return (world - origin) * axes; }
  [[nodiscard]] ImagePoint Project(Vec3 world) const {
    const Vec3 p = ToCamera(world);
    if (panorama) return ProjectInPanorama(p);
    const float inverse = 1 / std::max(p.z, kMinDepth);
    return {fx * p.x * inverse + cx, fy * p.y * inverse + cy, p.z};
  }
  [[nodiscard]] ImagePoint ProjectInPanorama(Vec3 in_camera) const;
  // The pixel that holds the point exists. NaN is outside.
  [[nodiscard]] bool Sees(const ImagePoint& point) const {
    return point.depth > kMinDepth && point.u > -0.5F && point.v > -0.5F &&
           point.u < static_cast<float>(width) - 0.5F &&
           point.v < static_cast<float>(height) - 0.5F;
  }
  // The width of a pixel at depth 1.
  [[nodiscard]] float Pitch() const { return 1 / std::min(fx, fy); }

  // The camera of every n-th pixel, from the first.
  [[nodiscard]] FrameCamera Thinned(int n) const {
    const float shrink = 1 / static_cast<float>(n);
    return {(width + n - 1) / n, (height + n - 1) / n, panorama, fx * shrink, fy * shrink,
            cx * shrink,         cy * shrink,          origin,   axes};
  }

  bool operator==(const FrameCamera&) const = default;

  int width = 0;
  int height = 0;
  // u = fx * x / z + cx; in a panorama u = fx * longitude + cx. Likewise v.
  bool panorama = false;
  float fx = 1;
  float fy = 1;
  float cx = 0;
  float cy = 0;
  Vec3 origin{0};
  Mat3 axes{1};  // Camera to world: orthonormal, maybe mirrored.
};

struct ResolvedCamera {
  FrameCamera camera;
  float world_per_camera_unit = 1;
  std::vector<std::string> warnings;
};

absl::StatusOr<ResolvedCamera> ResolveCamera(const Camera& camera, int width, int height);

}  // namespace splatcollide
