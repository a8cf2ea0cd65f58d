// Depth frames and cameras, as renderers hand them over.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "splatcollide/geometry.h"

namespace splatcollide {

enum class CameraModel : uint8_t {
  kOpenCv,        // x right, y down, z forward; pixel centres at integers.
  kGsplat,        // As OpenCV, with pixel centres at +0.5.
  kInria,         // OpenCV's axes; fields of view about the image centre.
  kNerfstudio,    // y up, looks down -z; pixel centres at +0.5.
  kThreeJs,       // y up, looks down -z; a projection matrix.
  kPanorama,      // OpenCV's axes; equirectangular, with z through the image centre.
  kFisheye,       // As gsplat; K maps a ray's angle from the axis to pixels.
  kOrthographic,  // As gsplat; K maps x and y to pixels.
};

// Matrices are row-major, with the translation in the last column.
struct Camera {
  CameraModel model = CameraModel::kOpenCv;
  // Camera to world for nerfstudio and Three.js, otherwise world to camera. It may be mirrored or
  // uniformly scaled; depth is measured in the camera's frame.
  std::array<double, 16> pose{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
  std::array<double, 9> intrinsics{};   // K in pixels: all but Inria, Three.js and panoramas.
  std::array<double, 16> projection{};  // Three.js.
  double fov_x_rad = 0;                 // Inria.
  double fov_y_rad = 0;
  std::array<double, 4> radial_coeffs{};  // Fisheye: OpenCV's k1 to k4.
};

enum class PixelType : uint8_t { kFloat32, kFloat16, kUint16, kUint8 };
enum class DepthEncoding : uint8_t { kZ, kRay, kInverse, kGl, kGlReversed, kGlLog, kLog8 };
enum class RowOrder : uint8_t { kCameraDefault, kTopFirst, kBottomFirst };
// What a transparent pixel means: that its ray is empty, or nothing.
enum class Background : uint8_t { kEmpty, kUnknown };

// Little-endian pixels, row after row with no padding, at any alignment.
struct ImageView {
  PixelType type = PixelType::kFloat32;
  std::span<const std::byte> bytes;
};

// Borrows its pixels for the length of one call.
struct DepthFrame {
  static constexpr uint32_t kMaxSide = 16384;
  static constexpr size_t kMaxSourceBytes = 64;

  uint32_t width = 0;
  uint32_t height = 0;
  ImageView depth;
  std::optional<ImageView> alpha;
  Camera camera;
  DepthEncoding encoding = DepthEncoding::kZ;
  std::optional<float> scale;  // Multiplies stored z, ray and inverse values.
  bool premultiplied = false;
  std::optional<float> near;
  std::optional<float> far;
  RowOrder row_order = RowOrder::kCameraDefault;
  bool median_filter = false;
  uint64_t producer_frame_id = 0;
  double producer_timestamp = 0;
  std::string source;  // Names the camera. Each has its own latest frame.
  Background background = Background::kEmpty;
  std::span<const PlacedShape> excluded;  // Pixels that show these shapes say nothing.
};

// Checks all that ingesting a frame checks, without reading its pixels.
absl::Status CheckFrame(const DepthFrame& frame);

struct FrameStamp {
  uint64_t frame_id = 0;  // Counts from 1; 0 is none.
  uint64_t producer_frame_id = 0;
  double producer_timestamp = 0;
};

struct FrameDiagnostics {
  float valid_share = 0;
  float transparent_share = 0;
  float min_depth = 0;
  float max_depth = 0;
  Aabb world_bounds;
  std::vector<std::string> warnings;
  bool fused = false;
};

// A decoded and cleaned frame, top row first: 0 is a hole and +inf is transparent.
struct FramePreview {
  uint32_t width = 0;
  uint32_t height = 0;
  std::vector<float> depth;
  Camera camera;  // kGsplat or kPanorama.
};

}  // namespace splatcollide
