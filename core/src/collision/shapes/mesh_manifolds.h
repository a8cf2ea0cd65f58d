// The contact points of one convex piece on a mesh, for a solver.
#pragma once

#include "collision/shapes/manifold_merger.h"
#include "collision/shapes/mesh_search.h"

namespace splatcollide {

struct MeshContactSearch {
  float margin = 0;  // Points this near are found.
  float seam = 0;    // Gaps and steps up to this size count as flush.
  float deep = 0;    // An overlap beyond this is more than a body at rest has.
  // A corner gets a point on a triangle that it is not over yet, if it may come there by moving
  // `drift` in any direction and `travel` besides.
  float drift = 0;
  Vec3 travel{0};
  // The search is made with the piece moved by this. Points describe it where it is.
  Vec3 ahead{0};
};

// All is in the frame of `mesh`.
void FindMeshContacts(const MeshSearch& mesh, const Convex& piece, const MeshContactSearch& search,
                      ManifoldMerger& merger);

}  // namespace splatcollide
