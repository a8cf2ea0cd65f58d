#include "depth/frame_format.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <locale>

#include "depth/exclusion.h"
#include "depth/resample.h"
#include "geometry/checks.h"

namespace splatcollide {
namespace {

// Its values run from 0 to 1, and take neither a scale nor premultiplication.
bool IsNormalized(DepthEncoding encoding) {
  return IsDepthBuffer(encoding) || encoding == DepthEncoding::kLog8;
}

bool IsInteger(PixelType type) { return type == PixelType::kUint16 || type == PixelType::kUint8; }

float FullScale(PixelType type) {
  if (type == PixelType::kUint16) return 65535;
  return type == PixelType::kUint8 ? 255 : 1;
}

absl::Status CheckImage(const std::string& field, const ImageView& image, const DepthFrame& frame) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange(field + ".type", static_cast<int>(image.type), 0,
                                          static_cast<int>(PixelType::kUint8)));
  const size_t expected = size_t{frame.width} * frame.height * BytesPerPixel(image.type);
  if (image.bytes.size() == expected) return absl::OkStatus();
  return Invalid(field, absl::StrCat(image.bytes.size(), " bytes"),
                 absl::StrCat(expected, " bytes for ", frame.width, " x ", frame.height,
                              " pixels of ", BytesPerPixel(image.type), " bytes"));
}

// Well-formed UTF-8 with no control characters (C0, DEL or C1).
bool IsPlainText(const std::string& text) {
  std::array<char32_t, DepthFrame::kMaxSourceBytes> letters{};
  const auto* begin = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* read = nullptr;
  char32_t* written = nullptr;
  std::mbstate_t state{};
  std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic())
      .in(state, begin, begin + text.size(), read, letters.begin(), letters.end(), written);
  return read == begin + text.size() && std::none_of(letters.begin(), written, [](char32_t c) {
           return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0xD800 && c < 0xE000);
         });
}

absl::Status CheckSource(const std::string& source) {
  if (source.size() <= DepthFrame::kMaxSourceBytes && IsPlainText(source)) return absl::OkStatus();
  return Invalid("source",
                 absl::StrCat("\"", absl::CHexEscape(source.substr(0, DepthFrame::kMaxSourceBytes)),
                              "\" (", source.size(), " bytes)"),
                 absl::StrCat("at most ", DepthFrame::kMaxSourceBytes,
                              " bytes of UTF-8 with no control characters"));
}

absl::Status CheckOptions(const DepthFrame& frame) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckSource(frame.source));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("background", static_cast<int>(frame.background), 0,
                                          static_cast<int>(Background::kUnknown)));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckExcludedShapes(frame.excluded));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("encoding", static_cast<int>(frame.encoding), 0,
                                          static_cast<int>(DepthEncoding::kLog8)));
  if (frame.premultiplied && !frame.alpha) {
    return Invalid("alpha", "missing", "an alpha image, because premultiplied is set");
  }
  if (IsNormalized(frame.encoding)) {
    if (frame.premultiplied) {
      return Invalid("premultiplied", "true", "false with a gl or log8 encoding");
    }
    if (frame.scale.value_or(1) != 1) {
      return Invalid("scale", absl::StrCat(*frame.scale), "none with a gl or log8 encoding");
    }
  }
  const CameraModel model = frame.camera.model;
  if ((model == CameraModel::kPanorama || model == CameraModel::kFisheye) &&
      IsDepthBuffer(frame.encoding)) {
    return Invalid("encoding", "a gl depth buffer",
                   "z, ray, inverse or log8 with a panorama or a fisheye");
  }
  return CheckRange("scale", frame.scale.value_or(1), 1e-9, 1e9);
}

absl::Status ResolvePlanes(const DepthFrame& frame, FrameFormat& format) {
  if (!IsNormalized(frame.encoding)) return absl::OkStatus();
  const bool is_linear = IsDepthBuffer(frame.encoding) && IsOrthographic(frame.camera);
  const bool is_log = frame.encoding == DepthEncoding::kGlLog && !is_linear;
  if (IsDepthBuffer(frame.encoding) && (!frame.far || (!frame.near && !is_log))) {
    return Invalid(frame.far ? "near" : (frame.near ? "far" : "each of near and far"), "missing",
                   "the camera's near and far planes with a gl encoding");
  }
  format.near = frame.near.value_or(is_log ? FrameCamera::kMinDepth : 1);
  format.far = frame.far.value_or(30);
  SPLATCOLLIDE_RETURN_IF_ERROR(
      CheckRange("near", format.near, is_linear ? -kMaxCoordinate : 1e-9, kMaxCoordinate));
  if (is_linear)
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("far", format.far, -kMaxCoordinate, kMaxCoordinate));
  const bool may_be_infinite = IsDepthBuffer(frame.encoding) && !is_log;
  if (format.far > format.near && (may_be_infinite || std::isfinite(format.far))) {
    return absl::OkStatus();
  }
  return Invalid("far", absl::StrCat(format.far),
                 absl::StrCat("a distance beyond near, which is ", format.near));
}

DepthResolution ResolutionOf(const DepthFrame& frame, const FrameFormat& format) {
  // A stored value v has neighbours unit + share * v away.
  const float unit = IsInteger(frame.depth.type) ? format.value_scale : 0;
  float share = frame.depth.type == PixelType::kFloat16 ? 0x1p-10F : 0x1p-22F;
  if (frame.premultiplied && frame.alpha) share += 0.25F / 255;
  const float world = format.world_per_camera_unit;
  switch (frame.encoding) {
    case DepthEncoding::kZ:
    case DepthEncoding::kRay:
      return {.absolute = unit * world, .relative = share};
    case DepthEncoding::kInverse:
      return {.relative = share, .inverse = unit / world};
    case DepthEncoding::kGl:
      return {.inverse = (unit + share / 2) / (format.near * world)};
    case DepthEncoding::kGlReversed:
      return {.relative = share, .inverse = unit / (format.near * world)};
    case DepthEncoding::kGlLog: {
      const float step = (unit + share / 2) * std::log1p(format.far);
      return {.absolute = step * world, .relative = step};
    }
    case DepthEncoding::kLog8:
      return {.relative = (std::log(format.far) - std::log(format.near)) / kLog8Codes};
  }
  return {};
}

void WarnAboutFormat(const DepthFrame& frame, std::vector<std::string>& warnings) {
  if (IsInteger(frame.depth.type) && !frame.scale && !IsNormalized(frame.encoding)) {
    warnings.push_back(absl::StrCat("depth is ",
                                    frame.depth.type == PixelType::kUint16 ? "uint16" : "uint8",
                                    " without a scale, so each step is a whole scene unit; for "
                                    "millimetres set scale to 0.001"));
  }
  if (frame.encoding == DepthEncoding::kGl && frame.depth.type == PixelType::kFloat16) {
    warnings.emplace_back(
        "gl depth in float16 has almost no precision beyond the near plane; read it back as "
        "float32");
  }
}

}  // namespace

bool IsDepthBuffer(DepthEncoding encoding) {
  return encoding == DepthEncoding::kGl || encoding == DepthEncoding::kGlReversed ||
         encoding == DepthEncoding::kGlLog;
}

size_t BytesPerPixel(PixelType type) {
  if (type == PixelType::kFloat32) return 4;
  return type == PixelType::kUint8 ? 1 : 2;
}

absl::StatusOr<FrameFormat> ResolveFormat(const DepthFrame& frame) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("width", frame.width, 1, DepthFrame::kMaxSide));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("height", frame.height, 1, DepthFrame::kMaxSide));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckImage("depth", frame.depth, frame));
  if (frame.alpha) SPLATCOLLIDE_RETURN_IF_ERROR(CheckImage("alpha", *frame.alpha, frame));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckOptions(frame));
  absl::StatusOr<ResolvedCamera> camera =
      ResolveCamera(frame.camera, static_cast<int>(frame.width), static_cast<int>(frame.height));
  SPLATCOLLIDE_RETURN_IF_ERROR(camera.status());

  FrameFormat format{.camera = camera->camera,
                     .bottom_first = frame.row_order == RowOrder::kCameraDefault
                                         ? frame.camera.model == CameraModel::kThreeJs
                                         : frame.row_order == RowOrder::kBottomFirst,
                     .value_scale = IsNormalized(frame.encoding) ? 1 / FullScale(frame.depth.type)
                                                                 : frame.scale.value_or(1),
                     .alpha_scale = frame.alpha ? 1 / FullScale(frame.alpha->type) : 1,
                     .world_per_camera_unit = camera->world_per_camera_unit,
                     .warnings = std::move(camera->warnings)};
  SPLATCOLLIDE_RETURN_IF_ERROR(ResolvePlanes(frame, format));
  format.resolution = ResolutionOf(frame, format);
  WarnAboutFormat(frame, format.warnings);
  return format;
}

absl::Status CheckFrame(const DepthFrame& frame) { return ResolveFormat(frame).status(); }

void WarnAboutDepth(const DepthFrame& frame, const FrameFormat& format, float max_depth,
                    FrameDiagnostics& diagnostics) {
  if (diagnostics.valid_share == 0) {
    // One empty pixel is how a source withdraws its latest frame.
    if (frame.width == 1 && frame.height == 1) return;
    diagnostics.warnings.push_back(absl::StrCat(
        "all pixels are empty, so the frame shows no surface; check encoding, scale, alpha and "
        "max_depth, which is ",
        max_depth));
  } else if (frame.encoding == DepthEncoding::kZ && !frame.scale &&
             diagnostics.max_depth <= 1.0001F * format.world_per_camera_unit) {
    diagnostics.warnings.emplace_back(
        "all depth values are in [0, 1] with encoding z; a depth buffer needs a gl encoding with "
        "near and far, and inverse depth needs encoding inverse");
  }
}

}  // namespace splatcollide
