// Each direction that much of the surface faces is tried as up, both ways round. The right one has
// a floor that lies under everything, with either sky or a room's height above it, and with the
// furniture at the bottom.
#include "scan/ground/ground.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "scan/ground/layers.h"
#include "scan/sampling.h"

namespace splatcollide::scan {
namespace {

constexpr size_t kMaxAxes = 4;
constexpr float kMinAxisShare = 0.005F;
constexpr float kSameAxisCosine = 0.978F;  // 12 degrees.
constexpr float kOtherAxisCosine = 0.9F;   // 26 degrees.
// The top of a ball holds 1%, and a street between walls ten times as high as it is wide 5%.
constexpr float kMinFloorShare = 0.015F;
constexpr float kWholeCover = 0.85F;  // Above this, differences are noise.
constexpr float kRoofedCover = 0.4F;  // Of the floor's.
constexpr float kSureMargin = 1.03F;
constexpr float kUsualUpBonus = 0.005F;

// The modes of the normals, by mean shift (Fukunaga and Hostetler, 1975).
std::vector<glm::vec3> FindAxes(const SurfaceSample& sample) {
  constexpr size_t kNormals = 10'000;
  constexpr size_t kSeeds = 200;
  constexpr int kShifts = 5;
  std::vector<glm::vec3> normals;
  for (const SurfacePoint& point : Thin(sample.points, kNormals)) {
    if (point.normal != glm::vec3(0)) normals.push_back(point.normal);
  }
  const auto pull_on = [&](glm::vec3 axis) {
    glm::vec3 sum(0);
    for (const glm::vec3 normal : normals) {
      const float cosine = glm::dot(normal, axis);
      if (std::abs(cosine) > kSameAxisCosine) sum += cosine > 0 ? normal : -normal;
    }
    return sum;
  };
  std::vector<glm::vec3> axes;
  while (axes.size() < kMaxAxes) {
    glm::vec3 pull(0);
    for (const glm::vec3 seed : Thin(normals, kSeeds)) {
      if (const glm::vec3 sum = pull_on(seed); glm::length(sum) > glm::length(pull)) pull = sum;
    }
    if (glm::length(pull) < kMinAxisShare * kNormals) break;
    for (int shift = 0; shift < kShifts; ++shift) pull = pull_on(glm::normalize(pull));
    const glm::vec3 axis = axes.emplace_back(glm::normalize(pull));
    std::erase_if(normals,
                  [&](glm::vec3 n) { return std::abs(glm::dot(n, axis)) > kOtherAxisCosine; });
  }
  return axes;
}

float Roofing(const Layers& layers) {
  return layers.floor_cover > 0 ? std::min(layers.ceiling_cover / layers.floor_cover, 1.0F) : 0;
}

// Open sky is a little likelier than any ceiling, which might be the wall across a street. A true
// ceiling has walls under it, and is most often near 2.8 m high. If the scale is wrong, it still
// tends to be nearer than the walls are to each other.
float CeilingLikelihood(const Layers& layers, float units_per_meter) {
  constexpr float kOpenSky = 0.9F;
  constexpr float kOddHeight = 0.55F;
  constexpr float kUsualHeight = 0.8F;
  constexpr float kUsualMeters = 2.8F;
  constexpr float kUsualSpread = 0.35F;  // Of the height's logarithm.
  constexpr float kLowerIsLikelier = 0.03F;
  constexpr float kUsualWallShare = 0.25F;
  if (layers.ceiling_height <= 0) return kOpenSky;
  const float oddness = std::log(layers.ceiling_height / (kUsualMeters * units_per_meter));
  const float by_height =
      std::lerp(kOddHeight, kUsualHeight, std::exp(-std::pow(oddness / kUsualSpread, 2.0F))) *
      std::exp(-kLowerIsLikelier * oddness);
  const float by_walls = std::lerp(0.5F, 1.0F, std::min(layers.on_walls / kUsualWallShare, 1.0F));
  return std::lerp(kOpenSky, by_height * by_walls, Roofing(layers));
}

// What is part of no candidate's floor: all but the scene's outer shell.
std::vector<glm::vec3> FindContents(const SurfaceSample& sample,
                                    const std::vector<Layers>& candidates) {
  std::vector<glm::vec3> contents;
  for (const SurfacePoint& point : sample.points) {
    const auto holds = [&](const Layers& layers) {
      return layers.on_floor >= kMinFloorShare &&
             std::abs(layers.HeightOf(point.position)) < 2 * layers.thickness;
    };
    if (std::ranges::none_of(candidates, holds)) contents.push_back(point.position);
  }
  return contents;
}

// From 1 if all contents lie on the floor to -1 if all hang from the ceiling.
float Lowness(const SurfaceSample& sample, const std::vector<glm::vec3>& contents,
              const Layers& layers) {
  constexpr float kNegligibleShare = 0.005F;
  const float top = layers.ceiling_height;
  float sum = 0;
  float count = kNegligibleShare * static_cast<float>(sample.points.size());
  for (const glm::vec3 position : contents) {
    const float height = layers.HeightOf(position);
    if (height <= 0 || height >= top) continue;
    sum += 1 - 2 * height / top;
    ++count;
  }
  return sum / count;
}

Ground ToGround(const Layers& layers, bool is_sure) {
  return {.up = layers.up,
          .point = layers.floor_point,
          .share = layers.on_floor,
          .is_sure = is_sure,
          .ceiling_height = Roofing(layers) >= kRoofedCover ? std::optional(layers.ceiling_height)
                                                            : std::nullopt};
}

}  // namespace

std::optional<Ground> FindGround(const SurfaceSample& sample, float units_per_meter,
                                 glm::vec3 usual_up) {
  // Enough to tell a floor from its ceiling, and too little to turn a room onto the wall that its
  // furniture stands against.
  constexpr float kLownessWeight = 0.25F;
  std::vector<Layers> candidates;
  for (const glm::vec3 axis : FindAxes(sample)) {
    for (const glm::vec3 up : {axis, -axis}) candidates.push_back(FindLayers(sample, up));
  }
  const std::vector<glm::vec3> contents = FindContents(sample, candidates);
  const Layers* best = nullptr;
  float best_score = 0;
  float second_score = 0;
  for (const Layers& layers : candidates) {
    if (layers.on_floor < kMinFloorShare) continue;
    const float score = std::min(layers.own_floor_cover, kWholeCover) *
                        std::pow(1 - layers.under_floor, 3.0F) *
                        CeilingLikelihood(layers, units_per_meter) *
                        (1 + kLownessWeight * Roofing(layers) * Lowness(sample, contents, layers)) *
                        (1 + kUsualUpBonus * glm::dot(layers.up, usual_up));
    second_score = std::max(second_score, std::min(score, best_score));
    if (score > best_score) std::tie(best, best_score) = std::pair(&layers, score);
  }
  if (best == nullptr) return std::nullopt;
  return ToGround(*best, best_score > kSureMargin * second_score);
}

Ground FindGroundAlong(const SurfaceSample& sample, glm::vec3 up) {
  Ground ground = ToGround(FindLayers(sample, up), true);
  ground.up = up;
  return ground;
}

}  // namespace splatcollide::scan
