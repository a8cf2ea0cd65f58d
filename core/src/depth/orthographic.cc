// An orthographic frame is a height field, which is drawn again from an eye on the line through the
// image's centre. The eye lies in space that the frame saw empty, and a ray that passes under an
// edge becomes a hole, so the new frame claims nothing that the old one did not show.
//
// Seen from that line, each ray runs straight outwards across the image. One walk outwards then
// finds the hits of all the rays above it (Wright's floating horizon).
#include <algorithm>
#include <array>

#include "depth/resample.h"
#include "geometry/checks.h"

namespace splatcollide {
namespace {

// A further eye would see no more, and the scene judges detail by distance. In half-diagonals of
// the image, from the nearest surface.
constexpr float kFurthestEye = 4;
// The tangents of the widest ray, about 80 degrees, and of the narrowest view.
constexpr double kMaxSlope = 5.7;
constexpr double kMinSlope = 1e-3;
// A surface at 85 degrees to the image recedes this far per unit across. Steeper is an edge.
constexpr float kSteepestSurface = 12;
// These keep the time proportional to the pixels. No image of an ordinary shape reaches them.
constexpr int kMaxStepsPerRay = 8;
constexpr int kMinSteps = 256;

using Vec2 = glm::vec2;

struct HeightField {
  // The depth from the eye at an offset from the image's centre, in scene units.
  [[nodiscard]] float At(Vec2 offset) const {
    const Vec2 pixel = 0.5F * (size - 1.0F) + offset * pixels_per_unit;
    const ImagePoint point{pixel.x, pixel.y, 1};
    return image.camera().Sees(point) ? image.Sample(point) : kHole;
  }
  [[nodiscard]] Vec2 HalfExtents() const { return 0.5F * size / pixels_per_unit; }

  DepthImage image;
  Vec2 size{0};
  Vec2 pixels_per_unit{0};
  float eye_z = 0;  // In the camera's frame.
  float furthest = 0;
};

template <class Visit>
void ForEachDepth(DepthImage& image, Visit visit) {
  for (int v = 0; v < image.camera().height; ++v) {
    for (int u = 0; u < image.camera().width; ++u) {
      if (float& depth = image.depth().At(u, v); HasDepth(depth)) visit(Vec2(u, v), depth);
    }
  }
}

// An orthographic depth buffer is linear between its planes, whatever its encoding. It is decoded
// as a perspective one between 1 and 2, whose d is 2 - 2 / z.
DepthImage DecodeDepthBuffer(DepthFrame frame, FrameFormat format) {
  const float range = (format.far - format.near) * format.world_per_camera_unit;
  const bool is_float = frame.depth.type == PixelType::kFloat32;
  const float step = frame.depth.type == PixelType::kFloat16 ? 0x1p-11F : format.value_scale;
  if (frame.encoding == DepthEncoding::kGlLog) frame.encoding = DepthEncoding::kGl;
  format.near = 1;
  format.far = 2;
  format.world_per_camera_unit = 1;
  format.resolution = {.absolute = (is_float ? 0x1p-22F : step) * range};
  DepthImage image = DecodeUnprojected(frame, format);
  ForEachDepth(image, [&](Vec2, float& depth) { depth = std::max(0.0F, 2 - 2 / depth) * range; });
  return image;
}

HeightField ReadHeightField(const DepthFrame& frame, const FrameFormat& format) {
  const FrameCamera& camera = format.camera;
  const bool is_buffer = IsDepthBuffer(frame.encoding);
  HeightField field{
      .image = is_buffer ? DecodeDepthBuffer(frame, format) : DecodeUnprojected(frame, format),
      .size = {camera.width, camera.height},
      .pixels_per_unit = Vec2(camera.fx, camera.fy) / format.world_per_camera_unit,
      .eye_z = is_buffer ? format.near * format.world_per_camera_unit : 0};

  float nearest = kMaxCoordinate;
  ForEachDepth(field.image, [&](Vec2, float& depth) {
    if (depth > kMaxCoordinate) depth = kHole;
    if (HasDepth(depth)) nearest = std::min(nearest, depth);
    field.furthest = std::max(field.furthest, depth);
  });
  if (field.furthest == 0) return field;
  const float advance = std::max(0.0F, nearest - kFurthestEye * glm::length(field.HalfExtents()));
  ForEachDepth(field.image, [&](Vec2, float& depth) { depth -= advance; });
  field.eye_z += advance;
  field.furthest -= advance;

  // Cleaning and sampling judge edges by a pinhole's pixels: take those as wide at the far end.
  FrameCamera alike = camera;
  alike.fx = std::max(1.0F, field.pixels_per_unit.x * field.furthest);
  alike.fy = std::max(1.0F, field.pixels_per_unit.y * field.furthest);
  // At the same size, Reset keeps the pixels.
  const DepthResolution resolution = field.image.resolution();
  field.image.Reset(alike, {.absolute = resolution.StepAt(advance),
                            .relative = resolution.relative,
                            .inverse = resolution.inverse});
  CleanBeforeResampling(field.image);
  return field;
}

// The slopes x / z and y / z that cover the surface.
Vec2 HalfSlopes(HeightField& field) {
  Vec2 slopes(kMinSlope);
  ForEachDepth(field.image, [&](Vec2 pixel, float depth) {
    const Vec2 outer_edge = glm::abs(pixel - 0.5F * (field.size - 1.0F)) + 0.5F;
    slopes = glm::max(slopes, outer_edge / field.pixels_per_unit / depth);
  });
  return glm::min(slopes, Vec2(kMaxSlope));
}

// Writes the depth at which the rays of slopes edge_slope * i / (count - 1) meet the surface.
void WalkOutwards(const HeightField& field, Vec2 edge_slope, float* depths, int count) {
  // A step is a pixel, unless the image is so long and thin that they would far outnumber the rays.
  const Vec2 in_pixels = glm::abs(edge_slope * field.pixels_per_unit);
  const Vec2 to_border = field.HalfExtents() / glm::abs(edge_slope);
  const auto most_steps = static_cast<float>(std::max(kMinSteps, kMaxStepsPerRay * count));
  const float stride = std::max(1 / std::max(in_pixels.x, in_pixels.y),
                                std::min(to_border.x, to_border.y) / most_steps);
  const float steepest_rise = kSteepestSurface * stride * glm::length(edge_slope);
  const Vec2 half_extents = field.HalfExtents();

  float last_depth = field.At(Vec2(0));
  float last_ray = 0;
  int next = 0;
  for (float step = 1; next < count; ++step) {
    const Vec2 offset = step * stride * edge_slope;
    if (glm::any(glm::greaterThanEqual(glm::abs(offset), half_extents))) break;
    const float depth = field.At(offset);
    // The ray that passes through this point. Where there is no surface, a ray goes on until
    // nothing is left to meet.
    const float ray =
        step * stride / (HasDepth(depth) ? depth : field.furthest) * static_cast<float>(count - 1);
    const bool is_surface =
        HasDepth(depth) && HasDepth(last_depth) &&
        std::abs(depth - last_depth) <= steepest_rise + field.image.resolution().StepAt(depth);
    for (; next < count && static_cast<float>(next) < ray; ++next) {
      const float share = (static_cast<float>(next) - last_ray) / (ray - last_ray);
      depths[next] = is_surface ? 1 / glm::mix(1 / last_depth, 1 / depth, share) : kHole;
    }
    last_depth = depth;
    last_ray = ray;
  }
}

// The rays towards one side of the new image. A row holds one walk, to a point of that side.
class Wedge {
 public:
  Wedge(const HeightField& field, const FrameCamera& pinhole, Vec2 half_slopes, int axis,
        float sign) {
    const glm::ivec2 size(pinhole.width, pinhole.height);
    const int rays = size[axis] / 2 + 2;
    const int walks = size[1 - axis] + 1;
    table_.Reset({.width = rays, .height = walks, .fx = pinhole.fx, .fy = pinhole.fy},
                 field.image.resolution());
    for (int walk = 0; walk < walks; ++walk) {
      Vec2 towards(2 * static_cast<float>(walk) / static_cast<float>(walks - 1) - 1);
      towards[axis] = sign;
      WalkOutwards(field, towards * half_slopes, table_.depth().Row(walk), rays);
    }
  }

  // `outwards` runs from 0 to 1 at the side, and `along` is within ±outwards.
  [[nodiscard]] float DepthAt(float outwards, float along) const {
    const float walk = outwards > 0 ? 0.5F * (along / outwards + 1) : 0;
    return table_.Sample({std::min(outwards, 1.0F) * static_cast<float>(table_.camera().width - 1),
                          walk * static_cast<float>(table_.camera().height - 1), 1});
  }

 private:
  DepthImage table_;
};

}  // namespace

void DecodeOrthographic(const DepthFrame& frame, const FrameFormat& format, DepthImage& image) {
  HeightField field = ReadHeightField(frame, format);
  const Vec2 half_slopes = HalfSlopes(field);
  FrameCamera pinhole = CentredPinhole(frame, half_slopes, field.pixels_per_unit * field.furthest);
  const FrameCamera& camera = format.camera;
  const Vec2 centre =
      (0.5F * (field.size - 1.0F) - Vec2(camera.cx, camera.cy)) / field.pixels_per_unit;
  pinhole.axes = camera.axes;
  const Vec3 eye = camera.origin + camera.axes * Vec3(centre, field.eye_z);
  const bool shows_surface = field.furthest > 0 && IsCoordinate(eye);
  pinhole.origin = shows_surface ? eye : camera.origin;
  image.Reset(pinhole, field.image.resolution());
  if (!shows_surface) return FillFromRays(image, [](Vec3) { return kHole; });

  const auto wedge = [&](int axis, float sign) {
    return Wedge(field, pinhole, half_slopes, axis, sign);
  };
  const std::array wedges{wedge(0, -1), wedge(0, 1), wedge(1, -1), wedge(1, 1)};
  FillFromRays(image, [&](Vec3 ray) {
    const Vec2 place = Vec2(ray) / half_slopes;
    const int axis = std::abs(place.x) >= std::abs(place.y) ? 0 : 1;
    return wedges[2 * axis + (place[axis] > 0 ? 1 : 0)].DepthAt(std::abs(place[axis]),
                                                                place[1 - axis]);
  });
}

}  // namespace splatcollide
