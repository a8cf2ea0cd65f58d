#include "scene/surfel_cover.h"

#include <bit>
#include <optional>

#include "scene/fusion_constants.h"
#include "scene/open_patches.h"

namespace splatcollide {
namespace {

// Samples this many spacings apart leave no column out.
constexpr float kSampleStep = 0.75F;
// Rough surfels overlap enough to close the odd gap.
constexpr float kRoughSampleStep = 1;
// A patch that would need more samples than this is seen too nearly edge on to remember.
constexpr float kMaxSamplesPerPatch = 512;
// Further from the origin than this many spacings, a float cannot tell places in a column apart.
constexpr float kMaxColumn = 1 << 20;
// Layers of one tile lie within this many spacings of its anchor, which keeps its bounds tight.
constexpr float kLayerReach = 14;
// Two cells of the space grid, within which it cannot tell that a place was seen through.
constexpr float kSeenThroughHeight = 2 * SpaceGrid::kVoxelsPerCell;
constexpr float kLeastLoneFacing = 0.3F;
// How far a surfel may lie from the depth of the pixel under it, in spacings.
constexpr float kWitnessSlack = 0.6F;

// A phantom is a sample of a patch's plane where the pixels show no surface.
enum class Cover : uint8_t { kSolid, kPhantom, kDoubted, kMissing };

struct Sample {
  Vec3 point;
  Vec3 normal;
  int level;
};

struct Column {
  TileKey key;
  int lane;
};

int Floor(float value) {
  const int truncated = static_cast<int>(value);
  return truncated - (value < static_cast<float>(truncated) ? 1 : 0);
}

int DominantAxis(Vec3 normal) {
  const Vec3 size = glm::abs(normal);
  return size.x >= std::max(size.y, size.z) ? 0 : (size.y >= size.z ? 1 : 2);
}

class Coverer {
 public:
  Coverer(const FusionView& view, const SpaceGrid& space, size_t max_bytes, SurfelStore& store,
          FrameSurface& frame)
      : view_(view), space_(space), max_bytes_(max_bytes), store_(store), frame_(frame) {
    for (int level = 0; level < kLevelCount; ++level) {
      spacing_[level] = std::ldexp(view.patches.voxel_size, level);
      per_spacing_[level] = 1 / spacing_[level];
    }
  }

  void CoverFlatPatch(int u, int v) {
    const PatchGrid& patches = view_.patches;
    const auto at = [u, v](const std::array<Grid<float>, 3>& grids) {
      return Vec3(grids[0].At(u, v), grids[1].At(u, v), grids[2].At(u, v));
    };
    const Pixel first{kPatchSide * u, kPatchSide * v};
    Sample sample{patches.Center(u, v), patches.Normal(u, v),
                  patches.LevelAt(patches.depth.At(u, v))};
    if (!CanHold(sample)) {
      Record(Cover::kMissing, first, kPatchPixels);
      return;
    }
    const Vec3 side_u = at(patches.side_u);
    const Vec3 side_v = at(patches.side_v);
    const float per_step = per_spacing_[sample.level] / sample_step_;
    const float steps_u = glm::length(side_u) * per_step;
    const float steps_v = glm::length(side_v) * per_step;
    if (!((steps_u + 1) * (steps_v + 1) <= kMaxSamplesPerPatch)) {
      Record(Cover::kMissing, first, kPatchPixels);
      return;
    }
    const int count_u = static_cast<int>(steps_u) + 1;
    const int count_v = static_cast<int>(steps_v) + 1;
    const Vec3 step_u = side_u * (1 / static_cast<float>(count_u));
    const Vec3 step_v = side_v * (1 / static_cast<float>(count_v));
    const Vec3 corner = sample.point + 0.5F * (step_u + step_v - side_u - side_v);
    bool has_phantom = false;
    for (int j = 0; j < count_v; ++j) {
      for (int i = 0; i < count_u; ++i) {
        sample.point = corner + step_u * static_cast<float>(i) + step_v * static_cast<float>(j);
        const Cover cover = Ensure(sample);
        has_phantom = has_phantom || cover == Cover::kPhantom;
        Record(cover, first, kPatchPixels);
      }
    }
    if (has_phantom && !is_rough_) CoverRoughPatch(u, v);
  }

  // An edge, a crease or something thin: each pixel speaks for itself, and for others beside it.
  void CoverRoughPatch(int u, int v) {
    struct Spokesman {
      Vec3 point;
      Cover cover;
    };
    std::array<Spokesman, size_t{kPatchSide} * kPatchSide> spokesmen;
    size_t count = 0;
    const DepthImage& image = view_.image;
    // On rough depth four pixels do, one in each row, column and quarter of the patch.
    constexpr uint32_t kFourPixels = 0x4182;
    for (uint32_t bits = is_rough_ ? kFourPixels : 0xFFFF; bits != 0; bits &= bits - 1) {
      const int index = std::countr_zero(bits);
      const Pixel pixel{kPatchSide * u + index % kPatchSide, kPatchSide * v + index / kPatchSide};
      if (pixel.u >= image.camera().width || !frame_.IsSurface(image.At(pixel))) continue;
      const float depth = image.At(pixel);
      const Vec3 in_camera = image.RayInCamera(pixel.u, pixel.v) * depth;
      const int level = view_.patches.LevelAt(depth);
      const float near_squared = Square(sample_step_ * spacing_[std::min(level, kLevelCount - 1)]);
      size_t spokesman = 0;
      while (spokesman < count &&
             LengthSquared(spokesmen[spokesman].point - in_camera) > near_squared) {
        ++spokesman;
      }
      if (spokesman == count) spokesmen[count++] = {in_camera, EnsurePixel(pixel, level)};
      constexpr uint64_t kQuarter = 0x0303;
      Record(spokesmen[spokesman].cover, is_rough_ ? Pixel{pixel.u & ~1, pixel.v & ~1} : pixel,
             is_rough_ ? kQuarter : 1);
    }
  }

 private:
  void Record(Cover cover, Pixel first, uint64_t pixels) {
    if (cover <= Cover::kPhantom) return;
    (cover == Cover::kDoubted ? frame_.doubted : frame_.solid).pixels.Add(first, pixels);
  }

  [[nodiscard]] bool CanHold(const Sample& sample) const {
    return sample.level < kLevelCount && LengthSquared(sample.normal) > 0.5F &&
           MaxComponent(glm::abs(sample.point)) * per_spacing_[0] < kMaxColumn;
  }

  // On rough depth, a pixel near the plane of a flat patch beside it takes that patch's normal.
  [[nodiscard]] std::optional<Vec3> SteadyNormal(Pixel pixel, Vec3 point, int level) const {
    if (!is_rough_) return std::nullopt;
    const PatchGrid& patches = view_.patches;
    const float spacing = spacing_[std::min(level, kLevelCount - 1)];
    Vec3 sum(0);
    for (int i = 0; i < 9; ++i) {
      const int u = pixel.u / kPatchSide + i % 3 - 1;
      const int v = pixel.v / kPatchSide + i / 3 - 1;
      if (patches.depth.At(u, v) == 0) continue;
      const Vec3 offset = point - patches.Center(u, v);
      const Vec3 normal = patches.Normal(u, v);
      if (std::abs(glm::dot(normal, offset)) < fusion::kMinBand * spacing &&
          LengthSquared(offset) < Square(8 * spacing)) {
        sum += normal;
      }
    }
    return LengthSquared(sum) > 0.25F ? std::optional(glm::normalize(sum)) : std::nullopt;
  }

  Cover EnsurePixel(Pixel pixel, int level) {
    const Vec3 point = view_.image.PointAt(pixel);
    if (const std::optional<Vec3> steady = SteadyNormal(pixel, point, level)) {
      const Sample sample{point, *steady, level};
      return CanHold(sample) ? Ensure(sample) : Cover::kMissing;
    }
    const Footprint footprint = view_.image.FootprintAt(pixel);
    const Sample sample{point, footprint.normal, level};
    if (!CanHold(sample)) return Cover::kMissing;
    // On rough depth, a lone pixel seen edge on is most often the smear between two surfaces.
    if (is_rough_) return Facing(sample) < kLeastLoneFacing ? Cover::kDoubted : Ensure(sample);
    Cover cover = Ensure(sample);
    // A pixel wider than a column also fills the columns beside its centre.
    for (const Vec3 side : {footprint.along_u, footprint.along_v}) {
      if (LengthSquared(side) < Square(kSampleStep * spacing_[level])) continue;
      const int count =
          static_cast<int>(std::min(glm::length(side) * per_spacing_[level], 8.0F)) + 1;
      const Vec3 step = glm::normalize(side) * (0.5F * spacing_[level]);
      for (int i = -count; i <= count; ++i) {
        cover = std::max(
            cover, Ensure({sample.point + step * static_cast<float>(i), sample.normal, level}));
      }
    }
    return cover;
  }

  [[nodiscard]] Column ColumnOf(const Sample& sample, int axis, int level) const {
    const int i = Floor(sample.point[axis == 2 ? 0 : axis + 1] * per_spacing_[level]);
    const int j = Floor(sample.point[axis == 0 ? 2 : axis - 1] * per_spacing_[level]);
    return {{i >> 3, j >> 3, static_cast<uint8_t>(2 * axis + (sample.normal[axis] < 0 ? 1 : 0)),
             static_cast<uint8_t>(level)},
            (j & 7) * kBlockSide + (i & 7)};
  }

  // Neighbouring samples mostly fall in one tile, so the last answer for each axis is kept.
  std::span<SurfelStore::Slot* const> Layers(const TileKey& key) {
    Lookup& last = last_lookup_[key.axis()];
    if (last.key != key) last = {key, store_.Find(key)};
    return last.layers;
  }

  // Only surfels whose normal agrees with the sample's by `least_agreement` count.
  Cover Search(const Sample& sample, int axis, int level, float least_agreement = -1) {
    const auto [key, lane] = ColumnOf(sample, axis, level);
    const float band = view_.band * spacing_[sample.level];
    const float facing = std::abs(sample.normal[axis]);
    Cover cover = Cover::kMissing;
    for (const SurfelStore::Slot* slot : Layers(key)) {
      const SurfelTile& tile = slot->tile();
      // Asking the tile for its axis would cost a cache miss.
      if (std::abs(tile.Along(axis)[lane] - sample.point[axis]) * facing >= band) continue;
      if (least_agreement > -1 && glm::dot(tile.Normal(lane), sample.normal) < least_agreement)
        continue;
      if (tile.IsSolid(lane)) return Cover::kSolid;
      if (tile.IsUsed(lane)) cover = Cover::kDoubted;
    }
    return cover;
  }

  Cover Ensure(const Sample& sample) {
    const int dominant = DominantAxis(sample.normal);
    Cover cover = Search(sample, dominant, sample.level);
    if (cover == Cover::kSolid) return cover;
    for (int level = sample.level; level >= 0; --level) {
      if (!store_.HasLevel(level)) continue;
      for (int axis = 0; axis < 3; ++axis) {
        const bool searched = axis == dominant && level == sample.level;
        if (searched || std::abs(sample.normal[axis]) < fusion::kMinFacing) continue;
        // In a crease, the other face must not pass for this one.
        cover =
            std::min(cover, Search(sample, axis, level, is_rough_ || axis == dominant ? -1 : 0.9F));
        if (cover == Cover::kSolid) return cover;
      }
    }
    return cover == Cover::kMissing ? Insert(sample, dominant) : cover;
  }

  // The pixel under `point`, if it shows surface there. A patch's plane may instead be bridging a
  // small step, or a grazing pixel reaching past the end of its surface.
  [[nodiscard]] std::optional<Footprint> Witness(Vec3 point, float spacing) const {
    const DepthImage& image = view_.image;
    const ImagePoint projected = image.camera().Project(point);
    if (!image.camera().Sees(projected)) return std::nullopt;
    const Pixel pixel = Pixel::Holding(projected);
    if (!frame_.IsSurface(image.At(pixel))) return std::nullopt;
    const float slack = (kWitnessSlack + view_.patches.roughness) * spacing +
                        image.resolution().StepAt(projected.depth);
    if (std::abs(image.Sample(projected) - projected.depth) > slack) return std::nullopt;
    const Footprint footprint = image.FootprintAt(pixel);
    if (glm::distance(footprint.point, point) > footprint.Radius() + slack) return std::nullopt;
    return footprint;
  }

  // `like`, at a witnessed point. Smooth depth is truer than a patch's plane, which cuts corners,
  // so there the point slides along its ray onto the depth.
  [[nodiscard]] Sample OnDepth(Vec3 point, Sample like) const {
    const FrameCamera& camera = view_.image.camera();
    const ImagePoint projected = camera.Project(point);
    like.point =
        is_rough_ ? point
                  : glm::mix(camera.origin, point, view_.image.Sample(projected) / projected.depth);
    return like;
  }

  // The surface at the middle of the sample's column if the frame shows it there; otherwise, as at
  // a rim, the sample itself if the frame shows that.
  [[nodiscard]] std::optional<Sample> Place(const Sample& sample, int axis) const {
    const float spacing = spacing_[sample.level];
    const auto onto_plane = [axis](Vec3 place, Vec3 point, Vec3 normal) {
      place[axis] += glm::dot(normal, point - place) / normal[axis];
      return place;
    };
    const Vec3 column = (glm::floor(sample.point * per_spacing_[sample.level]) + 0.5F) * spacing;
    const Vec3 middle = onto_plane(column, sample.point, sample.normal);
    if (const std::optional<Footprint> there = Witness(middle, spacing)) {
      const float facing = std::copysign(1.0F, sample.normal[axis]) * there->normal[axis];
      // The pixel's own normal is the truer on a curve, and the patch's on rough depth.
      if (!is_rough_ && facing >= 0.5F && glm::dot(there->normal, sample.normal) > 0.7F) {
        return Sample{onto_plane(middle, there->point, there->normal), there->normal, sample.level};
      }
      if (std::abs(glm::dot(there->normal, there->point - middle)) <
          (0.2F + 4 * view_.patches.roughness) * spacing) {
        return OnDepth(middle, sample);
      }
    }
    return Witness(sample.point, spacing) ? std::optional(OnDepth(sample.point, sample))
                                          : std::nullopt;
  }

  [[nodiscard]] float Facing(const Sample& sample) const {
    return glm::dot(sample.normal,
                    NormalizeOr(view_.image.camera().origin - sample.point, Vec3(0)));
  }

  // Its pixels are too far apart in depth to interpolate, so only the frame can answer for it.
  [[nodiscard]] bool IsEdgeOn(const Sample& sample) const {
    return Facing(sample) * view_.image.jump() < 0.7F * view_.image.camera().Pitch();
  }

  // The most directions that saw any solid surface that the sample stands just in front of.
  [[nodiscard]] int VotesBehind(const Sample& sample) const {
    int votes = 0;
    for (int facing = 0; facing < 6; ++facing) {
      auto [key, lane] = ColumnOf(sample, facing / 2, sample.level);
      key.facing = static_cast<uint8_t>(facing);
      for (const SurfelStore::Slot* slot : store_.Find(key)) {
        const SurfelTile& tile = slot->tile();
        const float height =
            (sample.point[key.axis()] - tile.Heights()[lane]) * key.sign() / tile.spacing;
        if (tile.IsSolid(lane) && height > 0.3F && height < kSeenThroughHeight) {
          votes = std::max(votes, std::popcount(static_cast<uint32_t>(tile.seen_from[lane])));
        }
      }
    }
    return votes;
  }

  [[nodiscard]] bool IsDoubted(const Sample& surfel) const {
    if (space_.IsSurelyEmpty(surfel.point)) return true;
    if (AnyMeets(view_.supports, {surfel.point, surfel.point}) && VotesBehind(surfel) > 0)
      return true;
    // The directions that saw a surface just behind this place saw through it.
    return is_rough_ && VotesBehind(surfel) >= fusion::kVotesToTrust;
  }

  Cover Insert(const Sample& sample, int axis) {
    const std::optional<Sample> placed = Place(sample, axis);
    if (!placed) return IsEdgeOn(sample) ? Cover::kMissing : Cover::kPhantom;
    const Sample& surfel = *placed;
    const Column column = ColumnOf(sample, axis, sample.level);
    const auto [key, lane] = column;
    const float spacing = spacing_[sample.level];
    const std::span layers = Layers(key);
    const auto has_room = [&](const SurfelStore::Slot* slot) {
      return !slot->tile().IsUsed(column.lane) &&
             std::abs(slot->tile().anchor[axis] - sample.point[axis]) < kLayerReach * spacing;
    };
    const auto roomy = std::ranges::find_if(layers, has_room);
    SurfelStore::Slot* home = roomy == layers.end() ? nullptr : *roomy;
    if (home == nullptr) {
      if (store_.bytes() + SurfelStore::kBytesPerTile > max_bytes_) return Cover::kMissing;
      home = &store_.AddTile(key, spacing, sample.point);
      last_lookup_ = {};
    }

    const bool doubted = IsDoubted(surfel);
    const Vec3 camera = view_.image.camera().origin;
    const Vec3 normal = glm::normalize(surfel.normal);
    const float distance = std::max(glm::distance(camera, surfel.point), FrameCamera::kMinDepth);
    SurfelTile& tile = home->Edit(!doubted);
    tile.x[lane] = doubted ? kNowhere : surfel.point.x;
    tile.true_x[lane] = surfel.point.x;
    tile.y[lane] = surfel.point.y;
    tile.z[lane] = surfel.point.z;
    tile.normal_x[lane] = normal.x;
    tile.normal_y[lane] = normal.y;
    tile.normal_z[lane] = normal.z;
    tile.weight[lane] =
        VoteWeight(glm::dot(normal, camera - surfel.point) / distance, distance * per_spacing_[0]);
    tile.seen_from[lane] = DirectionBit(tile, camera);
    tile.rough = tile.rough || is_rough_;
    tile.missed_from[lane] = 0;
    tile.streak[lane] = doubted ? 1 : 0;
    home->chunk().last_seen_frame = view_.frame_id;
    return doubted ? Cover::kDoubted : Cover::kSolid;
  }

  struct Lookup {
    TileKey key{.level = kLevelCount};  // Matches no tile.
    std::span<SurfelStore::Slot* const> layers;
  };

  const FusionView& view_;
  const SpaceGrid& space_;
  size_t max_bytes_;
  SurfelStore& store_;
  FrameSurface& frame_;
  bool is_rough_ = view_.patches.IsRough();
  float sample_step_ = is_rough_ ? kRoughSampleStep : kSampleStep;
  std::array<float, kLevelCount> spacing_{};
  std::array<float, kLevelCount> per_spacing_{};
  std::array<Lookup, 3> last_lookup_;
};

}  // namespace

void CoverFrame(const FusionView& view, const ShownSurfels& shown, const SpaceGrid& space,
                size_t max_bytes, SurfelStore& store, FrameSurface& frame) {
  const PatchGrid& patches = view.patches;
  frame.solid.pixels.Reset(view.image.camera(), false);
  frame.doubted.pixels.Reset(view.image.camera(), false);
  const float close_up = fusion::kCloseUpRange * patches.voxel_size;
  for (int v = 0; v < patches.nearest.height() && frame.survey.diagnostics.min_depth < close_up;
       ++v) {
    for (int u = 0; u < patches.nearest.width(); ++u) {
      if (patches.nearest.At(u, v) < close_up)
        frame.solid.pixels.Add({kPatchSide * u, kPatchSide * v}, kPatchPixels);
    }
  }
  Coverer coverer(view, space, max_bytes, store, frame);
  const std::vector<PatchIndex> open = FindOpenPatches(view, shown, frame);
  // Flat patches go first, because their normals are the better ones.
  for (const auto [u, v] : open) {
    if (patches.depth.At(u, v) > 0) coverer.CoverFlatPatch(u, v);
  }
  for (const auto [u, v] : open) {
    if (patches.depth.At(u, v) == 0) coverer.CoverRoughPatch(u, v);
  }
}

}  // namespace splatcollide
