// The constraints of a round as one list of edges, and the islands into which they join the dynamic
// bodies. The solver's groups, its colours and sleep all follow from these.
#pragma once

#include <cstdint>
#include <span>

#include "dynamics/body.h"
#include "dynamics/contact.h"

namespace splatcollide {

// The indices of a joint's bodies. `b` may be Contact::kScene.
struct JointBodies {
  uint32_t a = 0;
  uint32_t b = 0;
};

// A joint, or one patch of a contact. `a` is dynamic, and `b` may be Contact::kScene.
struct Edge {
  [[nodiscard]] bool is_joint() const { return patch == nullptr; }

  Patch* patch = nullptr;
  uint32_t a = 0;
  uint32_t b = 0;
  uint32_t source = 0;  // The index of its contact or joint.
  uint8_t points = 0;
  bool bouncy = false;
  uint16_t sort_key = 0;  // The solver's scratch.
};

inline void AppendEdges(uint32_t index, const Contact& contact, Patches& patches,
                        MeteredVector<Edge>& edges) {
  for (Patch& patch : patches) {
    edges.push_back({&patch, contact.a, contact.b, index, static_cast<uint8_t>(patch.count),
                     patch.restitution > 0});
  }
}

struct Island {
  uint32_t first_body = 0;
  uint32_t bodies = 0;
  uint32_t edges = 0;
  uint32_t joints = 0;  // Among the edges.
  float mass = 0;       // Only summed if it has joints.
  uint32_t slices = 1;  // See pace.h.
  uint32_t group = 0;
  bool rested = false;
};

class Islands {
 public:
  static constexpr uint32_t kNone = ~uint32_t{0};

  // Fill the lists that this returns, perhaps in parallel, and then call Find.
  std::span<MeteredVector<Edge>> EmptyEdgeLists(size_t count);
  void Find(std::span<const Body> bodies);

  template <class Visit>
  void ForEachEdge(const Visit& visit) const {
    for (const MeteredVector<Edge>& list : edge_lists_) {
      Allowance::CountWork(list.size());
      for (const Edge& edge : list) visit(edge);
    }
  }
  // The dynamic bodies that have an edge, in order.
  [[nodiscard]] std::span<const uint32_t> members() const { return members_; }
  // In the order of their first bodies.
  std::span<Island> list() { return list_; }
  // kNone for a body that is not a member, and for the scene.
  [[nodiscard]] uint32_t IndexOf(uint32_t body) const {
    return body == Contact::kScene ? kNone : island_of_body_[body];
  }
  Island& Of(uint32_t member) { return list_[island_of_body_[member]]; }
  [[nodiscard]] const Island& Of(uint32_t member) const { return list_[island_of_body_[member]]; }

 private:
  MeteredVector<MeteredVector<Edge>> edge_lists_;
  MeteredVector<uint32_t> members_;
  MeteredVector<uint32_t> island_of_body_;
  MeteredVector<Island> list_;
};

}  // namespace splatcollide
