// What the compressed formats share.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "scan/files.h"
#include "scan/splats.h"

namespace splatcollide::scan {

// Refuses a count that would take far more memory than its bytes can honestly stand for. Trained
// scenes take several bytes a splat in every format; a regular grid can take much less.
inline absl::Status CheckSplatCount(uint64_t count, uint64_t stored_bytes) {
  constexpr uint64_t kMaxSplatsPerByte = 100;
  if (count > kMaxSplats) return Invalid("it has ", count, " splats; the limit is ", kMaxSplats);
  if (count <= kMaxSplatsPerByte * stored_bytes) return absl::OkStatus();
  return Invalid("it claims ", count, " splats in only ", stored_bytes, " bytes");
}

// `bits` bits from `shift` up, as a share of their largest value.
inline float Fraction(uint32_t word, int shift, int bits) {
  const uint32_t largest = (1U << bits) - 1;
  return static_cast<float>(word >> shift & largest) / static_cast<float>(largest);
}

// A unit quaternion's four parts, from the three that are left when one is dropped. The dropped one
// is positive, since q and -q are the same rotation.
inline glm::vec4 RestoreDroppedPart(glm::vec3 kept, uint32_t dropped_index) {
  glm::vec4 parts(std::sqrt(std::max(0.0F, 1 - glm::dot(kept, kept))));
  for (uint32_t i = 0; i < 3; ++i) {
    parts[static_cast<int>(i + (i >= dropped_index))] = kept[static_cast<int>(i)];
  }
  return parts;
}

// PlayCanvas drops the largest of w, x, y and z, so the others lie within 1 / sqrt(2) of 0.
inline glm::quat FromSmallestThree(glm::vec3 fractions, uint32_t largest_index) {
  const glm::vec4 wxyz = RestoreDroppedPart((fractions - 0.5F) * std::sqrt(2.0F), largest_index);
  return {wxyz[0], wxyz[1], wxyz[2], wxyz[3]};
}

}  // namespace splatcollide::scan
