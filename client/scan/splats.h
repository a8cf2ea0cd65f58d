// Gaussian splats, reduced to what depth needs and a base colour.
#pragma once

#include <cstddef>
#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>
#include <glm/gtc/type_precision.hpp>
#include <vector>

namespace splatcollide::scan {

// Bounds the memory that a file can ask for, and keeps indices within 32 bits.
inline constexpr size_t kMaxSplats = 100'000'000;

struct Splat {
  glm::vec3 center{0};
  glm::vec3 sigmas{0};  // Standard deviations along its own axes.
  glm::quat rotation{1, 0, 0, 0};
  float opacity = 1;
  glm::vec3 color{0.5F};  // Red, green and blue, from 0 to 1.
};

// The value of the spherical harmonic of degree 0. Files store colour as its coefficient.
inline constexpr float kHarmonic0 = 0.28209479F;
inline glm::vec3 ColorOfHarmonic(glm::vec3 coefficients) {
  return 0.5F + kHarmonic0 * coefficients;
}

// Stored in blocks of columns, so that the renderer loads whole vectors.
class Splats {
 public:
  static constexpr size_t kBlockSize = 16;
  static constexpr size_t kGroupSize = 128;  // Splats that the renderer skips together.
  // Unused rows of the last block are zero, and so transparent.
  struct alignas(64) Block {
    float center[3][kBlockSize];
    float covariance[6][kBlockSize];  // xx, xy, xz, yy, yz, zz.
    float opacity[kBlockSize];
  };

  void Reserve(size_t count);
  // Skips and counts a splat with a NaN, an infinity, a negative size or a zero quaternion.
  void Add(const Splat& splat);
  // As above, for a splat that an affine map places in the scene.
  void Add(const Splat& splat, const glm::mat4& placement);
  void CountInvalid() { ++invalid_count_; }
  // Removes the splats whose centres lie outside a ball, and returns how many.
  size_t Crop(glm::vec3 center, float radius);
  // Puts neighbours in space next to each other, so that a view can skip whole runs of splats.
  void SortByPlace();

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
  // With its axes in order of length, the shortest first.
  [[nodiscard]] Splat At(size_t index) const;

 private:
  void Set(size_t index, glm::vec3 center, const glm::mat3& covariance, float opacity);

  std::vector<Block> blocks_;
  std::vector<glm::u8vec3> colors_;
  size_t size_ = 0;
  size_t invalid_count_ = 0;
};

}  // namespace splatcollide::scan
