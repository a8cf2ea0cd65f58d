// Gaussian splats, reduced to what depth needs.
#pragma once

#include <cstddef>
#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>
#include <vector>

namespace splatcollide::scan {

// Bounds the memory that a file can ask for, and keeps indices within 32 bits.
inline constexpr size_t kMaxSplats = 100'000'000;

struct Splat {
  glm::vec3 center{0};
  glm::vec3 sigmas{0};  // Standard deviations along its own axes.
  glm::quat rotation{1, 0, 0, 0};
  float opacity = 1;
};

// Stored in blocks of columns, so that the renderer loads whole vectors.
class Splats {
 public:
  static constexpr size_t kBlockSize = 16;
  // Unused rows of the last block are zero, and so transparent.
  struct alignas(64) Block {
    float center[3][kBlockSize];
    float covariance[6][kBlockSize];  // xx, xy, xz, yy, yz, zz.
    float opacity[kBlockSize];
  };

  void Reserve(size_t count) { blocks_.reserve(count / kBlockSize + 1); }
  // Skips and counts a splat with a NaN, an infinity, a negative size or a zero quaternion.
  void Add(const Splat& splat);
  void CountInvalid() { ++invalid_count_; }
  // Removes the splats whose centres lie outside a ball, and returns how many.
  size_t Crop(glm::vec3 center, float radius);

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t invalid_count() const { return invalid_count_; }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }

  [[nodiscard]] glm::vec3 Center(size_t index) const {
    const auto& center = blocks_[index / kBlockSize].center;
    const size_t row = index % kBlockSize;
    return {center[0][row], center[1][row], center[2][row]};
  }
  [[nodiscard]] float Opacity(size_t index) const {
    return blocks_[index / kBlockSize].opacity[index % kBlockSize];
  }
  [[nodiscard]] glm::mat3 Covariance(size_t index) const;

 private:
  void Set(size_t index, glm::vec3 center, const glm::mat3& covariance, float opacity);

  std::vector<Block> blocks_;
  size_t size_ = 0;
  size_t invalid_count_ = 0;
};

}  // namespace splatcollide::scan
