#include "geometry/precision.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>

#include "geometry/checks.h"
#include "geometry/math.h"
#include "splatcollide/precision.h"

namespace splatcollide {
namespace {

// A move of under half the spacing of floats is lost. In 1/60 s at a spacing of 1 mm, that is a
// speed of 3 cm/s, at which bodies fall asleep anyway. Large bodies can bear more, up to 8 mm.
constexpr float kFineSpacingMeters = 1e-3F;
constexpr float kCoarsestSpacingMeters = 8e-3F;
constexpr float kSpacingPerRadius = 1.F / 256;

constexpr const char* kRemedy =
    "recentre the scene by subtracting one nearby point, in float64, from every camera position, "
    "body and query";

float SpacingAt(Vec3 position) {
  const float farthest = MaxComponent(glm::abs(position));
  return std::nextafter(farthest, kInfinity) - farthest;
}

// Below this coordinate, floats are at most `spacing` apart.
float RangeOf(float spacing) {
  return std::ldexp(1.F, std::ilogb(spacing) + std::numeric_limits<float>::digits);
}

}  // namespace

absl::Status CheckPrecision(std::string_view field, Vec3 position, float radius,
                            float units_per_meter) {
  const float bearable =
      std::min(radius, std::clamp(kSpacingPerRadius * radius, kFineSpacingMeters * units_per_meter,
                                  kCoarsestSpacingMeters * units_per_meter));
  const float spacing = SpacingAt(position);
  if (spacing <= bearable) return absl::OkStatus();
  return Invalid(
      field,
      absl::StrCat(ToText(position), ", where float32 has steps of ", spacing,
                   ", too coarse for something of this size to move"),
      absl::StrCat("coordinates within ±", RangeOf(bearable), " of the origin: ", kRemedy));
}

std::optional<std::string> PrecisionWarning(const Aabb& bounds, float units_per_meter) {
  if (bounds.empty()) return std::nullopt;
  const float spacing = SpacingAt(glm::clamp(Vec3(0), bounds.min, bounds.max));
  if (!(spacing > kFineSpacingMeters * units_per_meter)) return std::nullopt;
  return absl::StrCat("the frame is so far from the origin that float32 has steps of ", spacing,
                      " there, so answers are coarse and small bodies are refused; ", kRemedy);
}

}  // namespace splatcollide
