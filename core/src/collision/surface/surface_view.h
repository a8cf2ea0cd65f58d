// The memory and the latest frames as one surface, answering for points and rays.
#pragma once

#include <array>
#include <optional>

#include "collision/samples/sample_search.h"
#include "collision/samples/vicinity.h"
#include "collision/surface/solid_surface.h"
#include "scene/scene_state.h"

namespace splatcollide {

struct NearestPlace : SurfaceContact {
  // Whether the surface alone tells which side the point is on. Past a rim it may not.
  bool side_known = true;
};

class SurfaceView {
 public:
  enum class For : uint8_t { kQueries, kBodies };

  SurfaceView(const SceneState& scene, For audience);

  // Rows of a batch that are taken together. More would spread over too many blocks, and for fewer
  // it does not pay to list those blocks.
  static constexpr size_t kMostInBundle = 32;
  static constexpr size_t kFewestInBundle = 8;

  // Calls work(view) with a view that gives the same answers, and sooner for points in the region.
  void FocusOn(const Aabb& region, absl::FunctionRef<void(const SurfaceView&)> work) const;

  [[nodiscard]] const SceneState& scene() const { return scene_; }
  [[nodiscard]] For audience() const { return audience_; }
  // The memory's tree comes first.
  [[nodiscard]] std::span<const TreeLink> trees() const { return {trees_.data(), tree_count_}; }

  [[nodiscard]] std::optional<NearestPlace> Nearest(Vec3 point, float reach) const;
  // Where the frame's pixels lie far apart, a search may fall between them. This looks instead at
  // the surface under the point's own pixel.
  [[nodiscard]] std::optional<NearestPlace> NearestBetweenPixels(Vec3 point, float reach) const;
  [[nodiscard]] Hit Raycast(Vec3 origin, Vec3 direction, float max_distance) const;
  // The same for up to kMostInBundle rays, with unit directions and lengths up to kFarthest.
  void Raycast(std::span<const Ray> rays, std::span<Hit> hits) const;
  [[nodiscard]] Hit RaycastMemory(Vec3 origin, Vec3 direction, float max_distance) const;

  [[nodiscard]] SurfaceSample Describe(const FoundSample& sample) const;
  // How far the frame's nearest sample may be from its surface near `point`, at most angles.
  [[nodiscard]] float PixelSlack(Vec3 point) const;

 private:
  struct Disc;  // Where a ray meets a surfel.

  [[nodiscard]] std::span<const FrameSurface* const> frames() const {
    return {frames_.data(), frame_count_};
  }
  [[nodiscard]] NearestPlace RefineInMemory(const FoundSample& sample, Vec3 point) const;
  // These two go on from what the ray has met so far. `vicinity` is null, or holds the ray.
  [[nodiscard]] Hit RefineRay(const Ray& ray, Disc disc, const Vicinity* vicinity) const;
  void MeetFrames(const Ray& ray, Hit& hit) const;
  [[nodiscard]] std::optional<Vicinity> VicinityOf(const Bundle& bundle) const;

  const SceneState& scene_;
  For audience_;
  TreeLink memory_;
  const Vicinity* vicinity_ = nullptr;  // Of the memory.
  std::array<TreeLink, 1 + 2 * Scene::kMaxSources> trees_;
  size_t tree_count_ = 0;
  std::array<const FrameSurface*, Scene::kMaxSources> frames_;  // Those with pixels that count.
  size_t frame_count_ = 0;
};

}  // namespace splatcollide
