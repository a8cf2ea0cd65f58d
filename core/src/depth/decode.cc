#include "depth/decode.h"

#include <cstring>

#include "depth/resample.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "depth/decode.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// Infinities become NaN.
HWY_INLINE Floats FromFloat16(const uint16_t* words) {
  const FloatTag tag;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const Floats value =
      hn::PromoteTo(tag, hn::LoadU(hn::Rebind<hwy::float16_t, FloatTag>(),
                                   reinterpret_cast<const hwy::float16_t*>(words)));
  return OnlyWhere(hn::Abs(value) < Splat(kInfinity), value);
#else
  // Works on the bits, because here Highway's promotion may make inf and NaN finite.
  const Ints bits = hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<uint16_t, IntTag>(), words));
  const Ints magnitude = bits & SplatInt(0x7FFF);
  const Floats value = hn::BitCast(tag, hn::ShiftLeft<13>(magnitude)) * Splat(0x1p112F);
  const Floats sign = hn::BitCast(tag, hn::ShiftLeft<31>(hn::ShiftRight<15>(bits)));
  return OnlyWhere(hn::RebindMask(tag, magnitude < SplatInt(0x7C00)), hn::Or(value, sign));
#endif
}

template <class Unsigned>
HWY_INLINE Floats FromUnsigned(const Unsigned* stored) {
  return hn::ConvertTo(FloatTag(),
                       hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<Unsigned, IntTag>(), stored)));
}

// Reads an image's rows as floats, padded to whole vectors.
class RowReader {
 public:
  RowReader(const ImageView& image, int width)
      : image_(image), width_(width), values_(width + kLanes), narrow_(width + kLanes) {}

  const float* Row(int row) {
    const size_t row_bytes = width_ * BytesPerPixel(image_.type);
    const std::byte* source = image_.bytes.data() + row * row_bytes;
    if (image_.type == PixelType::kFloat32) {
      std::memcpy(values_.data(), source, row_bytes);
      return values_.data();
    }
    std::memcpy(narrow_.data(), source, row_bytes);
    const auto* bytes = reinterpret_cast<const uint8_t*>(narrow_.data());
    const uint16_t* words = narrow_.data();
    float* values = values_.data();
    const int width = width_;
    if (image_.type == PixelType::kUint8) {
      for (int u = 0; u < width; u += kLanes) Write(FromUnsigned(bytes + u), values + u);
    } else if (image_.type == PixelType::kUint16) {
      for (int u = 0; u < width; u += kLanes) Write(FromUnsigned(words + u), values + u);
    } else {
      for (int u = 0; u < width; u += kLanes) Write(FromFloat16(words + u), values + u);
    }
    return values;
  }

 private:
  ImageView image_;
  int width_;
  std::vector<float> values_;
  std::vector<uint16_t> narrow_;
};

// `to_depth` maps a stored number to depth in the camera's unit, or to anything not above 0 for a
// hole. `clear` is the stored number of a ray seen to be empty; NaN if there is none.
template <class ToDepth>
void DecodeRows(const DepthFrame& frame, const FrameFormat& format, float clear,
                const ToDepth to_depth, DepthImage& image) {
  const FrameCamera& camera = format.camera;
  const int width = camera.width;
  RowReader depths(frame.depth, width);
  RowReader alphas(frame.alpha.value_or(ImageView()), width);
  const bool premultiplied = frame.premultiplied;
  const bool along_ray = frame.encoding == DepthEncoding::kRay && !camera.panorama;
  const Floats alpha_scale = Splat(format.alpha_scale);
  const Floats to_world = Splat(format.world_per_camera_unit);
  const float* column_x = image.column_x();

  for (int v = 0; v < camera.height; ++v) {
    const int stored_row = format.bottom_first ? camera.height - 1 - v : v;
    const float* stored_depths = depths.Row(stored_row);
    const float* stored_alphas = frame.alpha ? alphas.Row(stored_row) : nullptr;
    const Floats row_length_squared = Splat(1 + Square(image.row_y()[v]));
    float* out = image.depth().Row(v);
    const float* next_out = image.depth().Row(v + 1);
    for (int u = 0; u < width; u += kLanes) {
      __builtin_prefetch(next_out + u);
      const Floats stored = Read(stored_depths + u);
      const Floats alpha =
          stored_alphas != nullptr ? Read(stored_alphas + u) * alpha_scale : Splat(1);
      Floats depth = to_depth(premultiplied ? stored / alpha : stored) * to_world;
      if (along_ray) {
        const Floats x = Read(column_x + u);
        depth = depth / hn::Sqrt(hn::MulAdd(x, x, row_length_squared));
      }
      const Mask valid = AllOf(depth > Splat(FrameCamera::kMinDepth), depth < Splat(kInfinity),
                               alpha >= Splat(0.5F));
      const Mask transparent = hn::Or(alpha < Splat(0.5F), stored == Splat(clear));
      Write(hn::IfThenElse(transparent, Splat(kTransparent), hn::IfThenElseZero(valid, depth)),
            out + u);
    }
    image.depth().FinishRow(v, camera.panorama);
  }
}

// The encodings, as maps from a stored number to depth.

struct Linear {
  HWY_INLINE Floats operator()(Floats stored) const {
    return hn::IfThenZeroElse(stored == Splat(empty), stored * Splat(scale));
  }
  float scale, empty;
};

// 1 / z is linear in the value: offset + gain * |stored - anchor|, for stored in [0, full].
struct Reciprocal {
  HWY_INLINE Floats operator()(Floats stored) const {
    const Floats inverse =
        hn::MulAdd(hn::AbsDiff(stored, Splat(anchor)), Splat(gain), Splat(offset));
    return hn::IfThenElseZero(hn::And(stored >= Splat(0), stored <= Splat(full)),
                              Splat(1) / inverse);
  }
  float offset, gain, anchor, full;
};

struct GlLog {
  HWY_INLINE Floats operator()(Floats stored) const {
    const Mask valid = hn::And(stored >= Splat(0), stored <= Splat(full));
    return hn::Expm1(FloatTag(), hn::IfThenElseZero(valid, stored) * Splat(gain));
  }
  float gain, full;
};

// The encoder truncates, so the middle of a code's range is the best guess.
struct Log8 {
  HWY_INLINE Floats operator()(Floats stored) const {
    const Floats code = hn::Round(stored * Splat(to_code));
    const Mask valid = hn::And(code >= Splat(0), code < Splat(206));
    const Floats exponent = (hn::IfThenElseZero(valid, code) + Splat(0.5F)) * Splat(step);
    return hn::IfThenElseZero(valid, hn::Exp(FloatTag(), exponent) * Splat(near));
  }
  float to_code, step, near;
};

}  // namespace

void Decode(const DepthFrame& frame, const FrameFormat& format, DepthImage& image) {
  constexpr float kNone = std::numeric_limits<float>::quiet_NaN();
  const float scale = format.value_scale;
  const float full = std::round(1 / scale);
  switch (frame.encoding) {
    case DepthEncoding::kZ:
    case DepthEncoding::kRay:
      DecodeRows(frame, format, kNone,
                 Linear{scale, frame.depth.type == PixelType::kUint16 ? 65535 : kNone}, image);
      return;
    case DepthEncoding::kInverse:
      DecodeRows(frame, format, kNone, Reciprocal{0, scale, 0, kInfinity}, image);
      return;
    case DepthEncoding::kGl:
    case DepthEncoding::kGlReversed: {
      const float clear = frame.encoding == DepthEncoding::kGl ? full : 0;
      const float gain = (1 / format.near - 1 / format.far) * scale;
      DecodeRows(frame, format, clear, Reciprocal{1 / format.far, gain, clear, full}, image);
      return;
    }
    case DepthEncoding::kGlLog:
      DecodeRows(frame, format, full, GlLog{std::log1p(format.far) * scale, full}, image);
      return;
    case DepthEncoding::kLog8:
      DecodeRows(frame, format, kNone, Log8{255 * scale, format.resolution.relative, format.near},
                 image);
      return;
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(Decode);

void DecodeDepth(const DepthFrame& frame, const FrameFormat& format, DepthImage& image) {
  if (frame.camera.model == CameraModel::kFisheye) return DecodeFisheye(frame, format, image);
  if (IsOrthographic(frame.camera)) return DecodeOrthographic(frame, format, image);
  image.Reset(format.camera, format.resolution);
  HWY_DYNAMIC_DISPATCH(Decode)(frame, format, image);
}

}  // namespace splatcollide
#endif
