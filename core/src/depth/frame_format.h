// What a frame's stored values mean, once its description has been checked.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "depth/depth_image.h"
#include "splatcollide/frame.h"

namespace splatcollide {

struct FrameFormat {
  FrameCamera camera;
  DepthResolution resolution;
  bool bottom_first = false;
  float value_scale = 1;  // From a stored number to the encoding's value.
  float alpha_scale = 1;
  float world_per_camera_unit = 1;
  float near = 0;
  float far = 0;
  std::vector<std::string> warnings;
};

// In log8, the code of the far plane.
inline constexpr float kLog8Codes = 255 * 0.80823F;

bool IsDepthBuffer(DepthEncoding encoding);
size_t BytesPerPixel(PixelType type);

absl::StatusOr<FrameFormat> ResolveFormat(const DepthFrame& frame);

// Adds the likely mistakes that only the decoded depth shows.
void WarnAboutDepth(const DepthFrame& frame, const FrameFormat& format, float max_depth,
                    FrameDiagnostics& diagnostics);

}  // namespace splatcollide
