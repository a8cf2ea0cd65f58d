#include <ranges>

#include "dynamics/round.h"
#include "geometry/counting_sort.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

constexpr size_t kSearchersPerTask = 256;
constexpr size_t kProxiesPerTask = 2048;
// A proxy has room for this many rounds of travel, unless one round takes the body past its own
// width.
constexpr float kRoundsAhead = 3;
constexpr float kMostSpareGirth =
    1.25F;  // A larger proxy finds more neighbours than a refit costs.
constexpr uint64_t kRoundsPerSort = 16;
constexpr size_t kMinBodiesToSort = 2000;  // Fewer fit the cache in any order.

Aabb Sweep(const Aabb& box, Vec3 travel) {
  return {box.min + glm::min(travel, Vec3(0)), box.max + glm::max(travel, Vec3(0))};
}

float Girth(const Aabb& box) { return glm::dot(box.max - box.min, Vec3(1)); }

// A proxy is replaced when the body would leave it, or has slowed so that it is far too large.
bool Refit(const Body& body, const Motion& motion, Proxy& proxy) {
  const Aabb bounds = Inflate(body.Bounds(), motion.swing + 0.5F * motion.skin);
  const Aabb needed = Sweep(bounds, motion.travel);
  const bool is_slow = LengthSquared(motion.travel) < Square(2 * body.radius);
  const float rounds_ahead = is_slow ? kRoundsAhead : 1;
  const Aabb roomy = Inflate(Sweep(bounds, rounds_ahead * motion.travel), motion.skin);
  if (Contains(proxy.box, needed.min) && Contains(proxy.box, needed.max) &&
      Girth(proxy.box) <= kMostSpareGirth * Girth(roomy)) {
    return false;
  }
  proxy = {roomy, false};
  return true;
}

void RefitProxies(const Round& round) {
  Workspace& work = round.work;
  ForEachRange(work.awake_bodies.size(), kProxiesPerTask, {}, [&](size_t begin, size_t end) {
    for (const uint32_t i : std::span(work.awake_bodies).subspan(begin, end - begin)) {
      work.motions[i].refitted =
          Refit(round.data.bodies[i], work.motions[i], round.data.proxies[i]);
    }
  }).IgnoreError();
  work.searchers.clear();
  for (const uint32_t i : work.awake_bodies) {
    if (!round.data.proxies[i].searched) work.searchers.push_back(i);
    if (!work.motions[i].refitted) continue;
    (round.data.bodies[i].kind == BodyKind::kStatic ? work.statics_valid : work.movers_valid) =
        false;
  }
}

void RebuildIndexes(const Round& round) {
  const WorldData& data = round.data;
  Workspace& work = round.work;
  for (const bool of_statics : {true, false}) {
    bool& valid = of_statics ? work.statics_valid : work.movers_valid;
    if (std::exchange(valid, true)) continue;
    SpatialHash& hash = of_statics ? work.statics : work.movers;
    hash.Clear();
    for (uint32_t i = 0; i < data.bodies.size(); ++i) {
      if ((data.bodies[i].kind == BodyKind::kStatic) == of_statics &&
          !data.proxies[i].box.empty()) {
        hash.Add(i, data.proxies[i].box);
      }
    }
    hash.Build();
  }
  if (std::exchange(work.keys_valid, true)) return;
  work.contact_keys.clear();
  for (const Contact& contact : data.contacts) {
    Allowance::CountWork();
    WithRoom(work.contact_keys).insert(Contact::Key(contact.a, contact.b));
  }
}

void RemovePartedContacts(const Round& round) {
  WorldData& data = round.data;
  const MeteredVector<Motion>& motions = round.work.motions;
  for (size_t i = data.contacts.size(); i-- > 0;) {
    const Contact contact = data.contacts[i];
    if (contact.b == Contact::kScene ||
        !(motions[contact.a].refitted || motions[contact.b].refitted) ||
        Overlaps(data.proxies[contact.a].box, data.proxies[contact.b].box)) {
      continue;
    }
    Allowance::CountWork();
    if (contact.touching) {
      round.Report(data.EventOf(EventKind::kEnd, i));
      WakeOnRelease(round, contact);
    }
    round.work.contact_keys.erase(Contact::Key(contact.a, contact.b));
    data.contacts[i] = data.contacts.back();
    data.contacts.pop_back();
    if (i + 1 < data.patches.size()) data.patches[i] = std::move(data.patches.back());
    data.patches.pop_back();
  }
}

// Returns false if the body has more neighbours in `hash` than it may take on.
bool FindNeighbours(const Round& round, const SpatialHash& hash, uint32_t self, size_t limit,
                    MeteredVector<Contact>& found) {
  const Body& body = round.data.bodies[self];
  // Those that it cannot meet count for less, but they do count, or a heap of them would take
  // quadratic time.
  constexpr size_t kMeetingCost = 32;
  size_t cost = 0;
  hash.ForEachOverlap(round.data.proxies[self].box, [&](uint32_t other) {
    if (other == self) return true;
    if (round.work.contact_keys.contains(Contact::Key(self, other))) {
      cost += kMeetingCost;
    } else if (round.CanMeet(self, other)) {
      const bool leads =
          std::pair(body.kind, self) < std::pair(round.data.bodies[other].kind, other);
      found.push_back({leads ? self : other, leads ? other : self});
      cost += kMeetingCost;
    } else {
      ++cost;
    }
    return cost < limit * kMeetingCost;
  });
  return cost < limit * kMeetingCost;
}

void AddNewContacts(const Round& round) {
  WorldData& data = round.data;
  Workspace& work = round.work;
  const size_t capacity = kContactsPerBody * data.bodies.size() + kSpareContacts;
  const size_t limit = std::max<size_t>(kMinNeighbours, capacity / 2 / work.searchers.size());
  const size_t tasks = (work.searchers.size() + kSearchersPerTask - 1) / kSearchersPerTask;
  if (work.found_contacts.size() < tasks) work.found_contacts.resize(tasks);
  ForEachRange(work.searchers.size(), kSearchersPerTask, {}, [&](size_t begin, size_t end) {
    MeteredVector<Contact>& found = work.found_contacts[begin / kSearchersPerTask];
    found.clear();
    for (const uint32_t i : std::span(work.searchers).subspan(begin, end - begin)) {
      if (data.bodies[i].dynamic() && !data.bodies[i].sensor &&
          !work.contact_keys.contains(Contact::Key(i, Contact::kScene))) {
        found.push_back({i, Contact::kScene});
      }
      const bool all_statics = FindNeighbours(round, work.statics, i, limit, found);
      data.proxies[i].searched = FindNeighbours(round, work.movers, i, limit, found) && all_statics;
    }
  }).IgnoreError();

  for (size_t task = 0; task < tasks; ++task) {
    Allowance::CountWork(work.found_contacts[task].size());
    for (const Contact& contact : work.found_contacts[task]) {
      // What holds a body up is the last to be left out.
      if (data.contacts.size() >= capacity && contact.b != Contact::kScene &&
          (data.bodies[contact.b].dynamic() || data.contacts.size() >= 2 * capacity)) {
        data.proxies[contact.a].searched = false;
      } else if (WithRoom(work.contact_keys).insert(Contact::Key(contact.a, contact.b)).second) {
        data.contacts.push_back(contact);
      }
    }
  }
  const size_t count = data.contacts.size();
  if (count > data.patches.capacity()) data.patches.reserve(count + count / 8 + 16);
  ResizeInSlices(data.patches, count);
}

// Contacts in the order of their bodies are read from memory in order.
void SortContacts(WorldData& data, Workspace& work) {
  MeteredVector<uint32_t>& order = work.sort_order;
  order.resize(data.contacts.size());
  work.sort_starts.resize(data.bodies.size() + 1);
  CountingSort(
      std::views::iota(size_t{0}, order.size()), [&](size_t i) { return data.contacts[i].a; },
      work.sort_starts, order);
  Permute(order, [&](uint32_t i, uint32_t k) {
    Allowance::CountWork();
    if (data.contacts[i].has_patches || data.contacts[k].has_patches)
      data.patches[i].swap(data.patches[k]);
    std::swap(data.contacts[i], data.contacts[k]);
  });
}

}  // namespace

void UpdateContactList(const Round& round) {
  RefitProxies(round);
  RebuildIndexes(round);
  if (round.work.searchers.empty()) return;
  RemovePartedContacts(round);
  AddNewContacts(round);
  if (round.data.clock.rounds % kRoundsPerSort == 0 &&
      round.work.awake_bodies.size() > kMinBodiesToSort) {
    SortContacts(round.data, round.work);
  }
}

void ListAwakeContacts(const Round& round) {
  const MeteredVector<Contact>& contacts = round.data.contacts;
  MeteredVector<uint32_t>& awake = round.work.awake_contacts;
  awake.clear();
  for (uint32_t i = 0; i < contacts.size(); ++i) {
    if (round.work.motions[contacts[i].a].awake || round.MotionOf(contacts[i].b).awake) {
      awake.push_back(i);
    }
  }
}

}  // namespace splatcollide
