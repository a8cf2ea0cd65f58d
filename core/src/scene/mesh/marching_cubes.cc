#include "scene/mesh/marching_cubes.h"

#include <algorithm>
#include <bit>
#include <map>
#include <vector>

namespace splatcollide {
namespace {

using Corners = std::pair<unsigned, unsigned>;  // Of an edge, the lower first.

// On each face, a segment cuts off every run of empty corners, so solid that meets at a diagonal
// stays joined. Maps the edge where a segment starts to the edge where it ends.
std::map<Corners, Corners> CutFaces(unsigned solid_corners) {
  const auto solid = [&](unsigned corner) { return ((solid_corners >> corner) & 1U) != 0; };
  std::map<Corners, Corners> segments;
  for (unsigned face = 0; face < 6; ++face) {
    const unsigned axis = face / 2;
    unsigned u = 1U << ((axis + 1) % 3);
    unsigned v = 1U << ((axis + 2) % 3);
    if (face % 2 == 0) std::swap(u, v);
    const unsigned base = (face % 2) << axis;
    const std::array ring = {base, base + u, base + u + v, base + v};  // Anticlockwise, outside.
    const auto side = [&](unsigned i) -> Corners {
      return std::minmax(ring[i % 4], ring[(i + 1) % 4]);
    };
    for (unsigned first = 0; first < 4; ++first) {
      if (!solid(ring[first]) || solid(ring[(first + 1) % 4])) continue;
      unsigned last = first + 1;
      while (!solid(ring[(last + 1) % 4])) ++last;
      segments[side(last)] = side(first);
    }
  }
  return segments;
}

std::vector<CubeTriangle> Triangulate(unsigned solid_corners) {
  std::map<Corners, Corners> segments = CutFaces(solid_corners);
  std::vector<CubeTriangle> triangles;
  while (!segments.empty()) {
    std::vector<CubeEdge> loop;
    for (auto segment = segments.begin(); segment != segments.end();) {
      const auto [edge, next] = *segment;
      loop.push_back({static_cast<uint8_t>(edge.first),
                      static_cast<uint8_t>(std::countr_zero(edge.second - edge.first))});
      segments.erase(segment);
      segment = segments.find(next);
    }
    for (size_t i = 2; i < loop.size(); ++i) triangles.push_back({loop[0], loop[i - 1], loop[i]});
  }
  return triangles;
}

}  // namespace

std::span<const CubeTriangle> TrianglesOfCube(uint8_t solid_corners) {
  static const auto* const kCases = [] {
    auto* cases = new std::array<std::vector<CubeTriangle>, 256>;
    for (unsigned i = 0; i < cases->size(); ++i) (*cases)[i] = Triangulate(i);
    return cases;
  }();
  return (*kCases)[solid_corners];
}

}  // namespace splatcollide
