// Takes things out of a field: a region on request, and old bricks to keep within a budget.
#pragma once

#include <algorithm>
#include <span>

#include "scene/field/field_draft.h"

namespace splatcollide {

inline bool AnyMeets(std::span<const Aabb> regions, const Aabb& bounds) {
  return std::ranges::any_of(regions, [&](const Aabb& region) { return Overlaps(region, bounds); });
}

void ForgetRegion(const Aabb& region, FieldDraft& draft);

// Drops the bricks seen longest ago, and of those the farthest from `eye`, until `bytes` are left.
// None that meets `keep`, or was seen after `last_frame`, goes. Returns the bytes freed.
uint64_t EvictDownTo(uint64_t bytes, std::span<const Aabb> keep, uint64_t last_frame, Vec3 eye,
                     FieldDraft& draft);

}  // namespace splatcollide
