// Where bodies touch, as users read it.
#include <absl/strings/str_cat.h>

#include <numeric>

#include "dynamics/world_set.h"

namespace splatcollide {
namespace {

// Calls visit(const ContactPoint&) for each point of a contact that touches or bears a load.
template <class Visit>
void ForEachPoint(const WorldData& data, size_t index, Visit&& visit) {
  const Contact& contact = data.contacts[index];
  if (!contact.touching) return;
  Allowance::CountWork();
  const Body& body = data.bodies[contact.a];
  for (const Patch& patch : data.patches[index]) {
    // The round's impulse is shared out as that of its last substep was.
    const float load = std::reduce(patch.impulses.begin(), patch.impulses.begin() + patch.count);
    for (uint32_t k = 0; k < patch.count; ++k) {
      const float share = load > 0 ? patch.impulses[k] / load : k == patch.Deepest() ? 1.F : 0.F;
      const float impulse = share * patch.round_impulse;
      if (patch.separations[k] > kTouchPerSkin * patch.skin && !(impulse > 0)) continue;
      visit(ContactPoint{body.center + patch.arms[k].from_a, patch.normal, body.id,
                         data.OtherId(contact), -patch.separations[k], impulse, patch.source});
    }
  }
}

}  // namespace

std::vector<ContactPoint> World::Contacts() const {
  std::vector<ContactPoint> points;
  for (const auto& world : state_->worlds) {
    for (size_t i = 0; i < world->data.contacts.size(); ++i) {
      ForEachPoint(world->data, i, [&](const ContactPoint& point) { points.push_back(point); });
    }
  }
  return points;
}

absl::StatusOr<std::vector<ContactPoint>> World::Contacts(std::span<const BodyId> ids) const {
  absl::flat_hash_map<BodyId, size_t> rows;
  for (size_t row = 0; row < ids.size(); ++row) {
    if (!state_->FindBody(ids[row])) {
      return absl::NotFoundError(
          absl::StrCat("ids row ", row, " is ", ids[row], "; expected a body that exists"));
    }
    WithRoom(rows).try_emplace(ids[row], row);
  }
  std::vector<ContactPoint> points;
  const auto take = [&](ContactPoint point) {
    if (rows.contains(point.body)) points.push_back(point);
    std::swap(point.body, point.other);
    point.normal = -point.normal;
    if (rows.contains(point.body)) points.push_back(point);
  };
  for (const auto& world : state_->worlds) {
    const WorldData& data = world->data;
    for (size_t i = 0; i < data.contacts.size(); ++i) {
      const Contact& contact = data.contacts[i];
      if (contact.touching &&
          (rows.contains(data.bodies[contact.a].id) || rows.contains(data.OtherId(contact)))) {
        ForEachPoint(data, i, take);
      }
    }
  }
  std::ranges::stable_sort(points, {},
                           [&](const ContactPoint& point) { return rows.at(point.body); });
  return points;
}

std::vector<Aabb> World::SupportRegions() const {
  std::vector<Aabb> regions;
  for (const auto& world : state_->worlds) {
    for (const Contact& contact : world->data.contacts) {
      if (contact.b == Contact::kScene && contact.has_patches) {
        regions.push_back(world->data.proxies[contact.a].box);
      }
    }
  }
  return regions;
}

}  // namespace splatcollide
