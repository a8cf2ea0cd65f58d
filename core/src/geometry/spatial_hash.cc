#include "geometry/spatial_hash.h"

#include <algorithm>
#include <bit>

#include "geometry/counting_sort.h"

namespace splatcollide {
namespace {

// Keeps the cell of any coordinate well within 64 bits.
constexpr int kFinestExponent = -24;
constexpr uint32_t kEntriesPerUnitOfWork = 16;
// Covers the rounding of the boxes' sizes.
constexpr float kSizeRounding = 1.0001F;
// A stride along a path costs about as much as testing this many boxes.
constexpr float kBoxesPerStride = 32;

using Cell = glm::vec<3, int64_t>;

Cell CellOf(Vec3 point, double cells_per_unit) {
  const auto floor = [cells_per_unit](float coordinate) {
    const double scaled = coordinate * cells_per_unit;
    const auto truncated = static_cast<int64_t>(scaled);
    return truncated - static_cast<int64_t>(scaled < static_cast<double>(truncated));
  };
  return {floor(point.x), floor(point.y), floor(point.z)};
}

// Cells along x take consecutive buckets, so a search reads each row as one run of entries.
uint32_t HashOf(int64_t x, int64_t y, int64_t z) {
  const uint64_t row = static_cast<uint64_t>(y) * 0x9E3779B97F4A7C15U +
                       static_cast<uint64_t>(z) * 0xC2B2AE3D27D4EB4FU;
  return static_cast<uint32_t>(row >> 32U) + static_cast<uint32_t>(x);
}

// Without branches, since most boxes in a run miss on an axis that cannot be predicted.
bool Meets(const Aabb& a, const Aabb& b) {
  return MaxComponent(glm::max(a.min - b.max, b.min - a.max)) <= 0;
}

// Narrows [enter, leave] to the distances at which the moving box meets `target`.
bool ClipPath(const Aabb& box, Vec3 direction, const Aabb& target, float& enter, float& leave) {
  for (int axis = 0; axis < 3; ++axis) {
    const float low = target.min[axis] - box.max[axis];
    const float high = target.max[axis] - box.min[axis];
    if (direction[axis] == 0) {
      if (low > 0 || high < 0) return false;
      continue;
    }
    enter = std::max(enter, std::min(low / direction[axis], high / direction[axis]));
    leave = std::min(leave, std::max(low / direction[axis], high / direction[axis]));
  }
  return enter <= leave;
}

}  // namespace

void SpatialHash::Clear() {
  levels_.clear();
  added_.clear();
}

void SpatialHash::Add(uint32_t item, const Aabb& box) {
  const Vec3 size = box.max - box.min;
  const int float_exponent = (std::bit_cast<int32_t>(MaxComponent(size)) >> 23) - 127;
  const int exponent = std::max(float_exponent + 1, kFinestExponent);
  auto level = std::ranges::find(levels_, exponent, &Level::exponent);
  if (level == levels_.end()) {
    level = levels_.insert(level, {.exponent = exponent, .cells_per_unit = std::exp2(-exponent)});
  }
  level->largest_size = glm::max(level->largest_size, size);
  level->bounds = Union(level->bounds, box);
  ++level->entry_count;
  added_.push_back({box, item, static_cast<uint32_t>(level - levels_.begin())});
}

void SpatialHash::Build() {
  uint32_t buckets = 0;
  for (Level& level : levels_) {
    level.first_bucket = buckets;
    level.bucket_count = std::bit_ceil(2 * level.entry_count);
    buckets += level.bucket_count;
  }
  for (Entry& entry : added_) {
    const Level& level = levels_[entry.bucket];
    const Cell cell = CellOf(entry.box.min, level.cells_per_unit);
    entry.bucket = level.first_bucket + (HashOf(cell.x, cell.y, cell.z) & (level.bucket_count - 1));
  }
  bucket_starts_.resize(buckets + 1);
  entries_.resize(added_.size());
  CountingSort(added_, [](const Entry& entry) { return entry.bucket; }, bucket_starts_, entries_);
}

template <class Visit>
bool SpatialHash::Search(const Level& level, const Aabb& box, Visit&& visit) const {
  if (!Overlaps(box, level.bounds)) return true;
  const uint32_t* starts = &bucket_starts_[level.first_bucket];
  const auto search_buckets = [&](uint32_t begin, uint32_t end) {
    Allowance::CountWork((starts[end] - starts[begin]) / kEntriesPerUnitOfWork);
    for (uint32_t i = starts[begin]; i < starts[end]; ++i) {
      if (Meets(entries_[i].box, box) && !visit(entries_[i])) return false;
    }
    return true;
  };
  const Vec3 lowest_corner =
      glm::max(box.min - kSizeRounding * level.largest_size, level.bounds.min);
  const Cell low = CellOf(lowest_corner, level.cells_per_unit);
  const Cell high = CellOf(glm::min(box.max, level.bounds.max), level.cells_per_unit);
  const glm::dvec3 cells(high - low + int64_t{1});
  if (cells.x * cells.y * cells.z >= level.entry_count) {
    return search_buckets(0, level.bucket_count);
  }
  for (int64_t z = low.z; z <= high.z; ++z) {
    for (int64_t y = low.y; y <= high.y; ++y) {
      const uint32_t begin = HashOf(low.x, y, z) & (level.bucket_count - 1);
      const uint32_t end = begin + static_cast<uint32_t>(cells.x);
      if (!search_buckets(begin, std::min(end, level.bucket_count))) return false;
      if (end > level.bucket_count && !search_buckets(0, end - level.bucket_count)) return false;
    }
  }
  return true;
}

void SpatialHash::ForEachOverlap(const Aabb& box, Visitor visit) const {
  for (const Level& level : levels_) {
    if (!Search(level, box, [&](const Entry& entry) { return visit(entry.item); })) return;
  }
}

void SpatialHash::ForEachAlong(const Aabb& box, Vec3 direction, const float& max_distance,
                               absl::FunctionRef<void(uint32_t item)> visit) const {
  const auto visit_if_on_path = [&](const Entry& entry) {
    float enter = 0;
    float leave = max_distance;
    if (ClipPath(box, direction, entry.box, enter, leave)) visit(entry.item);
    return true;
  };
  for (const Level& level : levels_) {
    float enter = 0;
    float leave = max_distance;
    if (!ClipPath(box, direction, level.bounds, enter, leave)) continue;
    const float stride =
        2 * std::max(MaxComponent(level.largest_size), MaxComponent(box.max - box.min));
    const float strides = std::floor((leave - enter) / stride) + 1;
    if (!(strides * kBoxesPerStride < static_cast<float>(level.entry_count))) {
      Search(level, level.bounds, visit_if_on_path);
      continue;
    }
    for (int i = 0; i < static_cast<int>(strides); ++i) {
      const float begin = enter + static_cast<float>(i) * stride;
      if (begin > max_distance) break;
      const Vec3 from = begin * direction;
      const Vec3 to = (begin + stride) * direction;
      Search(level, {box.min + glm::min(from, to), box.max + glm::max(from, to)}, visit_if_on_path);
    }
  }
}

}  // namespace splatcollide
