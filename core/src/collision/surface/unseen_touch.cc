// A branch-and-bound search of the octree's cubes, earliest first, for one that is not seen and
// cannot be divided. Every bound errs towards touching.
#include "collision/surface/unseen_touch.h"

#include <algorithm>

#include "collision/surface/seen_space.h"
#include "collision/surface/space_state.h"

namespace splatcollide {
namespace {

// Shares of a piece's radius. No cube is divided below the first, which bounds the work for a huge
// piece. One that is all unseen is divided down to the second, since a cube's bound is looser the
// larger it is.
constexpr float kLeastCubeShare = 1.0F / 128;
constexpr float kUnseenCubeShare = 1.0F / 16;
// In grains: a piece stops this far short, so that it can move away again from there.
constexpr float kStandOff = 0.25F;
// In grains: how far from the true edge of seen space it then is. A cube's diagonal is most of it.
constexpr float kMostShortfall = 2.5F;

float SumOf(Vec3 v) { return v.x + v.y + v.z; }

class UnseenSearch {
 public:
  UnseenSearch(const SeenSpace& space, const Convex& convex, Vec3 direction, float max_distance)
      : space_(space),
        convex_(convex),
        start_(convex.Bounds()),
        radius_(convex.BoundingRadius()),
        direction_(direction),
        limit_(max_distance) {
    for (int axis = 0; axis < 3; ++axis) inverse_[axis] = InverseSpeed(direction[axis]);
    const Aabb swept =
        Union(start_, {start_.min + limit_ * direction, start_.max + limit_ * direction});
    // Two cubes a side hold it, with room for rounding.
    const float rounding = std::max(space.LeastSide(swept.min), space.LeastSide(swept.max));
    const int level = space.LevelSpanning(MaxComponent(swept.max - swept.min) + 2 * rounding);
    const Index3 first(glm::floor((swept.min - rounding) / space.Side(level)));
    SearchEight({level, first.x, first.y, first.z}, 0);
  }

  [[nodiscard]] bool found() const { return !cube_.empty(); }
  [[nodiscard]] float distance() const { return limit_; }
  // Where the piece touches the cube.
  [[nodiscard]] Vec3 Point() const {
    const Vec3 travel = limit_ * direction_;
    if (radius_ == 0) return convex_.position + travel;
    const CorePoint core = NearestOnCore(convex_, Center(cube_) - travel);
    const float reach = std::min(core.distance, convex_.radius);
    return glm::clamp(core.point + reach * core.normal + travel, cube_.min, cube_.max);
  }

 private:
  struct Candidate {
    float entry;
    int octant;
  };

  [[nodiscard]] bool IsInTime(float entry) const {
    return found() ? entry < limit_ : entry <= limit_;
  }

  static Aabb BoundsOf(const CubeKey& key, float side) {
    const Vec3 low(key.x, key.y, key.z);
    return {low * side, (low + 1.0F) * side};
  }

  // The piece does not touch the cube before this distance, if it does not before `entry`.
  [[nodiscard]] float Entry(const Aabb& cube, float entry) const {
    const Vec3 to_low = (cube.min - start_.max) * inverse_;
    const Vec3 to_high = (cube.max - start_.min) * inverse_;
    const float exit = std::min(-MaxComponent(-glm::max(to_low, to_high)), limit_);
    entry = std::max(entry, MaxComponent(glm::min(to_low, to_high)));
    // Mirtich's conservative advancement, to the plane that parts the piece from the cube's centre.
    constexpr int kMostAdvances = 6;
    constexpr float kNearEnough = 0.02F;  // Of half the cube.
    const float half = 0.5F * (cube.max.x - cube.min.x);
    const float radius = convex_.radius + space_.LeastSide(Center(cube));  // With rounding.
    for (int i = 0; i < kMostAdvances && radius_ > 0 && entry <= exit; ++i) {
      const CorePoint core = NearestOnCore(convex_, Center(cube) - entry * direction_);
      const float gap = core.distance - radius - half * SumOf(glm::abs(core.normal));
      if (gap <= 0) break;
      const float closing = glm::dot(core.normal, direction_);
      if (closing <= 0) return kInfinity;
      entry += gap / closing;
      if (gap < kNearEnough * half) break;
    }
    return entry <= exit ? entry : kInfinity;
  }

  // The 2x2x2 cubes from `first` on.
  void SearchEight(const CubeKey& first, float earliest) {
    Allowance::CountWork(convex_.data != nullptr ? convex_.data->hull.faces.size() : 1);
    const float side = space_.Side(first.level);
    std::array<Candidate, 8> candidates;
    size_t count = 0;
    uint64_t wanted = 0;
    for (int octant = 0; octant < 8; ++octant) {
      const float entry = Entry(BoundsOf(first.Beside(OctantCorner(octant)), side), earliest);
      if (!IsInTime(entry)) continue;
      size_t place = count++;
      for (; place > 0 && candidates[place - 1].entry > entry; --place) {
        candidates[place] = candidates[place - 1];
      }
      candidates[place] = {entry, octant};
      wanted |= BitsOfCube(OctantCorner(octant), 1);
    }
    if (count == 0) return;
    const float least_side =
        std::max(space_.LeastSide(BoundsOf(first, side).max), kLeastCubeShare * radius_);
    const SeenCubes cubes = space_.Survey(first, wanted, least_side);
    const bool is_loose = radius_ > 0 && side > std::max(least_side, kUnseenCubeShare * radius_);
    for (const auto [entry, octant] : std::span(candidates).first(count)) {
      const uint64_t bit = BitsOfCube(OctantCorner(octant), 1);
      if ((cubes.seen & bit) != 0 || !IsInTime(entry)) continue;
      const CubeKey key = first.Beside(OctantCorner(octant));
      if ((cubes.divisible & bit) != 0 || is_loose) {
        SearchEight(key.Child(0), entry);
      } else {
        limit_ = entry;
        cube_ = BoundsOf(key, side);
      }
    }
  }

  const SeenSpace& space_;
  const Convex& convex_;
  Aabb start_;
  float radius_;
  Vec3 direction_;
  Vec3 inverse_{0};
  float limit_;  // The distance to `cube_`, once there is one.
  Aabb cube_;
};

// From the unseen cubes around a point to the seen ones, which evens out their steps.
Vec3 TowardsSeen(const SeenSpace& space, Vec3 point, float grain) {
  const int level = space.LevelSpanning(grain);
  const Index3 first = Index3(glm::round(point / space.Side(level))) - kCellSide / 2;
  const uint64_t seen =
      space.Survey({level, first.x, first.y, first.z}, ~uint64_t{0}, kInfinity).seen;
  Vec3 sum(0);
  for (uint64_t rest = seen; rest != 0; rest &= rest - 1) {
    sum += Vec3(PlaceInCube(std::countr_zero(rest))) - 0.5F * (kCellSide - 1);
  }
  return NormalizeOr(sum, Vec3(0));
}

}  // namespace

std::optional<UnseenTouch> FindUnseenTouch(const SurfaceView& view, const Convex& convex,
                                           Vec3 direction, float max_distance,
                                           std::optional<State> center_state) {
  const SeenSpace space(view.scene());
  // What was seen empty once may be inside something now.
  const Vec3 center = convex.Center();
  const State at_start = center_state ? *center_state : StateOfSpace(view, center);
  if (at_start != State::kClear && !space.IsAtCamera(center)) {
    return UnseenTouch{{true, 0, -direction, center, 0, at_start}};
  }
  const UnseenSearch search(space, convex, direction, std::min(max_distance, kFarthest));
  if (!search.found()) return std::nullopt;

  const Vec3 point = search.Point();
  const Vec3 back = NormalizeOr(center + search.distance() * direction - point, -direction);
  const float grain = space.GrainAt(point + space.LeastSide(point) * back);
  Vec3 normal = TowardsSeen(space, point, grain);
  if (search.distance() > 0 ? glm::dot(normal, direction) >= 0 : normal == Vec3(0)) {
    normal = search.distance() > 0 && glm::dot(back, direction) >= 0 ? -direction : back;
  }
  const float shortfall = kMostShortfall * grain + space.margin();
  const bool is_hidden = std::ranges::any_of(std::array{0.5F, 1.0F}, [&](float share) {
    return StateOfSpace(view, point - share * shortfall * normal) == State::kHidden;
  });
  const float distance = std::max(search.distance() - kStandOff * grain, 0.0F);
  return UnseenTouch{{true, distance, normal, point - (search.distance() - distance) * direction, 0,
                      is_hidden ? State::kHidden : State::kUnknown},
                     shortfall};
}

bool IsBoundedBy(const UnseenTouch& touch, const Hit& surface, Vec3 direction) {
  // In shortfalls: a surface at a slant of 12 degrees is this far ahead.
  constexpr float kMostAhead = 5;
  const float ahead = surface.distance - touch.hit.distance;
  if (ahead <= 0) return true;
  if (touch.hit.distance == 0 || ahead > kMostAhead * touch.shortfall) return false;
  return std::max(glm::dot(surface.normal, touch.hit.point - surface.point),
                  -ahead * glm::dot(surface.normal, direction)) <= touch.shortfall;
}

}  // namespace splatcollide
