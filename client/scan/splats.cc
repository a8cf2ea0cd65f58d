#include "scan/splats.h"

#include <algorithm>
#include <cmath>

namespace splatcollide::scan {
namespace {

// Products of a few such lengths still fit a float. NaN fails every comparison with it.
constexpr float kMaxLength = 1e9F;

}  // namespace

void Splats::Add(const Splat& splat) {
  const float norm = glm::length(splat.rotation);
  const bool valid = glm::all(glm::lessThan(glm::abs(splat.center), glm::vec3(kMaxLength))) &&
                     glm::all(glm::lessThan(splat.sigmas, glm::vec3(kMaxLength))) &&
                     glm::all(glm::greaterThanEqual(splat.sigmas, glm::vec3(0))) && norm > 0 &&
                     std::isfinite(norm) && splat.opacity >= 0 && splat.opacity <= 1;
  if (!valid) {
    CountInvalid();
    return;
  }
  glm::mat3 axes = glm::mat3_cast(splat.rotation / norm);
  for (int axis = 0; axis < 3; ++axis) axes[axis] *= splat.sigmas[axis];
  if (size_ % kBlockSize == 0) blocks_.emplace_back();
  Set(size_++, splat.center, axes * glm::transpose(axes), splat.opacity);
}

size_t Splats::Crop(glm::vec3 center, float radius) {
  size_t kept = 0;
  for (size_t i = 0; i < size_; ++i) {
    if (glm::distance(Center(i), center) > radius) continue;
    if (kept != i) Set(kept, Center(i), Covariance(i), Opacity(i));
    ++kept;
  }
  const size_t removed = size_ - kept;
  size_ = kept;
  blocks_.resize((size_ + kBlockSize - 1) / kBlockSize);
  for (size_t i = size_; i % kBlockSize != 0; ++i) Set(i, glm::vec3(0), glm::mat3(0), 0);
  return removed;
}

glm::mat3 Splats::Covariance(size_t index) const {
  const auto& c = blocks_[index / kBlockSize].covariance;
  const size_t i = index % kBlockSize;
  return {c[0][i], c[1][i], c[2][i], c[1][i], c[3][i], c[4][i], c[2][i], c[4][i], c[5][i]};
}

void Splats::Set(size_t index, glm::vec3 center, const glm::mat3& covariance, float opacity) {
  Block& block = blocks_[index / kBlockSize];
  const size_t row = index % kBlockSize;
  int entry = 0;
  for (int i = 0; i < 3; ++i) {
    block.center[i][row] = center[i];
    for (int j = i; j < 3; ++j) block.covariance[entry++][row] = covariance[i][j];
  }
  block.opacity[row] = opacity;
}

}  // namespace splatcollide::scan
