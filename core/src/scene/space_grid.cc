#include "scene/space_grid.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "scene/memory_surface.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/space_grid.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

float Deepest(const Grid<float>& depths) {
  Floats deepest = Splat(0);
  for (int v = 0; v < depths.height(); ++v) {
    for (int u = 0; u < depths.width(); u += kLanes)
      deepest = hn::Max(deepest, Read(&depths.At(u, v)));
  }
  return Most(deepest);
}

// Writes `before`, with what the frame shows of each cell's centre, to `after`.
void IntegrateBrick(const FrameCamera& frame_camera, const PatchGrid& patches, Vec3 first_center,
                    float cell_size, const SpaceGrid::Brick& before, SpaceGrid::Brick& after) {
  const FrameCamera camera = frame_camera;
  const hn::Rebind<uint8_t, IntTag> byte_tag;
  const Mat3 cell_to_camera = glm::transpose(camera.axes) * cell_size;
  const Points first = Splat(camera.ToCamera(first_center));
  const Ints hidden_bit = SplatInt(SpaceGrid::kHiddenBit);
  const Ints full_count = SplatInt(SpaceGrid::kSurelyEmpty);
  const auto coordinate = [](Ints index) HWY_ATTR {
    return hn::ConvertTo(FloatTag(), index & SplatInt(SpaceGrid::kBrickSide - 1));
  };
  after = before;
  for (int i = 0; i < std::ssize(before); i += kLanes) {
    Ints cells = hn::PromoteTo(IntTag(), hn::LoadU(byte_tag, &before[i]));
    if (hn::AllTrue(IntTag(), cells == full_count)) continue;
    const Ints index = CountFrom(IntTag(), i);
    const Points cell{coordinate(index), coordinate(hn::ShiftRight<3>(index)),
                      coordinate(hn::ShiftRight<6>(index))};
    const Projection pixel = Project(camera, Plus(FromFrame(cell_to_camera, cell), first));
    if (!Any(pixel.seen)) continue;
    const Floats nearest =
        Gather(patches.nearest, hn::ShiftRight<2>(pixel.u), hn::ShiftRight<2>(pixel.v));
    const Mask empty = hn::And(pixel.seen, pixel.depth < nearest);
    const Mask hidden =
        AllOf(pixel.seen, nearest > Splat(kHole), nearest <= Splat(patches.max_depth),
              pixel.depth >= nearest, hn::RebindMask(FloatTag(), cells == SplatInt(0)));
    cells = hn::IfThenElse(hn::RebindMask(IntTag(), empty),
                           hn::Min((cells & full_count) + SplatInt(1), full_count), cells);
    cells = hn::IfThenElse(hn::RebindMask(IntTag(), hidden), hidden_bit, cells);
    hn::StoreU(hn::DemoteTo(byte_tag, cells), byte_tag, &after[i]);
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(IntegrateBrick);
HWY_EXPORT(Deepest);

namespace {

// Each level reaches this many of its bricks from the camera.
constexpr int kReachInBricks = 5;
// So that sky is remembered as empty for several times the depth of the scene.
constexpr int kFewestLevels = 3;
// Further from the origin than this many cells, floats are too coarse.
constexpr float kMaxCell = 1 << 22;
constexpr size_t kBytesPerBrick = sizeof(SpaceGrid::Brick) + 32;
constexpr SpaceGrid::Brick kUnseen{};

SpaceGrid::RegionKey RegionOf(int level, glm::ivec3 brick) {
  return {level, brick.x >> 2, brick.y >> 2, brick.z >> 2};
}

// Of a brick in its region, or of a cell in its brick.
int IndexIn(int side, glm::ivec3 place) {
  const glm::ivec3 inside = place & (side - 1);
  return (inside.z * side + inside.y) * side + inside.x;
}

glm::ivec3 PlaceOf(int side, int index) {
  return {index % side, index / side % side, index / side / side};
}

}  // namespace

float SpaceGrid::CellSize(int level) const {
  return kVoxelsPerCell * voxel_size_ * static_cast<float>(1 << level);
}

uint8_t SpaceGrid::CellAt(int level, Vec3 point) const {
  const Vec3 place = glm::floor(point / CellSize(level));
  if (MaxComponent(glm::abs(place)) > kMaxCell) return 0;
  const glm::ivec3 cell(place);
  const auto region = regions_.find(RegionOf(level, cell >> 3));
  if (region == regions_.end()) return 0;
  const auto& brick = (*region->second.bricks)[IndexIn(kRegionSide, cell >> 3)];
  return brick ? (*brick)[IndexIn(kBrickSide, cell)] : 0;
}

bool SpaceGrid::IsEmptyAround(int level, Vec3 point, uint8_t count) const {
  for (int corner = 0; corner < 8; ++corner) {
    const Vec3 offset = (Vec3(PlaceOf(2, corner)) - 0.5F) * CellSize(level);
    if ((CellAt(level, point + offset) & kSurelyEmpty) < count) return false;
  }
  return true;
}

SpaceGrid::Reading SpaceGrid::Read(Vec3 point) const {
  Reading reading{.cell_size = CellSize(0)};
  for (int level = 0; level < level_count_; ++level) {
    const uint8_t cell = CellAt(level, point);
    if (cell == 0) continue;
    if (reading.state == State::kUnknown) {
      reading = {cell == kHiddenBit ? State::kHidden : State::kClear, CellSize(level)};
    } else if (cell != kHiddenBit && IsEmptyAround(level, point, 1)) {
      reading.state = State::kClear;  // Hidden from near by, but seen through from afar.
    }
    if (reading.state == State::kClear) break;
  }
  return reading;
}

bool SpaceGrid::IsSurelyEmpty(Vec3 point) const {
  for (int level = 0; level < level_count_; ++level) {
    const uint8_t cell = CellAt(level, point);
    if (cell != 0) return cell == kSurelyEmpty && IsEmptyAround(level, point, kSurelyEmpty);
  }
  return false;
}

void SpaceGrid::SetRegion(const RegionKey& key, std::shared_ptr<const Bricks> bricks,
                          uint64_t last_seen_frame) {
  const size_t used = bricks->size() - std::ranges::count(*bricks, nullptr);
  Region& region = regions_[key];
  bytes_ -= region.bytes;
  if (used == 0) {
    regions_.erase(key);
    return;
  }
  region = {std::move(bricks), last_seen_frame, sizeof(Bricks) + 96 + used * kBytesPerBrick};
  bytes_ += region.bytes;
  level_count_ = std::max(level_count_, key[0] + 1);
}

template <class Update>
bool SpaceGrid::UpdateRegion(const RegionKey& key, uint64_t frame_id, const Update& update) {
  const auto found = regions_.find(key);
  const Bricks* before = found == regions_.end() ? nullptr : found->second.bricks.get();
  std::shared_ptr<Bricks> after;
  bool touched = false;
  for (int index = 0; index < kRegionSide * kRegionSide * kRegionSide; ++index) {
    const glm::ivec3 brick =
        glm::ivec3(key[1], key[2], key[3]) * kRegionSide + PlaceOf(kRegionSide, index);
    const Brick& old = before != nullptr && (*before)[index] ? *(*before)[index] : kUnseen;
    Brick cells;
    if (!update(Vec3(brick) * (kBrickSide * CellSize(key[0])), old, cells)) continue;
    touched = true;
    if (cells == old) continue;
    if (!after)
      after = before != nullptr ? std::make_shared<Bricks>(*before) : std::make_shared<Bricks>();
    (*after)[index] = cells == kUnseen ? nullptr : std::make_shared<Brick>(cells);
  }
  if (after) {
    SetRegion(key, std::move(after), frame_id);
    return true;
  }
  if (touched && before != nullptr) found->second.last_seen_frame = frame_id;
  return false;
}

bool SpaceGrid::Integrate(const DepthImage& image, const PatchGrid& patches, float farthest,
                          uint64_t frame_id) {
  const FrameCamera& camera = image.camera();
  bool changed = false;
  const float deepest = HWY_DYNAMIC_DISPATCH(Deepest)(patches.nearest);
  float inner_reach = 0;
  for (int level = 0; level < kLevelCount; ++level) {
    if (level >= kFewestLevels && inner_reach > 1.5F * farthest) break;
    const float cell_size = CellSize(level);
    const float brick_size = kBrickSide * cell_size;
    const float brick_radius = 0.87F * brick_size;
    const float reach = kReachInBricks * brick_size;
    if (MaxComponent(glm::abs(camera.origin)) > 0.5F * kMaxCell * cell_size) continue;
    const auto update = [&](Vec3 corner, const Brick& before, Brick& after) {
      const Vec3 center = corner + 0.5F * brick_size;
      const float distance = glm::distance(center, camera.origin);
      // A finer level has every brick whose centre is within its reach.
      if (distance > reach || distance + 1.5F * brick_radius < inner_reach ||
          !camera.MaySee(center, brick_radius)) {
        return false;
      }
      // Behind all that the frame shows, a cell can only turn from unseen to hidden.
      if (camera.Project(center).depth - brick_radius > deepest &&
          std::memchr(before.data(), 0, before.size()) == nullptr) {
        after = before;
        return true;
      }
      HWY_DYNAMIC_DISPATCH(IntegrateBrick)
      (camera, patches, corner + 0.5F * cell_size, cell_size, before, after);
      return true;
    };
    const float region_size = kRegionSide * brick_size;
    const glm::ivec3 low(glm::floor((camera.origin - reach) / region_size));
    for (int index = 0; index < 4 * 4 * 4; ++index) {
      const glm::ivec3 region = low + PlaceOf(4, index);
      if (!camera.MaySee((Vec3(region) + 0.5F) * region_size, 0.87F * region_size)) continue;
      changed = UpdateRegion({level, region.x, region.y, region.z}, frame_id, update) || changed;
    }
    inner_reach = reach;
  }
  return changed;
}

void SpaceGrid::Forget(const Aabb& region) {
  for (const auto& [key, old] : absl::flat_hash_map<RegionKey, Region>(regions_)) {
    const float cell_size = CellSize(key[0]);
    UpdateRegion(key, old.last_seen_frame, [&](Vec3 corner, const Brick& before, Brick& after) {
      if (!Overlaps(region, {corner, corner + kBrickSide * cell_size})) return false;
      for (int index = 0; index < std::ssize(before); ++index) {
        const Vec3 low = corner + Vec3(PlaceOf(kBrickSide, index)) * cell_size;
        after[index] = Overlaps(region, {low, low + cell_size}) ? 0 : before[index];
      }
      return true;
    });
  }
}

size_t SpaceGrid::ShrinkTo(size_t bytes) {
  const size_t before = bytes_;
  std::vector<std::tuple<uint64_t, int, RegionKey>> order;
  order.reserve(regions_.size());
  for (const auto& [key, region] : regions_)
    order.emplace_back(region.last_seen_frame, -key[0], key);
  std::ranges::sort(order);
  for (auto next = order.begin(); next != order.end() && bytes_ > bytes; ++next) {
    bytes_ -= regions_.extract(std::get<RegionKey>(*next)).mapped().bytes;
  }
  return before - bytes_;
}

}  // namespace splatcollide
#endif
