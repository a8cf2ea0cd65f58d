#include "collision/surface/surface_view.h"

#include <algorithm>

#include "collision/surface/space_state.h"

namespace splatcollide {
namespace {

Pixel PixelOf(const FoundSample& sample) {
  return {sample.block->first_u + sample.lane % kBlockSide,
          sample.block->first_v + sample.lane / kBlockSide};
}

// `closest` is the nearest place of a piece of plane that does not reach under the point.
NearestPlace Beside(Vec3 point, Vec3 closest, Vec3 plane_normal, float side) {
  const Vec3 offset = point - closest;
  return {{side * glm::length(offset), closest, NormalizeOr(side * offset, plane_normal)}};
}

NearestPlace Over(Vec3 point, Vec3 on_plane, Vec3 plane_normal) {
  const float height = glm::dot(plane_normal, point - on_plane);
  return {{height, point - height * plane_normal, plane_normal}};
}

void KeepNearer(std::optional<NearestPlace>& best, const std::optional<NearestPlace>& other,
                float reach) {
  if (other &&
      std::abs(other->distance) <= std::min(best ? std::abs(best->distance) : kInfinity, reach))
    best = other;
}

NearestPlace RefineInFrame(const FrameSurface& frame, Pixel pixel, Vec3 point) {
  const DepthImage& image = *frame.image;
  const Footprint footprint = image.FootprintAt(pixel);
  const NearestPlace over = Over(point, footprint.point, footprint.normal);
  const ImagePoint foot = image.camera().Project(over.point);
  const float off_u = foot.u - static_cast<float>(pixel.u);
  const float off_v = foot.v - static_cast<float>(pixel.v);
  if (foot.depth > 0 && std::max(std::abs(off_u), std::abs(off_v)) <= 0.5F &&
      frame.Reaches(pixel, over.point))
    return over;

  // The foot is in another pixel. Does the plane carry on to there?
  const Vec3 to_foot = over.point - footprint.point;
  bool continues = false;
  if (image.camera().Sees(foot) && frame.IsSurface(image.At(Pixel::Holding(foot)))) {
    const Vec3 there = image.PointAt(Pixel::Holding(foot)) - footprint.point;
    const float miss = std::abs(glm::dot(there, footprint.normal));
    const float span = glm::length(to_foot);
    const bool is_adjacent = std::max(std::abs(off_u), std::abs(off_v)) <= 1.5F;
    // As slopes: a neighbour may bend away more than a plane that is carried far.
    constexpr float kAdjacentBend = 0.05F;
    constexpr float kDistantBend = 0.02F;
    const float bend = is_adjacent ? kAdjacentBend * glm::length(there) : kDistantBend * span;
    if (miss <= image.resolution().StepAt(foot.depth) + bend &&
        frame.Reaches(Pixel::Holding(foot), over.point))
      return over;
    continues = miss <= span + footprint.Radius();
  }
  // Otherwise the nearest place is on the edge of this pixel's piece.
  const auto share_of = [](Vec3 offset, Vec3 side) {
    return std::clamp(glm::dot(offset, side) / std::max(LengthSquared(side), 1e-30F), -0.5F, 0.5F);
  };
  Vec3 along_v = footprint.along_v * share_of(to_foot, footprint.along_v);
  const Vec3 along_u = footprint.along_u * share_of(to_foot - along_v, footprint.along_u);
  along_v = footprint.along_v * share_of(to_foot - along_u, footprint.along_v);
  Vec3 to_edge = along_u + along_v;
  if (!frame.Reaches(pixel, footprint.point + to_edge)) {
    to_edge *= std::min(1.0F, frame.max_overhang / glm::length(to_edge));
    continues = false;
  }
  NearestPlace nearest =
      Beside(point, footprint.point + to_edge, footprint.normal, over.distance >= 0 ? 1 : -1);
  nearest.on_rim = !continues;
  nearest.side_known = false;
  if (continues && (StateInFrame(frame, point) == State::kHidden) != (nearest.distance < 0) &&
      LengthSquared(to_foot) > Square(over.distance)) {
    // Rough depth tilts a pixel's normal, so far to its side the image knows better.
    nearest.distance = -nearest.distance;
    nearest.normal = -nearest.normal;
  }
  return nearest;
}

std::optional<NearestPlace> BetweenPixels(const FrameSurface& frame, Vec3 point, float reach) {
  const DepthImage& image = *frame.image;
  const ImagePoint projected = image.camera().Project(point);
  if (!image.camera().Sees(projected)) return std::nullopt;
  const Pixel pixel = Pixel::Holding(projected);
  // The set is far smaller than the image, so it is asked first.
  if (!frame.solid.pixels.Contains(pixel) || !frame.IsSurface(image.At(pixel))) return std::nullopt;
  const float z = image.At(pixel);
  const auto step = [&](int du, int dv) {
    return std::min(std::abs(image.At({pixel.u + du, pixel.v + dv}) - z),
                    std::abs(image.At({pixel.u - du, pixel.v - dv}) - z));
  };
  constexpr float kSparseStep = 3;  // In pixel widths: a surface at 72 degrees.
  if (std::max(step(1, 0), step(0, 1)) < kSparseStep * image.camera().Pitch() * z)
    return std::nullopt;
  const Footprint footprint = image.FootprintAt(pixel);
  const NearestPlace guess = Over(point, footprint.point, footprint.normal);
  const ImagePoint foot = image.camera().Project(guess.point);
  if (std::abs(guess.distance) > 2 * reach || !image.camera().Sees(foot) ||
      !frame.IsSurface(image.At(Pixel::Holding(foot)))) {
    return std::nullopt;
  }
  const NearestPlace nearest = RefineInFrame(frame, Pixel::Holding(foot), point);
  if (!nearest.side_known || std::abs(nearest.distance) > reach) return std::nullopt;
  return nearest;
}

}  // namespace

SurfaceView::SurfaceView(const SceneState& scene, For audience)
    : scene_(scene), audience_(audience), memory_(scene.field->root->tree.link) {
  if (memory_) trees_[tree_count_++] = memory_;
  for (const LatestFrame& latest : scene.frames) {
    const FrameSurface& frame = *latest.surface;
    const size_t first = tree_count_;
    if (frame.solid.tree.link) trees_[tree_count_++] = frame.solid.tree.link;
    if (frame.doubted.tree.link && audience == For::kQueries) {
      trees_[tree_count_++] = frame.doubted.tree.link;
    }
    if (tree_count_ > first) frames_[frame_count_++] = &frame;
  }
}

std::optional<Vicinity> SurfaceView::VicinityOf(const Bundle& bundle) const {
  if (!memory_ || memory_.is_block()) return std::nullopt;
  // Enough for a blend of surfels that are twice as coarse as the usual.
  constexpr float kPaddingVoxels = 2.1F * kBlendReach;
  return std::make_optional<Vicinity>(memory_.node(), bundle,
                                      kPaddingVoxels * scene_.memory_info.voxel_size);
}

void SurfaceView::FocusOn(const Aabb& region,
                          absl::FunctionRef<void(const SurfaceView&)> work) const {
  const std::optional<Vicinity> vicinity = VicinityOf({region});
  SurfaceView focused = *this;
  focused.vicinity_ = vicinity ? &*vicinity : nullptr;
  work(focused);
}

float SurfaceView::PixelSlack(Vec3 point) const {
  constexpr float kSlackPixels = 2;  // Half of a pixel that is seen at 75 degrees.
  float slack = 0;
  for (const FrameSurface* frame : frames()) {
    const FrameCamera& camera = frame->image->camera();
    slack = std::max(slack, kSlackPixels * camera.Pitch() * glm::distance(point, camera.origin));
  }
  return slack;
}

SurfaceSample SurfaceView::Describe(const FoundSample& sample) const {
  if (sample.block->IsRemembered()) {
    return {sample.Point(), sample.Normal(), sample.distance, sample.block->spacing};
  }
  constexpr float kSidePerRadius = 1.4F;  // Of a square.
  const Footprint footprint = sample.block->frame->image->FootprintAt(PixelOf(sample));
  return {footprint.point, footprint.normal, sample.distance, kSidePerRadius * footprint.Radius()};
}

// Moving least squares (Levin; Kolluri): the plane of the surfels around the point's foot.
NearestPlace SurfaceView::RefineInMemory(const FoundSample& sample, Vec3 point) const {
  // In spacings: how far the foot is followed from the nearest surfel; how far the surfels' mean
  // must lag behind it to show a rim; and how far the surface reaches past that mean, which amid
  // the surface must span the gap to a coarser neighbour; and from where a point is afar.
  constexpr float kFollow = 0.8F;
  constexpr float kRimLag = 0.4F;
  constexpr float kInnerReach = 0.9F;
  constexpr float kRimReach = 0.3F;
  constexpr float kAfar = 3;
  const float spacing = sample.block->spacing;
  const Vec3 seed = sample.Point();
  const Vec3 seed_normal = sample.Normal();

  const Vec3 to_foot = Sideways(point - seed, seed_normal);
  const float foot_distance = glm::length(to_foot);
  const Vec3 place =
      seed + to_foot * std::min(1.0F, kFollow * spacing / std::max(foot_distance, 1e-30F));
  SurfelBlend blend = vicinity_ != nullptr && vicinity_->HoldsBall(place, kBlendReach * spacing)
                          ? BlendSurfels(vicinity_->list(), sample, place, point)
                          : BlendSurfels(memory_, sample, place, point);
  const bool lags =
      LengthSquared(Sideways(place - blend.center, blend.normal)) > Square(kRimLag * spacing);

  Vec3 sideways = Sideways(point - blend.center, blend.normal);
  if (!lags && sample.distance > kAfar * spacing && glm::dot(sideways, to_foot) < 0) {
    // From afar, the foot overshoots on a curved surface: the true one lies between the two.
    const Vec3 change = to_foot - sideways;
    const float share = glm::dot(to_foot, change) / LengthSquared(change);
    blend.center = glm::mix(seed, blend.center, share);
    blend.normal = glm::normalize(glm::mix(seed_normal, blend.normal, share));
    sideways = Sideways(point - blend.center, blend.normal);
  }
  const float reach = (lags ? kRimReach : kInnerReach) * spacing;
  if (sample.Has(kOnWire)) {
    NearestPlace nearest = Beside(point,
                                  blend.center + (LengthSquared(sideways) <= Square(reach)
                                                      ? sideways
                                                      : glm::normalize(sideways) * reach),
                                  blend.normal, 1);
    nearest.on_rim = true;
    return nearest;
  }
  if (LengthSquared(sideways) <= Square(reach)) return Over(point, blend.center, blend.normal);

  // Outside a convex crease the point is in front of one face or the other.
  const bool above = glm::dot(point - blend.center, blend.normal) >= 0;
  const bool in_front = above || (lags && blend.before_others > 0);
  NearestPlace nearest = Beside(point, blend.center + glm::normalize(sideways) * reach,
                                blend.normal, in_front ? 1 : -1);
  nearest.on_rim = lags;
  nearest.side_known = !lags || blend.before_others > -kInfinity;
  return nearest;
}

std::optional<NearestPlace> SurfaceView::NearestBetweenPixels(Vec3 point, float reach) const {
  std::optional<NearestPlace> nearest;
  for (const FrameSurface* frame : frames()) {
    if (frame->solid.tree.link) KeepNearer(nearest, BetweenPixels(*frame, point, reach), reach);
  }
  return nearest;
}

std::optional<NearestPlace> SurfaceView::Nearest(Vec3 point, float reach) const {
  std::optional<NearestPlace> nearest;
  FoundSample surfel;
  if (vicinity_ != nullptr) FindNearestSample(vicinity_->list(), point, reach, surfel);
  // Something nearer may lie outside the vicinity.
  if (memory_ &&
      (vicinity_ == nullptr || !vicinity_->HoldsBall(point, std::min(surfel.distance, reach)))) {
    surfel = {};
    FindNearestSample(memory_, point, reach, surfel);
  }
  if (surfel) KeepNearer(nearest, RefineInMemory(surfel, point), reach);
  if (frame_count_ > 0) {
    // Where both show one surface, memory's is the smoother.
    constexpr float kMemoryLead = 0.1F;  // In spacings.
    if (nearest)
      reach =
          std::abs(nearest->distance) - (nearest->on_rim ? 0 : kMemoryLead * surfel.block->spacing);
    FoundSample sample;
    const float frame_reach = reach + PixelSlack(point);
    for (const TreeLink tree : trees().subspan(memory_ ? 1 : 0)) {
      FindNearestSample(tree, point, frame_reach, sample);
    }
    if (sample)
      KeepNearer(nearest, RefineInFrame(*sample.block->frame, PixelOf(sample), point), reach);
    // A search that ended over the surface itself has missed nothing of that surface.
    constexpr float kSameSurfaceCosine = 0.9F;  // 26 degrees.
    const auto between = NearestBetweenPixels(point, reach);
    if (between && !(nearest && nearest->side_known &&
                     glm::dot(nearest->normal, between->normal) > kSameSurfaceCosine)) {
      KeepNearer(nearest, between, reach);
    }
  }
  // Past a rim, a point is inside only if it is hidden. Bodies are never drawn through a rim.
  if (nearest && nearest->on_rim && !nearest->side_known && nearest->distance < 0 &&
      (audience_ == For::kBodies || StateOfSpace(*this, point, nearest) != State::kHidden)) {
    nearest->distance = -nearest->distance;
    nearest->normal = -nearest->normal;
  }
  return nearest;
}

}  // namespace splatcollide
