#include "dynamics/row_searches.h"

#include "geometry/parallel.h"

namespace splatcollide {

RowSearches::RowSearches(const WorldSet& set, const BodyFilter& filter) : worlds_(filter.worlds) {
  constexpr size_t kWorldsPerTask = 32;
  std::ranges::unique_copy(worlds_, std::back_inserter(distinct_));
  if (distinct_.empty()) distinct_.push_back(0);
  std::ranges::sort(distinct_);
  distinct_.erase(std::ranges::unique(distinct_).begin(), distinct_.end());

  // Each search copies the ids that it ignores, so it gets those of its own world alone.
  std::vector<BodyId> ignored(filter.ignore.begin(), filter.ignore.end());
  std::ranges::sort(ignored);
  searches_.resize(distinct_.size());
  ForEachRange(distinct_.size(), kWorldsPerTask, {}, [&](size_t begin, size_t end) {
    std::vector<BodyId> own;
    for (size_t i = begin; i < end; ++i) {
      const WorldState* world = set.Met(distinct_[i]);
      if (world == nullptr || world->data.bodies.empty()) continue;
      std::span<const BodyId> ignore = ignored;
      if (ignored.size() > world->data.bodies.size()) {
        own.clear();
        for (const Body& body : world->data.bodies) {
          if (std::ranges::binary_search(ignored, body.id)) own.push_back(body.id);
        }
        ignore = own;
      }
      searches_[i].emplace(*world, BodyFilter{filter.mask, ignore});
    }
  }).IgnoreError();
}

const BodySearch* RowSearches::Of(size_t row) const {
  const auto place = std::ranges::lower_bound(distinct_, WorldOfRow(worlds_, row));
  const std::optional<BodySearch>& search = searches_[place - distinct_.begin()];
  return search ? &*search : nullptr;
}

}  // namespace splatcollide
