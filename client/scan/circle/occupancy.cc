#include "scan/circle/occupancy.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <glm/gtx/component_wise.hpp>
#include <numbers>
#include <utility>

#include "scan/sampling.h"

namespace splatcollide::scan {
namespace {

constexpr size_t kMaxSampledSplats = 50'000;
constexpr float kCells = 600'000;
constexpr float kMaxCellsPerSide = 192;
// The opaque area, in cell faces, that makes a cell solid. It is low so that a surface which only
// clips a cell leaves no hole.
constexpr float kSolidCover = 0.15F;
constexpr int kMaxSamplesPerSplat = 256;
constexpr uint8_t kFar = 255;

float Trace(const glm::mat3& m) { return m[0][0] + m[1][1] + m[2][2]; }

// Seen face on, a splat covers 2 pi s1 s2; the sum of the 2x2 minors is about (s1 s2)^2.
float OpaqueArea(const glm::mat3& c, float opacity) {
  const float minors = c[0][0] * c[1][1] + c[0][0] * c[2][2] + c[1][1] * c[2][2] -
                       c[0][1] * c[0][1] - c[0][2] * c[0][2] - c[1][2] * c[1][2];
  const float area = 2 * std::numbers::pi_v<float> * std::sqrt(minors) * opacity;
  return std::isfinite(area) ? area : 0;
}

struct Sample {
  [[nodiscard]] glm::vec3 At(double share) {
    return {Quantile(coordinates[0], share), Quantile(coordinates[1], share),
            Quantile(coordinates[2], share)};
  }

  std::vector<glm::vec3> centers;
  std::array<std::vector<float>, 3> coordinates;
  std::vector<float> areas;  // Each with that of the splats it stands for.
  float typical_sigma = 0;
};

Sample SampleSplats(const Splats& splats) {
  Sample sample;
  std::vector<float> sigmas;
  const size_t count = std::min(splats.size(), kMaxSampledSplats);
  for (size_t i = 0; i < count; ++i) {
    const size_t index = i * splats.size() / count;
    sample.centers.push_back(splats.Center(index));
    for (int k = 0; k < 3; ++k) sample.coordinates[k].push_back(sample.centers.back()[k]);
    sample.areas.push_back(OpaqueArea(splats.Covariance(index), splats.Opacity(index)) *
                           static_cast<float>(splats.size()) / static_cast<float>(count));
    sigmas.push_back(std::sqrt(Trace(splats.Covariance(index))));
  }
  sample.typical_sigma = Quantile(sigmas, 0.5);
  return sample;
}

// L with L L^T = m, where m is made a little thicker so that flat splats have one.
glm::mat3 Cholesky(glm::mat3 m) {
  m += glm::mat3(1e-4F * Trace(m));
  glm::mat3 factor(0);
  for (int i = 0; i < 3; ++i) {
    factor[i] = m[i] / std::sqrt(m[i][i]);
    m -= glm::outerProduct(factor[i], factor[i]);
  }
  return factor;
}

// Offsets in standard deviations, roughly as a Gaussian without its faint tails.
std::vector<glm::vec3> GaussianOffsets() {
  std::vector<glm::vec3> offsets = {glm::vec3(0)};
  for (size_t i = 0; offsets.size() < kMaxSamplesPerSplat; ++i) {
    const glm::vec3 offset = PointInCube(i) * 2.0F - 1.0F;
    const float length = glm::length(offset);
    if (length > 0 && length < 1) offsets.push_back(offset * (1.2F + 1.3F * length * length));
  }
  return offsets;
}

}  // namespace

Extent MeasureExtent(const Splats& splats) {
  Sample sample = SampleSplats(splats);
  const glm::vec3 center = sample.At(0.5);
  std::vector<float> distances;
  for (const glm::vec3 point : sample.centers) distances.push_back(glm::distance(point, center));
  // A plain floor around a detailed subject has few splats, but it covers much.
  const auto is_gap = [&](float radius) {
    size_t count = 0;
    float area = 0;
    for (size_t i = 0; i < distances.size(); ++i) {
      if (distances[i] <= radius || distances[i] > 2 * radius) continue;
      ++count;
      area += sample.areas[i];
    }
    return count <= distances.size() / 200 && area < 2 * radius * radius;
  };
  // Grow until a doubling of the radius finds next to nothing. A background that thins out with no
  // such gap is cut at a multiple of the radius that holds most splats.
  std::vector<float> ranked = distances;
  const float limit = 3 * Quantile(ranked, 0.8);
  const Ball core{center, Quantile(ranked, 0.5)};
  float radius = std::max({core.radius, 1e-3F * limit, 1e-12F});
  while (radius < limit && !is_gap(radius)) radius *= 1.1F;
  return {core, {center, std::min(2 * radius, limit) + 3 * sample.typical_sigma}};
}

Occupancy::Occupancy(const Splats& splats) {
  // Stray splats must not stretch the grid.
  Sample sample = SampleSplats(splats);
  const float slack = 0.15F * glm::compMax(sample.At(0.99) - sample.At(0.01));
  const glm::vec3 low = glm::max(sample.At(0), sample.At(0.01) - slack) - sample.typical_sigma;
  const glm::vec3 high = glm::min(sample.At(1), sample.At(0.99) + slack) + sample.typical_sigma;
  const glm::vec3 extent = high - low;
  cell_size_ = std::max(
      {std::cbrt(glm::compMul(extent) / kCells), glm::compMax(extent) / kMaxCellsPerSide, 1e-12F});
  origin_ = low - (kBorder + 1) * cell_size_;
  size_ = glm::ivec3(extent / cell_size_) + 2 * kBorder + 3;

  const std::vector<float> cover = MeasureCover(splats);
  clearance_.assign(cover.size(), kFar);
  std::vector<int> solid_indices;
  for (int i = 0; i < static_cast<int>(cover.size()); ++i) {
    if (cover[i] < kSolidCover) continue;
    clearance_[i] = 0;
    solid_indices.push_back(i);
    solids_.push_back(glm::vec3(Cell(i)) + 0.5F);
  }
  SpreadClearance(std::move(solid_indices));
  LabelSpaces();
}

std::vector<float> Occupancy::MeasureCover(const Splats& splats) const {
  const std::vector<glm::vec3> offsets = GaussianOffsets();
  std::vector<float> cover(glm::compMul(size_));
  const auto add = [&](glm::vec3 point, float area) {
    if (Contains(point - float{kBorder}) && Contains(point + float{kBorder})) {
      cover[Index(point)] += area;
    }
  };
  for (size_t i = 0; i < splats.size(); ++i) {
    const glm::vec3 center = (splats.Center(i) - origin_) / cell_size_;
    const glm::mat3 c = splats.Covariance(i) / (cell_size_ * cell_size_);
    const float area = OpaqueArea(c, splats.Opacity(i));
    if (area == 0) continue;
    const int count = static_cast<int>(std::min(1 + 24 * Trace(c), float{kMaxSamplesPerSplat}));
    if (count == 1) {
      add(center, area);
      continue;
    }
    const glm::mat3 spread = Cholesky(c);
    for (int k = 0; k < count; ++k) {
      add(center + spread * offsets[k], area / static_cast<float>(count));
    }
  }
  return cover;
}

void Occupancy::SpreadClearance(std::vector<int> front) {
  for (size_t next = 0; next < front.size(); ++next) {
    const glm::ivec3 cell = Cell(front[next]);
    const int clearance = std::min(clearance_[front[next]] + 1, kFar - 1);
    const glm::ivec3 low = glm::max(cell - 1, 0);
    const glm::ivec3 high = glm::min(cell + 1, size_ - 1);
    for (int z = low.z; z <= high.z; ++z) {
      for (int y = low.y; y <= high.y; ++y) {
        for (int i = Index({low.x, y, z}); i <= Index({high.x, y, z}); ++i) {
          if (clearance_[i] != kFar) continue;
          clearance_[i] = static_cast<uint8_t>(clearance);
          front.push_back(i);
        }
      }
    }
  }
}

void Occupancy::LabelSpaces() {
  const int count = static_cast<int>(clearance_.size());
  spaces_.assign(count, 0);
  std::vector<int> stack;
  int label = kOutside;
  // A step off the end of a row wraps from border to border, which is all one space.
  const auto visit = [&](int i) {
    if (i < 0 || i >= count || spaces_[i] != 0 || clearance_[i] < 2) return;
    spaces_[i] = label;
    stack.push_back(i);
  };
  for (int seed = 0; seed < count; ++seed) {
    visit(seed);
    if (stack.empty()) continue;
    while (!stack.empty()) {
      const int i = stack.back();
      stack.pop_back();
      for (const int stride : {1, size_.x, size_.x * size_.y}) {
        visit(i - stride);
        visit(i + stride);
      }
    }
    ++label;
  }
}

std::optional<float> Occupancy::Cast(glm::vec3 origin, glm::vec3 direction,
                                     float max_distance) const {
  constexpr float kFinestStep = 0.4F;
  float distance = 0;
  for (int k = 0; k < 3; ++k) {
    const float inverse = 1 / std::copysign(std::max(std::abs(direction[k]), 1e-9F), direction[k]);
    const float a = (1 - origin[k]) * inverse;
    const float b = (size()[k] - 1 - origin[k]) * inverse;
    distance = std::max(distance, std::min(a, b));
    max_distance = std::min(max_distance, std::max(a, b));
  }
  while (distance < max_distance) {
    const int clearance = Clearance(origin + distance * direction);
    if (clearance == 0) return distance;
    distance += std::max(static_cast<float>(clearance - 1), kFinestStep);
  }
  return std::nullopt;
}

glm::vec3 Occupancy::Normal(glm::vec3 point) const {
  glm::vec3 sum(0);
  for (int i = 0; i < 125; ++i) {
    const glm::vec3 offset(glm::ivec3(i % 5, i / 5 % 5, i / 25) - 2);
    if (Clearance(point + offset) == 0) sum -= offset;
  }
  return sum == glm::vec3(0) ? sum : glm::normalize(sum);
}

}  // namespace splatcollide::scan
