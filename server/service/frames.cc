#include "service/frames.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "service/columns.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

using Numbers = google::protobuf::RepeatedField<double>;

// The core's enums are in the order of the API's, without the unspecified value.
static_assert(static_cast<int>(PixelType::kUint8) + 1 == v1::PIXEL_TYPE_UINT8);
static_assert(static_cast<int>(DepthEncoding::kLog8) + 1 == v1::DEPTH_ENCODING_LOG8);
static_assert(static_cast<int>(RowOrder::kBottomFirst) == v1::ROW_ORDER_BOTTOM_FIRST);

absl::Status ReadMatrix(const char* field, const Numbers& numbers, std::span<double> matrix,
                        bool last_row_optional = false) {
  const auto count = static_cast<size_t>(numbers.size());
  if (count != matrix.size() && !(last_row_optional && count == 12)) {
    return Invalid(field, absl::StrCat(count, " numbers long"),
                   absl::StrCat(last_row_optional ? "12 or " : "", matrix.size(), ", row-major"));
  }
  std::copy(numbers.begin(), numbers.end(), matrix.begin());
  return absl::OkStatus();
}

absl::Status ReadIntrinsicsAndPose(const auto& message, Camera& camera) {
  RETURN_IF_ERROR(ReadMatrix("intrinsics", message.intrinsics(), camera.intrinsics));
  return ReadMatrix("world_to_camera", message.world_to_camera(), camera.pose, true);
}

absl::Status ReadCamera(const v1::Camera& message, Camera& camera) {
  switch (message.model_case()) {
    case v1::Camera::kOpencv:
      camera.model = CameraModel::kOpenCv;
      return ReadIntrinsicsAndPose(message.opencv(), camera);
    case v1::Camera::kGsplat:
      camera.model = CameraModel::kGsplat;
      return ReadIntrinsicsAndPose(message.gsplat(), camera);
    case v1::Camera::kInria:
      camera.model = CameraModel::kInria;
      camera.fov_x_rad = message.inria().fov_x();
      camera.fov_y_rad = message.inria().fov_y();
      return ReadMatrix("world_to_camera", message.inria().world_to_camera(), camera.pose, true);
    case v1::Camera::kNerfstudio: {
      const v1::NerfstudioCamera& nerfstudio = message.nerfstudio();
      camera.model = CameraModel::kNerfstudio;
      RETURN_IF_ERROR(ReadMatrix("intrinsics", nerfstudio.intrinsics(), camera.intrinsics));
      return ReadMatrix("camera_to_world", nerfstudio.camera_to_world(), camera.pose, true);
    }
    case v1::Camera::kThreejs:
      camera.model = CameraModel::kThreeJs;
      RETURN_IF_ERROR(ReadMatrix("projection", message.threejs().projection(), camera.projection));
      return ReadMatrix("camera_to_world", message.threejs().camera_to_world(), camera.pose, true);
    case v1::Camera::kPanorama:
      camera.model = CameraModel::kPanorama;
      return ReadMatrix("world_to_camera", message.panorama().world_to_camera(), camera.pose, true);
    case v1::Camera::kFisheye:
      camera.model = CameraModel::kFisheye;
      if (const Numbers& radial = message.fisheye().radial_coeffs(); !radial.empty()) {
        RETURN_IF_ERROR(ReadMatrix("radial_coeffs", radial, camera.radial_coeffs));
      }
      return ReadIntrinsicsAndPose(message.fisheye(), camera);
    case v1::Camera::kOrthographic:
      camera.model = CameraModel::kOrthographic;
      return ReadIntrinsicsAndPose(message.orthographic(), camera);
    case v1::Camera::MODEL_NOT_SET:
      break;
  }
  return Invalid("model", "unset",
                 "opencv, gsplat, inria, nerfstudio, threejs, panorama, fisheye or orthographic");
}

absl::StatusOr<ImageView> ReadImage(const std::string& field, const v1::Image& image,
                                    uint64_t pixels) {
  if (image.values().empty()) {
    RETURN_IF_ERROR(CheckEnum(field + ".type", image.type(), 1, v1::PixelType_MAX));
    return ImageView{static_cast<PixelType>(image.type() - 1),
                     std::as_bytes(std::span(image.packed()))};
  }
  const std::span values(image.values().data(), static_cast<size_t>(image.values_size()));
  if (!image.packed().empty()) return Invalid(field, "both packed and values", "one of them");
  if (image.type() != v1::PIXEL_TYPE_UNSPECIFIED && image.type() != v1::PIXEL_TYPE_FLOAT32) {
    return Invalid(field + ".type", absl::StrCat(image.type()), "float32 or no type with values");
  }
  if (values.size() != pixels) {
    return Invalid(field + ".values", absl::StrCat(values.size(), " numbers long"),
                   absl::StrCat("width x height, which is ", pixels));
  }
  return ImageView{PixelType::kFloat32, std::as_bytes(values)};
}

}  // namespace

absl::StatusOr<DepthFrame> ReadFrame(const Limits& limits, const v1::DepthFrame& message) {
  if (&message == &v1::DepthFrame::default_instance()) {
    return Invalid("frame", "unset", "a depth image and its camera");
  }
  DepthFrame frame{message.width(), message.height()};
  const uint64_t pixels = uint64_t{frame.width} * frame.height;
  RETURN_IF_ERROR(CheckLimit("frame.width x frame.height", pixels, "max_frame_pixels",
                             limits.max_frame_pixels));
  ASSIGN_OR_RETURN(frame.depth, ReadImage("frame.depth", message.depth(), pixels));
  if (message.has_alpha()) {
    ASSIGN_OR_RETURN(frame.alpha, ReadImage("frame.alpha", message.alpha(), pixels));
  }
  RETURN_IF_ERROR(Prefixed("frame.camera: ", ReadCamera(message.camera(), frame.camera)));
  RETURN_IF_ERROR(CheckEnum("frame.encoding", message.encoding(), 0, v1::DepthEncoding_MAX));
  RETURN_IF_ERROR(CheckEnum("frame.row_order", message.row_order(), 0, v1::RowOrder_MAX));
  RETURN_IF_ERROR(CheckEnum("frame.background", message.background(), 0, v1::Background_MAX));
  frame.encoding = static_cast<DepthEncoding>(std::max(message.encoding() - 1, 0));
  frame.row_order = static_cast<RowOrder>(message.row_order());
  if (message.has_scale()) frame.scale = message.scale();
  if (message.has_near()) frame.near = message.near();
  if (message.has_far()) frame.far = message.far();
  frame.premultiplied = message.premultiplied();
  frame.median_filter = message.median_filter();
  frame.producer_frame_id = message.producer_frame_id();
  frame.producer_timestamp = message.producer_timestamp();
  frame.source = message.source();
  if (message.background() == v1::BACKGROUND_UNKNOWN) frame.background = Background::kUnknown;
  RETURN_IF_ERROR(CheckFrame(frame));
  return frame;
}

void WritePreviewCamera(v1::Camera* out, const Camera& camera) {
  if (camera.model == CameraModel::kPanorama) {
    out->mutable_panorama()->mutable_world_to_camera()->Add(camera.pose.begin(), camera.pose.end());
    return;
  }
  v1::PinholeCamera& pinhole = *out->mutable_gsplat();
  pinhole.mutable_intrinsics()->Add(camera.intrinsics.begin(), camera.intrinsics.end());
  pinhole.mutable_world_to_camera()->Add(camera.pose.begin(), camera.pose.end());
}

void Write(v1::FrameDiagnostics* out, const FrameDiagnostics& diagnostics) {
  out->set_valid_share(diagnostics.valid_share);
  out->set_transparent_share(diagnostics.transparent_share);
  out->set_min_depth(diagnostics.min_depth);
  out->set_max_depth(diagnostics.max_depth);
  if (!diagnostics.world_bounds.empty())
    Write(out->mutable_world_bounds(), diagnostics.world_bounds);
  for (const std::string& warning : diagnostics.warnings) out->add_warnings(warning);
  out->set_fused(diagnostics.fused);
}

}  // namespace splatcollide::server
