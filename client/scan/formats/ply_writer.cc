#include "scan/formats/ply_writer.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace splatcollide::scan {
namespace {

constexpr std::array kProperties = {"x",      "y",       "z",       "f_dc_0",  "f_dc_1",
                                    "f_dc_2", "opacity", "scale_0", "scale_1", "scale_2",
                                    "rot_0",  "rot_1",   "rot_2",   "rot_3"};

std::array<float, kProperties.size()> ToRow(const Splat& splat) {
  // These keep the logarithms finite.
  constexpr float kMinSigma = 1e-12F;
  constexpr float kMinOpacity = 1e-6F;
  const float opacity = std::clamp(splat.opacity, kMinOpacity, 1 - kMinOpacity);
  const float logit = std::log(opacity / (1 - opacity));
  const glm::vec3 at = splat.center;
  const glm::vec3 dc = (splat.color - 0.5F) / kHarmonic0;
  const glm::vec3 scale = glm::log(glm::max(splat.sigmas, kMinSigma));
  const glm::quat q = splat.rotation;
  return {at.x, at.y, at.z, dc.x, dc.y, dc.z, logit, scale.x, scale.y, scale.z, q.w, q.x, q.y, q.z};
}

absl::Status LastError() { return absl::AbortedError(std::generic_category().message(errno)); }

}  // namespace

absl::Status WritePly(const Splats& splats, const std::filesystem::path& path) {
  std::FILE* const file = std::fopen(path.c_str(), "wbx");
  if (file == nullptr) return LastError();
  std::string header =
      absl::StrCat("ply\nformat binary_little_endian 1.0\nelement vertex ", splats.size(), "\n");
  for (const char* name : kProperties) absl::StrAppend(&header, "property float ", name, "\n");
  header += "end_header\n";
  bool written = std::fputs(header.c_str(), file) >= 0;
  for (size_t i = 0; written && i < splats.size(); ++i) {
    const auto row = ToRow(splats.At(i));
    written = std::fwrite(row.data(), sizeof(row), 1, file) == 1;
  }
  if (std::fclose(file) == 0 && written) return absl::OkStatus();
  absl::Status error = LastError();
  std::remove(path.c_str());
  return error;
}

}  // namespace splatcollide::scan
