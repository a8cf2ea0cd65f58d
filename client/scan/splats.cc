#include "scan/splats.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "scan/principal_axes.h"

namespace splatcollide::scan {
namespace {

// Products of a few such lengths still fit a float. NaN fails every comparison with it.
constexpr float kMaxLength = 1e9F;

bool IsLength(glm::vec3 v) { return glm::all(glm::lessThan(glm::abs(v), glm::vec3(kMaxLength))); }

}  // namespace

void Splats::Reserve(size_t count) {
  blocks_.reserve(count / kBlockSize + 1);
  colors_.reserve(count);
}

void Splats::Add(const Splat& splat) { Add(splat, glm::mat4(1)); }

void Splats::Add(const Splat& splat, const glm::mat4& placement) {
  const float norm = glm::length(splat.rotation);
  const glm::vec3 center = placement * glm::vec4(splat.center, 1);
  glm::mat3 axes = glm::mat3(placement) * glm::mat3_cast(splat.rotation / norm);
  bool valid = IsLength(center) && glm::all(glm::greaterThanEqual(splat.sigmas, glm::vec3(0))) &&
               std::isfinite(norm) && splat.opacity >= 0 && splat.opacity <= 1 &&
               !glm::any(glm::isnan(splat.color));
  for (int axis = 0; axis < 3; ++axis) {
    axes[axis] *= splat.sigmas[axis];
    valid = valid && IsLength(axes[axis]);
  }
  if (!valid) {
    CountInvalid();
    return;
  }
  if (size_ % kBlockSize == 0) blocks_.emplace_back();
  Set(size_++, center, axes * glm::transpose(axes), splat.opacity);
  colors_.emplace_back(255.0F * glm::clamp(splat.color, 0.0F, 1.0F) + 0.5F);
}

size_t Splats::Crop(glm::vec3 center, float radius) {
  size_t kept = 0;
  for (size_t i = 0; i < size_; ++i) {
    if (glm::distance(Center(i), center) > radius) continue;
    if (kept != i) Set(kept, Center(i), Covariance(i), Opacity(i));
    colors_[kept++] = colors_[i];
  }
  const size_t removed = size_ - kept;
  size_ = kept;
  colors_.resize(kept);
  blocks_.resize((size_ + kBlockSize - 1) / kBlockSize);
  for (size_t i = size_; i % kBlockSize != 0; ++i) Set(i, glm::vec3(0), glm::mat3(0), 0);
  return removed;
}

// A k-d tree's order: each range is split at its median, along its longest side.
void Splats::SortByPlace() {
  struct Entry {
    glm::vec3 center;
    uint32_t index;
  };
  std::vector<Entry> entries;
  entries.reserve(size_);
  for (uint32_t i = 0; i < size_; ++i) entries.push_back({Center(i), i});
  for (std::vector<std::span<Entry>> pending = {entries}; !pending.empty();) {
    const std::span<Entry> range = pending.back();
    pending.pop_back();
    if (range.size() <= kGroupSize) continue;
    glm::vec3 low(INFINITY);
    glm::vec3 high(-INFINITY);
    for (size_t i = 0; i < range.size(); i += 1 + range.size() / kGroupSize) {
      low = glm::min(low, range[i].center);
      high = glm::max(high, range[i].center);
    }
    const glm::vec3 size = high - low;
    const int axis = size.x >= std::max(size.y, size.z) ? 0 : size.y >= size.z ? 1 : 2;
    const size_t half = (range.size() / kGroupSize + 1) / 2 * kGroupSize;
    std::ranges::nth_element(range, range.begin() + static_cast<std::ptrdiff_t>(half), {},
                             [&](const Entry& entry) { return entry.center[axis]; });
    pending.insert(pending.end(), {range.first(half), range.subspan(half)});
  }
  Splats sorted;
  sorted.blocks_.resize(blocks_.size());
  for (size_t i = 0; i < size_; ++i) {
    const auto [center, index] = entries[i];
    sorted.Set(i, center, Covariance(index), Opacity(index));
    sorted.colors_.push_back(colors_[index]);
  }
  blocks_ = std::move(sorted.blocks_);
  colors_ = std::move(sorted.colors_);
}

glm::mat3 Splats::Covariance(size_t index) const {
  const auto& c = blocks_[index / kBlockSize].covariance;
  const size_t i = index % kBlockSize;
  return {c[0][i], c[1][i], c[2][i], c[1][i], c[3][i], c[4][i], c[2][i], c[4][i], c[5][i]};
}

Splat Splats::At(size_t index) const {
  const PrincipalAxes principal = FindPrincipalAxes(Covariance(index));
  return {.center = Center(index),
          .sigmas = glm::sqrt(glm::max(principal.values, 0.0)),
          .rotation = glm::quat_cast(glm::mat3(principal.axes)),
          .opacity = Opacity(index),
          .color = glm::vec3(colors_[index]) / 255.0F};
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
