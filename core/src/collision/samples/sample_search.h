// Searches of a sample tree, which must not be empty.
#pragma once

#include <absl/functional/function_ref.h>

#include <tuple>

#include "collision/samples/vicinity.h"
#include "geometry/convex.h"
#include "scene/field/field.h"
#include "splatcollide/scene.h"

namespace splatcollide {

// No two places are this far apart. An endless reach would meet the lanes that hold no sample.
inline constexpr float kFarthest = 8 * kMaxCoordinate;

// So slow a motion crosses nothing, and its inverse is still finite.
inline constexpr float kSlowestSpeed = 1e-18F;
inline float InverseSpeed(float speed) {
  return 1 / std::copysign(std::max(std::abs(speed), kSlowestSpeed), speed);
}

// A sample, and how far it is by the search's measure. Searches only ever replace it by a nearer.
struct FoundSample {
  explicit operator bool() const { return block != nullptr; }
  [[nodiscard]] Vec3 Point() const { return block->Point(lane); }
  [[nodiscard]] Vec3 Normal() const {  // Of a surfel.
    return static_cast<const SurfelBlock&>(*block).Normal(lane);
  }
  [[nodiscard]] bool Has(PackedNormal flag) const {
    return (static_cast<const SurfelBlock&>(*block).normals[lane] & flag) != 0;
  }
  // An order for samples that are equally far, so that no answer depends on the order of a search.
  [[nodiscard]] bool LosesTieTo(Vec3 other) const {
    return block != nullptr && std::tie(other.x, other.y, other.z) <
                                   std::tie(block->x[lane], block->y[lane], block->z[lane]);
  }

  const SampleBlock* block = nullptr;
  int lane = 0;
  float distance = kInfinity;
};

// A surfel counts as within `reach` if its disc may be.
void FindNearestSample(TreeLink tree, Vec3 point, float reach, FoundSample& nearest);
void FindNearestSample(const SubtreeList& list, Vec3 point, float reach, FoundSample& nearest);
// By signed distance from the piece's core, which must not be a point.
void FindNearestSample(TreeLink tree, const Convex& convex, float reach, FoundSample& nearest);
// Reports the nearest of each part of a block that is about 4 samples wide. A hull's distances are
// lower bounds.
void FindSamplesNear(TreeLink tree, const Convex& convex, float reach,
                     absl::FunctionRef<void(std::span<const FoundSample>)> visit_block);

// The weighted mean of the surfels around a place that face one way.
struct SurfelBlend {
  Vec3 center{0};
  Vec3 normal{0};
  // How far `query` is in front of the surfels there that face another way; -inf with none.
  float before_others = -kInfinity;
};
// In each surfel's own spacings, so that a fine and a coarse patch weigh the same where they meet.
// It is wide enough that a plane always has surfels all round.
inline constexpr float kBlendRadius = 1.6F;
// In the seed's spacings, past the blocks' bounds, which hold the discs. A neighbouring block may
// be twice as coarse.
inline constexpr float kBlendReach = 2 * (kBlendRadius - kDiscRadius);
SurfelBlend BlendSurfels(TreeLink tree, const FoundSample& seed, Vec3 place, Vec3 query);
SurfelBlend BlendSurfels(const SubtreeList& list, const FoundSample& seed, Vec3 place, Vec3 query);

// The first surfel whose disc a ray meets from the front, past `from`. Rays have directions of unit
// length, and reach no further than kFarthest.
FoundSample CastAtSurfels(TreeLink tree, const Ray& ray, float from);
void CastAtSurfels(const SubtreeList& list, std::span<const Ray> rays,
                   std::span<FoundSample> firsts);
// The first sample that a moving piece meets before `first.distance`, of those that `blocks` it.
void SweepAtSamples(TreeLink tree, const Convex& convex, Vec3 direction,
                    absl::FunctionRef<bool(const FoundSample&)> blocks, FoundSample& first);

}  // namespace splatcollide
