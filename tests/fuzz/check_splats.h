// What every splat reader promises of the files that it accepts.
#pragma once

#include <cmath>

#include "absl/status/statusor.h"
#include "fuzz.h"
#include "scan/renderer.h"

namespace splatcollide::fuzz {

// The readers allow 100 for each byte of a part, and one part may serve as all five of a SOG's.
inline constexpr double kCompressedSplatsPerByte = 500;

inline void CheckSplats(const absl::StatusOr<scan::Splats>& splats, size_t file_bytes,
                        double splats_per_byte) {
  if (!splats.ok()) {
    Require(absl::IsInvalidArgument(splats.status()), "a bad file is an invalid argument");
    Require(std::ranges::all_of(splats.status().message(), [](char c) { return c >= ' '; }),
            "an error holds no control characters from the file");
    return;
  }
  Require(
      static_cast<double>(splats->size()) <= splats_per_byte * static_cast<double>(file_bytes) + 1,
      "splats come from the file's bytes");
  const scan::View view = scan::View::Square({0, 0, -5}, glm::mat3(1), 37);
  for (const float depth : scan::Renderer(*splats, 0.01F).Render(view).median_depth) {
    // NaN marks a ray that misses its splat.
    Require(std::isnan(depth) || (std::isfinite(depth) && depth >= 0),
            "any splats render to a finite depth or to none");
  }
}

}  // namespace splatcollide::fuzz
