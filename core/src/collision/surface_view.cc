#include "collision/surface_view.h"

#include <algorithm>

#include "collision/frame_ray.h"
#include "scene/fusion_constants.h"

namespace splatcollide {
namespace {

Pixel PixelOf(const FoundSample& sample) {
  return {sample.block->first_u + sample.lane % kBlockSide,
          sample.block->first_v + sample.lane / kBlockSide};
}

Vec3 Sideways(Vec3 offset, Vec3 normal) { return offset - glm::dot(offset, normal) * normal; }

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
  if (other && std::abs(other->distance) <= (best ? std::abs(best->distance) : reach)) best = other;
}

}  // namespace

SurfaceView::SurfaceView(const SceneState& scene, For audience)
    : scene_(scene), audience_(audience), memory_(scene.memory->tree.link) {
  if (memory_) trees_[tree_count_++] = memory_;
  if (!scene.frame) return;
  for (const FramePart* part : {&scene.frame->solid, &scene.frame->doubted}) {
    if (part->tree.link) {
      parts_[part_count_++] = part;
      trees_[tree_count_++] = part->tree.link;
    }
    if (audience == For::kBodies) break;
  }
}

float SurfaceView::PixelSlack(Vec3 point) const {
  if (part_count_ == 0) return 0;
  const FrameCamera& camera = scene_.frame->image->camera();
  return 2 * camera.Pitch() * glm::distance(point, camera.origin);
}

SurfaceSample SurfaceView::Describe(const FoundSample& sample) const {
  if (sample.block->IsRemembered()) {
    return {sample.Point(), sample.tile().Normal(sample.lane), sample.distance,
            sample.block->spacing};
  }
  const Footprint footprint = scene_.frame->image->FootprintAt(PixelOf(sample));
  return {footprint.point, footprint.normal, sample.distance, 1.4F * footprint.Radius()};
}

// Moving least squares (Levin; Kolluri): the plane of the surfels around the point's foot.
NearestPlace SurfaceView::RefineInMemory(const FoundSample& sample, Vec3 point) const {
  // In spacings: how far the foot is followed from the nearest surfel; how far the surfels' mean
  // must lag behind it to show a rim; and how far the surface reaches past that mean.
  constexpr float kFollow = 0.8F;
  constexpr float kRimLag = 0.4F;
  constexpr float kInnerReach = 0.5F;
  constexpr float kRimReach = 0.3F;
  const float spacing = sample.block->spacing;
  const Vec3 seed = sample.Point();
  const Vec3 seed_normal = sample.tile().Normal(sample.lane);
  const Vec3 to_foot = Sideways(point - seed, seed_normal);
  const float foot_distance = glm::length(to_foot);
  const Vec3 place =
      seed + to_foot * std::min(1.0F, kFollow * spacing / std::max(foot_distance, 1e-30F));
  SurfelBlend blend = BlendSurfels(memory_, sample, place, point);
  const bool lags =
      LengthSquared(Sideways(place - blend.center, blend.normal)) > Square(kRimLag * spacing);

  Vec3 sideways = Sideways(point - blend.center, blend.normal);
  if (!lags && sample.distance > 3 * spacing && glm::dot(sideways, to_foot) < 0) {
    // From afar, the foot overshoots on a curved surface: the true one lies between the two.
    const Vec3 change = to_foot - sideways;
    const float share = glm::dot(to_foot, change) / LengthSquared(change);
    blend.center = glm::mix(seed, blend.center, share);
    blend.normal = glm::normalize(glm::mix(seed_normal, blend.normal, share));
    sideways = Sideways(point - blend.center, blend.normal);
  }
  const float reach = (lags ? kRimReach : kInnerReach) * spacing;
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

NearestPlace SurfaceView::RefineInFrame(Pixel pixel, Vec3 point) const {
  const FrameSurface& frame = *scene_.frame;
  const DepthImage& image = *frame.image;
  const Footprint footprint = image.FootprintAt(pixel);
  const NearestPlace over = Over(point, footprint.point, footprint.normal);
  const ImagePoint foot = image.camera().Project(over.point);
  const float off_u = foot.u - static_cast<float>(pixel.u);
  const float off_v = foot.v - static_cast<float>(pixel.v);
  if (foot.depth > 0 && std::max(std::abs(off_u), std::abs(off_v)) <= 0.5F) return over;

  // The foot is in another pixel. Does the plane carry on to there?
  const Vec3 to_foot = over.point - footprint.point;
  bool continues = false;
  if (image.camera().Sees(foot) && frame.IsSurface(image.At(Pixel::Holding(foot)))) {
    const Vec3 there = image.PointAt(Pixel::Holding(foot)) - footprint.point;
    const float miss = std::abs(glm::dot(there, footprint.normal));
    const float span = glm::length(to_foot);
    const bool is_adjacent = std::max(std::abs(off_u), std::abs(off_v)) <= 1.5F;
    const float bend = is_adjacent ? 0.05F * glm::length(there) : 0.02F * span;
    if (miss <= image.resolution().StepAt(foot.depth) + bend) return over;
    continues = miss <= span + footprint.Radius();
  }
  // Otherwise the nearest place is on the edge of this pixel's piece.
  const auto share_of = [](Vec3 offset, Vec3 side) {
    return std::clamp(glm::dot(offset, side) / std::max(LengthSquared(side), 1e-30F), -0.5F, 0.5F);
  };
  Vec3 along_v = footprint.along_v * share_of(to_foot, footprint.along_v);
  const Vec3 along_u = footprint.along_u * share_of(to_foot - along_v, footprint.along_u);
  along_v = footprint.along_v * share_of(to_foot - along_u, footprint.along_v);
  NearestPlace nearest = Beside(point, footprint.point + along_u + along_v, footprint.normal,
                                over.distance >= 0 ? 1 : -1);
  nearest.on_rim = !continues;
  nearest.side_known = false;
  if (continues && (SpaceInFrame(point) == State::kHidden) != (nearest.distance < 0) &&
      LengthSquared(to_foot) > Square(over.distance)) {
    // Rough depth tilts a pixel's normal, so far to its side the image knows better.
    nearest.distance = -nearest.distance;
    nearest.normal = -nearest.normal;
  }
  return nearest;
}

std::optional<NearestPlace> SurfaceView::NearestBetweenPixels(Vec3 point, float reach) const {
  if (part_count_ == 0) return std::nullopt;
  const FrameSurface& frame = *scene_.frame;
  const DepthImage& image = *frame.image;
  const ImagePoint projected = image.camera().Project(point);
  if (!image.camera().Sees(projected)) return std::nullopt;
  const Pixel pixel = Pixel::Holding(projected);
  const float z = image.At(pixel);
  if (!frame.IsSurface(z) || !frame.solid.pixels.Contains(pixel)) return std::nullopt;
  const auto step = [&](int du, int dv) {
    return std::min(std::abs(image.At({pixel.u + du, pixel.v + dv}) - z),
                    std::abs(image.At({pixel.u - du, pixel.v - dv}) - z));
  };
  if (std::max(step(1, 0), step(0, 1)) < 3 * image.camera().Pitch() * z) return std::nullopt;
  const Footprint footprint = image.FootprintAt(pixel);
  const NearestPlace guess = Over(point, footprint.point, footprint.normal);
  const ImagePoint foot = image.camera().Project(guess.point);
  if (std::abs(guess.distance) > 2 * reach || !image.camera().Sees(foot) ||
      !frame.IsSurface(image.At(Pixel::Holding(foot)))) {
    return std::nullopt;
  }
  const NearestPlace nearest = RefineInFrame(Pixel::Holding(foot), point);
  if (!nearest.side_known || std::abs(nearest.distance) > reach) return std::nullopt;
  return nearest;
}

std::optional<NearestPlace> SurfaceView::NearestRemembered(Vec3 point, float reach) const {
  std::optional<NearestPlace> nearest;
  FoundSample sample;
  if (memory_) FindNearestSample(memory_, point, reach, sample);
  if (sample) KeepNearer(nearest, RefineInMemory(sample, point), reach);
  return nearest;
}

std::optional<NearestPlace> SurfaceView::Nearest(Vec3 point, float reach) const {
  std::optional<NearestPlace> nearest = NearestRemembered(point, reach);
  if (part_count_ > 0) {
    FoundSample sample;
    const float frame_reach = (nearest ? std::abs(nearest->distance) : reach) + PixelSlack(point);
    for (const FramePart* part : std::span(parts_).first(part_count_)) {
      FindNearestSample(part->tree.link, point, frame_reach, sample);
    }
    if (sample) KeepNearer(nearest, RefineInFrame(PixelOf(sample), point), reach);
    // A search that ended over the surface itself has missed nothing of that surface.
    const auto between = NearestBetweenPixels(point, reach);
    if (between &&
        !(nearest && nearest->side_known && glm::dot(nearest->normal, between->normal) > 0.9F)) {
      KeepNearer(nearest, between, reach);
    }
  }
  // Past a rim, a point is inside only if it is hidden. Bodies are never drawn through a rim.
  if (nearest && nearest->on_rim && !nearest->side_known && nearest->distance < 0 &&
      (audience_ == For::kBodies || Space(point, nearest, kInfinity) != State::kHidden)) {
    nearest->distance = -nearest->distance;
    nearest->normal = -nearest->normal;
  }
  return nearest;
}

State SurfaceView::SpaceInFrame(Vec3 point) const {
  if (!scene_.frame) return State::kUnknown;
  const DepthImage& image = *scene_.frame->image;
  const ImagePoint projected = image.camera().Project(point);
  if (!image.camera().Sees(projected)) return State::kUnknown;
  const float z = image.Sample(projected);
  if (projected.depth < z) return State::kClear;
  return scene_.frame->IsSurface(z) ? State::kHidden : State::kUnknown;
}

State SurfaceView::Space(Vec3 point, const std::optional<NearestPlace>& nearest,
                         float searched) const {
  const State in_frame = SpaceInFrame(point);
  // While memory holds nothing but this frame, the frame knows all of it, and more finely.
  const FusionHistory& history = scene_.history;
  if (history.distinct_frames == 0 || (history.distinct_frames == 1 && history.last_fused)) {
    return in_frame;
  }
  // Near a remembered surface, its sides decide.
  const auto side = [](const NearestPlace& place) {
    return place.distance < 0 ? State::kHidden : State::kClear;
  };
  const float voxel_size = scene_.memory_info.voxel_size;
  if (in_frame == State::kClear) {
    // Memory overrules the frame only as far as views may disagree.
    const DepthImage& image = *scene_.frame->image;
    const ImagePoint projected = image.camera().Project(point);
    if (image.Sample(projected) - projected.depth > 2 * fusion::kMaxBand * voxel_size) {
      const bool is_in_surface =
          nearest && nearest->side_known && std::abs(nearest->distance) <= voxel_size;
      return is_in_surface ? side(*nearest) : State::kClear;
    }
  }
  const float near = SpaceGrid::kVoxelsPerCell * voxel_size;
  if (nearest && nearest->side_known && std::abs(nearest->distance) <= near) return side(*nearest);
  const SpaceGrid::Reading reading = scene_.space->Read(point);

  // The grid is too coarse to be trusted within a cell of a surface.
  const std::optional<NearestPlace> wider = nearest || searched >= reading.cell_size
                                                ? nearest
                                                : NearestRemembered(point, reading.cell_size);
  if (wider && wider->side_known && std::abs(wider->distance) <= reading.cell_size)
    return side(*wider);
  if (in_frame == State::kClear) return State::kClear;
  return reading.state == State::kUnknown ? in_frame : reading.state;
}

Hit SurfaceView::Raycast(Vec3 origin, Vec3 direction, float max_distance) const {
  Hit hit;
  FoundSample surfel{.distance = std::min(max_distance, 8 * kMaxCoordinate)};
  if (memory_) CastAtSurfels(memory_, origin, direction, surfel);
  if (surfel) {
    const Vec3 point = origin + surfel.distance * direction;
    // Rough ground has no normal so exact that the surfels of other tiles would improve it.
    const TreeLink around = surfel.tile().rough ? TreeLink(surfel.block) : memory_;
    const Vec3 normal = BlendSurfels(around, surfel, point, point).normal;
    hit = {true, surfel.distance,
           glm::dot(normal, direction) < 0 ? normal : surfel.tile().Normal(surfel.lane), point};
  }
  if (part_count_ > 0) {
    const Hit in_frame = CastAtFrame(*scene_.frame, audience_ == For::kQueries, origin, direction,
                                     std::min(hit.distance, max_distance));
    if (in_frame.hit) hit = in_frame;
  }
  return hit;
}

}  // namespace splatcollide
