#include "dynamics/islands.h"

namespace splatcollide {
namespace {

// In a union-find forest. The path is halved on the way.
uint32_t RootOf(std::span<uint32_t> parents, uint32_t body) {
  while (parents[body] != body) body = parents[body] = parents[parents[body]];
  return body;
}

}  // namespace

std::span<MeteredVector<Edge>> Islands::EmptyEdgeLists(size_t count) {
  if (edge_lists_.size() < count) edge_lists_.resize(count);
  for (MeteredVector<Edge>& list : edge_lists_) list.clear();
  return std::span(edge_lists_).first(count);
}

void Islands::Find(std::span<const Body> bodies) {
  MeteredVector<uint32_t>& parents = island_of_body_;
  parents.assign(bodies.size(), kNone);
  ForEachEdge([&](const Edge& edge) {
    if (parents[edge.a] == kNone) parents[edge.a] = edge.a;
    if (edge.b == Contact::kScene) return;
    if (parents[edge.b] == kNone) {
      if (!bodies[edge.b].dynamic()) return;
      parents[edge.b] = edge.b;
    }
    const uint32_t a = RootOf(parents, edge.a);
    const uint32_t b = RootOf(parents, edge.b);
    parents[std::max(a, b)] = std::min(a, b);
  });

  members_.clear();
  list_.clear();
  for (uint32_t body = 0; body < bodies.size(); ++body) {
    const uint32_t parent = parents[body];
    if (parent == kNone) continue;
    members_.push_back(body);
    if (parent == body) list_.push_back({.first_body = body});
    // A parent comes before its child, so its entry already names their island.
    island_of_body_[body] = parent == body ? list_.size() - 1 : island_of_body_[parent];
    ++Of(body).bodies;
  }
  ForEachEdge([&](const Edge& edge) {
    Island& island = Of(edge.a);
    ++island.edges;
    island.joints += edge.is_joint() ? 1 : 0;
  });
  for (const uint32_t body : members_) {
    if (Of(body).joints > 0) Of(body).mass += bodies[body].mass;
  }
}

}  // namespace splatcollide
