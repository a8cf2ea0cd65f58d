// The scene knows pinhole and panorama frames. Those of other cameras are resampled into one.
#pragma once

#include <absl/functional/function_ref.h>

#include "depth/depth_image.h"
#include "depth/frame_format.h"

namespace splatcollide {

// A perspective projection has 0 in its last place, transposed or not.
inline bool IsOrthographic(const Camera& camera) {
  return camera.model == CameraModel::kOrthographic ||
         (camera.model == CameraModel::kThreeJs && camera.projection[15] == 1);
}

inline bool NeedsResampling(const Camera& camera) {
  return camera.model == CameraModel::kFisheye || IsOrthographic(camera);
}

// Each does the work of DecodeDepth for its kind of camera.
void DecodeFisheye(const DepthFrame& frame, const FrameFormat& format, DepthImage& image);
void DecodeOrthographic(const DepthFrame& frame, const FrameFormat& format, DepthImage& image);

// The frame's depths on its own pixels, be they z or along the ray, in scene units.
DepthImage DecodeUnprojected(DepthFrame frame, const FrameFormat& format);

// Removes flying pixels, which resampling would widen until they passed for surface.
void CleanBeforeResampling(DepthImage& image);

// Covers x / z and y / z from -half_slopes to half_slopes, at about `focal` pixels per unit of
// each.
FrameCamera CentredPinhole(const DepthFrame& frame, glm::dvec2 half_slopes, glm::dvec2 focal);
FrameCamera Panorama(const DepthFrame& frame, double pixels_per_radian);

// Gives each pixel the depth that `depth_along` finds for its RayInCamera. As in decoding, a depth
// that is too small to project is a hole.
void FillFromRays(DepthImage& image, absl::FunctionRef<float(Vec3)> depth_along);

}  // namespace splatcollide
