// Points spread over the splats' surface, with normals where it is flat.
#pragma once

#include <vector>

#include "scan/splats.h"

namespace splatcollide::scan {

struct SurfacePoint {
  glm::vec3 position{0};
  glm::vec3 normal{0};  // Of either sign; zero if the surface is not flat here.
};

struct SurfaceSample {
  std::vector<SurfacePoint> points;
  // The side of a cube that holds a few dozen of the points: the finest length that they resolve.
  float patch_size = 0;
  float typical_splat_size = 0;  // The median standard deviation along the surface.
};

// There are no points if all splats are transparent or have no size.
SurfaceSample SampleSurface(const Splats& splats);

// Sums for the plane that best fits some points.
class PlaneFit {
 public:
  struct Plane {
    glm::vec3 point;
    glm::vec3 normal;
    // The variance across the plane over the least along it; infinite with too few points.
    float thickness;
  };

  void Add(glm::dvec3 point);
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] Plane Solve() const;

 private:
  int count_ = 0;
  glm::dvec3 origin_{0};  // The first point, which keeps the sums small.
  glm::dvec3 sum_{0};
  glm::dmat3 products_{0};
};

}  // namespace splatcollide::scan
