#include "depth/resample.h"

#include <algorithm>
#include <numbers>

#include "depth/clean.h"
#include "depth/decode.h"
#include "geometry/parallel.h"
#include "splatcollide/frame_size.h"

namespace splatcollide {
namespace {

using std::numbers::pi;

// A resampled frame has pixels that the lens does not cover, so keeping its detail takes more of
// them. Large frames have detail to spare.
constexpr double kMaxGrowthOfSide = 2;
constexpr uint64_t kMaxGrownPixels = uint64_t{1} << 21U;
constexpr size_t kRowsPerTask = 32;

int ToSide(double pixels) {
  return static_cast<int>(std::clamp<double>(pixels, 1, DepthFrame::kMaxSide));
}

}  // namespace

uint64_t MaxDecodedPixels(const DepthFrame& frame) {
  const uint64_t pixels = uint64_t{frame.width} * frame.height;
  if (!NeedsResampling(frame.camera)) return pixels;
  const uint64_t grown = pixels * static_cast<uint64_t>(kMaxGrowthOfSide * kMaxGrowthOfSide);
  return std::max(pixels, std::min(grown, kMaxGrownPixels));
}

DepthImage DecodeUnprojected(DepthFrame frame, const FrameFormat& format) {
  frame.camera = {};
  if (frame.encoding == DepthEncoding::kRay) frame.encoding = DepthEncoding::kZ;
  DepthImage image;
  DecodeDepth(frame, format, image);
  return image;
}

void CleanBeforeResampling(DepthImage& image) {
  Grid<float> scratch;
  CleanDepth(/*median_filter=*/false, image, scratch);
}

FrameCamera CentredPinhole(const DepthFrame& frame, glm::dvec2 half_slopes, glm::dvec2 focal) {
  // Fewer pixels than the frame has would save little.
  const glm::dvec2 own_size(frame.width, frame.height);
  glm::dvec2 size = glm::clamp(2.0 * half_slopes * focal, own_size, kMaxGrowthOfSide * own_size);
  size *= std::min(1.0, std::sqrt(static_cast<double>(MaxDecodedPixels(frame)) / size.x / size.y));
  const int width = ToSide(size.x);
  const int height = ToSide(size.y);
  return {.width = width,
          .height = height,
          .fx = static_cast<float>(width / 2.0 / half_slopes.x),
          .fy = static_cast<float>(height / 2.0 / half_slopes.y),
          .cx = static_cast<float>(width - 1) / 2,
          .cy = static_cast<float>(height - 1) / 2};
}

FrameCamera Panorama(const DepthFrame& frame, double pixels_per_radian) {
  const double most_rows = std::sqrt(static_cast<double>(MaxDecodedPixels(frame)) / 2);
  const int height =
      ToSide(std::min({pi * pixels_per_radian, most_rows, DepthFrame::kMaxSide / 2.0}));
  const auto focal = static_cast<float>(height / pi);
  return {.width = 2 * height,
          .height = height,
          .panorama = true,
          .fx = focal,
          .fy = focal,
          .cx = static_cast<float>(2 * height - 1) / 2,
          .cy = static_cast<float>(height - 1) / 2};
}

void FillFromRays(DepthImage& image, absl::FunctionRef<float(Vec3)> depth_along) {
  const FrameCamera& camera = image.camera();
  ForEachRange(camera.height, kRowsPerTask, {}, [&](size_t begin, size_t end) {
    for (int v = static_cast<int>(begin); v < static_cast<int>(end); ++v) {
      float* row = image.depth().Row(v);
      for (int u = 0; u < camera.width; ++u) {
        const float depth = depth_along(image.RayInCamera(u, v));
        row[u] = depth > FrameCamera::kMinDepth ? depth : kHole;
      }
      image.depth().FinishRow(v, camera.panorama);
    }
  }).IgnoreError();
}

}  // namespace splatcollide
