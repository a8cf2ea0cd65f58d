#include "scene/frames/unexplained.h"

#include <algorithm>

namespace splatcollide {
namespace {

// In the sensor's pixels: one of each patch is looked up, and newcomers are followed by tile.
constexpr int kPatchSide = 2;
constexpr int kNewcomerSide = Attention::kSide;
constexpr int kPrefetchAhead = 4 * kNewcomerSide;
// With fewer doubted patches than this, a tile shows noise.
constexpr int kFewestPatches = 3;

enum class Verdict : uint8_t { kExplained, kLacking, kDoubted };

class Explainer {
 public:
  Explainer(const Explanation& explanation, FieldDraft& draft, FrameSurface& frame)
      : task_(explanation),
        sensor_(explanation.sensor),
        image_(sensor_.image),
        draft_(draft),
        frame_(frame),
        is_exact_(task_.resolution.NoiseAt(kInfinity).IsExact()) {}

  std::shared_ptr<const Newcomers> Run() {
    frame_.solid.pixels.Reset(frame_.image->camera(), false);
    frame_.doubted.pixels.Reset(frame_.image->camera(), false);
    auto newcomers = std::make_shared<Newcomers>(image_.camera().Thinned(kNewcomerSide));
    for (int v = 0; v < image_.camera().height; v += kNewcomerSide) {
      for (int u = 0; u < image_.camera().width; u += kNewcomerSide) {
        Prefetch({u + kPrefetchAhead, v});
        newcomers->tiles.push_back(JudgeTile({u, v}));
      }
    }
    return std::ranges::any_of(newcomers->tiles, &Newcomers::Tile::frames) ? newcomers : nullptr;
  }

 private:
  // Waiting for pixels would take a third of the time here. A row of a tile is one cache line.
  void Prefetch(Pixel first) const {
    for (int row = 0; row < kNewcomerSide; ++row) {
      __builtin_prefetch(&sensor_.planes.At(first.u, first.v + row));
    }
  }

  Newcomers::Tile JudgeTile(Pixel first) {
    constexpr int kAcross = kNewcomerSide / kPatchSide;
    if (IsPlainlyExplained(first)) return {};
    std::array<Pixel, size_t{kAcross} * kAcross> doubted;
    size_t count = 0;
    for (int i = 0; i < kAcross * kAcross; ++i) {
      const std::optional<Pixel> pixel =
          NearestIn({first.u + i % kAcross * kPatchSide, first.v + i / kAcross * kPatchSide});
      const Verdict verdict = pixel ? Judge(*pixel) : Verdict::kExplained;
      if (verdict == Verdict::kDoubted) doubted[count++] = *pixel;
      // With a margin, so that it overlaps what memory holds.
      if (verdict == Verdict::kLacking ||
          (is_exact_ && pixel && verdict == Verdict::kExplained && EndsAtASlant(*pixel))) {
        AddPatch(*pixel, 1, frame_.solid);
      }
    }
    if (count == 0) return {};
    const Vec3 middle = PointAt(doubted[count / 2]);
    const int frames_before = task_.before != nullptr ? task_.before->FramesNear(middle) : 0;
    const int frames = std::min(frames_before + 1, UINT8_MAX);
    const bool is_trusted = frames >= fusion::kFramesToTrust;
    for (const Pixel pixel : std::span(doubted).first(count)) {
      AddPatch(pixel, 0, is_trusted ? frame_.solid : frame_.doubted);
      if (is_trusted) HideBehind(pixel);
    }
    if (count < kFewestPatches) return {};
    return {sensor_.DepthAt(doubted[count / 2]), static_cast<uint8_t>(frames)};
  }

  // In a tile of nearly one depth nothing thin can hide, so a few pixels speak for it.
  bool IsPlainlyExplained(Pixel first) {
    constexpr int kLevel = std::countr_zero(unsigned{kNewcomerSide});
    if (sensor_.closeness.size() <= kLevel) return false;
    const Pixel tile{first.u >> kLevel, first.v >> kLevel};
    const float farthest = sensor_.farthest[kLevel].At(tile.u, tile.v);
    const float closest = sensor_.closeness[kLevel].At(tile.u, tile.v);
    if (closest == 0) return true;
    // An exact frame may end at a slant within a smaller range.
    if (farthest * closest > 1 + (is_exact_ ? 0.5F : 2) * fusion::kThinGap) return false;
    if (task_.is_complete && task_.attention.IsStillExplained(tile)) return true;
    return std::ranges::all_of(
        std::array<Pixel, 4>{{{1, 2}, {5, 1}, {2, 6}, {6, 5}}}, [&](Pixel at) {
          const Pixel pixel{first.u + at.u, first.v + at.v};
          return sensor_.NormalAt(pixel) != 0 && Judge(pixel) == Verdict::kExplained;
        });
  }

  [[nodiscard]] Vec3 PointAt(Pixel pixel) const {
    const FrameCamera& camera = image_.camera();
    return camera.origin +
           camera.axes * (image_.RayInCamera(pixel.u, pixel.v) * sensor_.DepthAt(pixel));
  }

  // The nearest, so that no wire is passed over.
  [[nodiscard]] std::optional<Pixel> NearestIn(Pixel first) const {
    std::optional<Pixel> nearest;
    float least = kInfinity;
    for (int i = 0; i < kPatchSide * kPatchSide; ++i) {
      const Pixel pixel{first.u + i % kPatchSide, first.v + i / kPatchSide};
      const float depth = sensor_.DepthAt(pixel);
      const bool counts = is_exact_ ? frame_.IsSurface(depth) && pixel.u < image_.camera().width
                                    : sensor_.NormalAt(pixel) != 0;
      if (counts && depth < least) std::tie(nearest, least) = std::pair(pixel, depth);
    }
    return nearest;
  }

  // There a pixel reaches several voxels further than the last that memory could place.
  [[nodiscard]] bool EndsAtASlant(Pixel in_patch) const {
    constexpr float kSlantCosine = 0.4F;
    for (int i = 0; i < kPatchSide * kPatchSide; ++i) {
      const Pixel pixel{in_patch.u / kPatchSide * kPatchSide + i % kPatchSide,
                        in_patch.v / kPatchSide * kPatchSide + i / kPatchSide};
      const PackedNormal normal = sensor_.NormalAt(pixel);
      if (normal == 0 ? frame_.IsSurface(sensor_.DepthAt(pixel))
                      : (normal & kOnOutline) != 0 &&
                            -glm::dot(UnpackNormal(normal),
                                      glm::normalize(image_.RayInCamera(pixel.u, pixel.v))) <
                                kSlantCosine) {
        return true;
      }
    }
    return false;
  }

  // A pixel is doubted only if memory has empty space behind it too, further than noise could
  // reach.
  Verdict Judge(Pixel pixel) {
    const Vec3 point = PointAt(pixel);
    const Verdict verdict = Judge(point);
    if (verdict != Verdict::kDoubted || is_exact_) return verdict;
    const Vec3 normal = image_.camera().axes * UnpackNormal(sensor_.NormalAt(pixel));
    return Judge(point - tolerance_ / per_spacing_ * normal) == Verdict::kDoubted
               ? verdict
               : Verdict::kExplained;
  }

  Verdict Judge(Vec3 point) {
    Vec3 in_brick = (point - corner_) * per_spacing_;
    if (place_.brick == nullptr ||
        MaxComponent(glm::abs(in_brick - 0.5F * kBrickSide)) >= 0.5F * kBrickSide) {
      if (!Enter(point)) return Verdict::kLacking;
    } else {
      place_.voxel = Index3(in_brick);
    }
    const Brick& brick = *place_.brick;
    if (is_too_fine_) return brick.surface ? Verdict::kExplained : Verdict::kDoubted;
    if (const Cell* cell = brick.shell ? brick.shell->Find(place_.cell()) : nullptr) {
      const Voxel voxel = (*cell)[IndexInCube(place_.voxel)];
      return EvidenceOf(voxel) < 0 || DistanceOf(voxel) > tolerance_ ? Verdict::kDoubted
                                                                     : Verdict::kExplained;
    }
    const Space space = brick.space[place_.cell()];
    if ((space & kEmptinessBits) != 0) return Verdict::kDoubted;
    // With room to spare, memory passes over noisy pixels only because they are stray.
    return is_exact_ || !task_.is_complete ? Verdict::kLacking : Verdict::kExplained;
  }

  bool Enter(Vec3 point) {
    const Field& field = draft_.field();
    place_ = field.Locate(point);
    if (place_.brick == nullptr) return false;
    const float spacing = field.Spacing(place_.key.level);
    corner_ = field.Bounds(place_.key).min;
    per_spacing_ = 1 / spacing;
    tolerance_ = fusion::kExplained + task_.resolution.NoiseAt(spacing).spread;
    const int wanted = task_.resolution.LevelAt(glm::distance(point, image_.camera().origin));
    is_too_fine_ = place_.key.level < wanted - fusion::kMostFinerLevels;
    return true;
  }

  void AddPatch(Pixel pixel, int margin, FramePart& part) const {
    const FrameCamera& camera = frame_.image->camera();
    const int side = kPatchSide * sensor_.stride;
    const int left = (pixel.u / kPatchSide - margin) * side;
    const int top = (pixel.v / kPatchSide - margin) * side;
    const int span = (1 + 2 * margin) * side;
    const int right = std::min(left + span, camera.width);
    for (int u = std::max(left, 0); u < right; u += kTileSide - u % kTileSide) {
      const uint64_t run = (uint64_t{1} << std::min(right - u, kTileSide - u % kTileSide)) - 1;
      for (int v = std::max(top, 0); v < std::min(top + span, camera.height); ++v) {
        part.pixels.Add({u, v}, run);
      }
    }
  }

  // A new thing is solid for two cells behind its surface, whatever was seen there before.
  void HideBehind(Pixel pixel) {
    const Field& field = draft_.field();
    const Vec3 point = PointAt(pixel);
    const Vec3 onward = NormalizeOr(point - image_.camera().origin, Vec3(0));
    // Closer together than a cell is wide, so that none is stepped over.
    constexpr std::array kCellsBehind{0.75F, 1.5F, 2.25F};
    for (const float cells : kCellsBehind) {
      const VoxelPlace place = field.Locate(point + cells * kCellSide / per_spacing_ * onward);
      if (place.brick == nullptr || (place.brick->space[place.cell()] & kSeenEmpty) == 0) continue;
      Space& space = draft_.Edit(place.key).space[place.cell()];
      space = (space & kEmptinessBits) | kSeenHidden;
    }
    place_ = {};
  }

  const Explanation& task_;
  const SensorImage& sensor_;
  const DepthImage& image_;
  FieldDraft& draft_;
  FrameSurface& frame_;
  bool is_exact_;  // Then even the pixels that fusion could not use are true.
  // The brick of the last point.
  VoxelPlace place_;
  Vec3 corner_{0};
  float per_spacing_ = 1;
  float tolerance_ = 0;
  bool is_too_fine_ = false;
};

}  // namespace

int Newcomers::FramesNear(Vec3 point) const {
  const ImagePoint was = camera.Project(point);
  if (!(was.depth > 0 && std::abs(was.u) + std::abs(was.v) < DepthFrame::kMaxSide)) return 0;
  const glm::ivec2 tile(glm::floor(glm::vec2(was.u, was.v)));
  int frames = 0;
  for (int v = std::max(tile.y - 1, 0); v <= std::min(tile.y + 1, camera.height - 1); ++v) {
    for (int u = std::max(tile.x - 1, 0); u <= std::min(tile.x + 1, camera.width - 1); ++u) {
      const Tile& other = tiles[v * camera.width + u];
      if (std::abs(other.depth - was.depth) < kMostApproach * was.depth) {
        frames = std::max<int>(frames, other.frames);
      }
    }
  }
  return frames;
}

std::shared_ptr<const Newcomers> FindUnexplained(const Explanation& explanation, FieldDraft& draft,
                                                 FrameSurface& frame) {
  return Explainer(explanation, draft, frame).Run();
}

}  // namespace splatcollide
