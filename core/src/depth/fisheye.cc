// Kannala and Brandt's fisheye model, as OpenCV and gsplat have it. Every ray passes through one
// point, so a pinhole or a panorama at that point shows the same.
#include <algorithm>
#include <array>
#include <numbers>

#include "depth/resample.h"

namespace splatcollide {
namespace {

using std::numbers::pi;

constexpr double kAngleStep = pi / 1800;
// Towards 90 degrees z says ever less about distance, and gsplat draws nothing beyond. So past this
// angle, about 85 degrees, only depth along the ray counts, and no pixel is seen to be empty.
constexpr float kWidestForwardAngle = 1.48F;
// About 75 degrees. A wider pinhole spends most of its pixels on its corners.
constexpr double kWidestPinholeAngle = 1.3;

class Lens {
 public:
  explicit Lens(const std::array<double, 4>& radial_coeffs) : k_(radial_coeffs) {}

  // From the principal point, in focal lengths.
  [[nodiscard]] double RadiusAt(double angle) const {
    const double squared = angle * angle;
    return angle *
           (1 + squared * (k_[0] + squared * (k_[1] + squared * (k_[2] + squared * k_[3]))));
  }

  // The widest angle within `radius`. It ends where the polynomial turns back.
  [[nodiscard]] double AngleWithin(double radius) const {
    double angle = kAngleStep;
    while (angle < pi && RadiusAt(angle) < radius &&
           RadiusAt(angle + kAngleStep) > RadiusAt(angle)) {
      angle += kAngleStep;
    }
    return angle;
  }

 private:
  std::array<double, 4> k_;
};

// From the principal point to the image's furthest edges, in focal lengths.
glm::dvec2 Reach(const FrameCamera& fisheye) {
  const glm::dvec2 size(fisheye.width, fisheye.height);
  const glm::dvec2 from_corner(fisheye.cx + 0.5, fisheye.cy + 0.5);
  return glm::max(glm::abs(from_corner), glm::abs(size - from_corner)) /
         glm::dvec2(fisheye.fx, fisheye.fy);
}

FrameCamera ChooseCamera(const DepthFrame& frame, const FrameCamera& fisheye, const Lens& lens) {
  const glm::dvec2 reach = Reach(fisheye);
  const double corner_angle = lens.AngleWithin(glm::length(reach));
  FrameCamera camera;
  if (corner_angle > kWidestPinholeAngle) {
    camera = Panorama(frame, std::max(fisheye.fx, fisheye.fy));
  } else {
    const glm::dvec2 at_corner = std::tan(corner_angle) * glm::normalize(reach);
    const glm::dvec2 at_edges(std::tan(lens.AngleWithin(reach.x)),
                              std::tan(lens.AngleWithin(reach.y)));
    camera = CentredPinhole(frame, glm::max(at_corner, at_edges), {fisheye.fx, fisheye.fy});
  }
  camera.origin = fisheye.origin;
  camera.axes = fisheye.axes;
  return camera;
}

}  // namespace

void DecodeFisheye(const DepthFrame& frame, const FrameFormat& format, DepthImage& image) {
  DepthImage stored = DecodeUnprojected(frame, format);
  CleanBeforeResampling(stored);
  const FrameCamera& fisheye = format.camera;
  const Lens lens(frame.camera.radial_coeffs);
  const bool along_ray = frame.encoding == DepthEncoding::kRay;
  auto widest = static_cast<float>(lens.AngleWithin(glm::length(Reach(fisheye))));
  if (!along_ray) widest = std::min(widest, kWidestForwardAngle);
  const float least_cosine = std::cos(std::min(widest, std::numbers::pi_v<float>));

  image.Reset(ChooseCamera(frame, fisheye, lens), format.resolution);
  FillFromRays(image, [&](Vec3 ray) {
    const float length = glm::length(ray);
    if (ray.z < least_cosine * length) return kHole;
    const float sideways = std::sqrt(Square(ray.x) + Square(ray.y));
    const float angle = std::atan2(sideways, ray.z);
    const float spread = sideways > 0 ? static_cast<float>(lens.RadiusAt(angle)) / sideways : 0;
    const ImagePoint point{fisheye.fx * ray.x * spread + fisheye.cx,
                           fisheye.fy * ray.y * spread + fisheye.cy, 1};
    if (!fisheye.Sees(point)) return kHole;
    const float depth = stored.Sample(point);
    if (depth == kTransparent && angle > kWidestForwardAngle) return kHole;
    return depth / (along_ray ? length : ray.z);
  });
}

}  // namespace splatcollide
