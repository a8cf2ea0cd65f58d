// Scenes of planes, balls and boxes with exact depth and distance, in double precision.
#pragma once

#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>
#include <vector>

#include "splatcollide/frame.h"

namespace splatcollide::testing {

// A pinhole with OpenCV's axes whose principal point is the image's centre.
struct View {
  static View LookAt(glm::dvec3 eye, glm::dvec3 target, glm::dvec3 up = {0, 1, 0});

  [[nodiscard]] Camera ToCamera() const;
  // The world direction through a pixel's centre, one unit deep.
  [[nodiscard]] glm::dvec3 RayThrough(int column, int row) const;

  glm::dvec3 eye{0};
  glm::dmat3 axes{1};  // Camera to world.
  int width = 640;
  int height = 480;
  double focal = 500;
};

// Owns float32 z-depth and alpha.
struct Rendering {
  [[nodiscard]] DepthFrame Frame() const;

  View view;
  std::vector<float> depth;
  std::vector<uint8_t> alpha;
};

class AnalyticScene {
 public:
  AnalyticScene& AddPlane(glm::dvec3 point, glm::dvec3 normal);
  AnalyticScene& AddBall(glm::dvec3 center, double radius);
  AnalyticScene& AddBox(glm::dvec3 center, glm::dvec3 half_extents,
                        glm::dquat rotation = {1, 0, 0, 0});

  // The multiple of `direction` at which a ray first enters a solid, or infinity.
  [[nodiscard]] double Raycast(glm::dvec3 origin, glm::dvec3 direction) const;
  // Signed, to the nearest solid.
  [[nodiscard]] double Distance(glm::dvec3 point) const;
  [[nodiscard]] glm::dvec3 Normal(glm::dvec3 point) const;
  // Rays that meet nothing are transparent.
  [[nodiscard]] Rendering Render(const View& view) const;

 private:
  struct Plane {
    glm::dvec3 point, normal;
  };
  struct Ball {
    glm::dvec3 center;
    double radius;
  };
  struct Box {
    glm::dvec3 center, half_extents;
    glm::dmat3 axes;
  };

  std::vector<Plane> planes_;
  std::vector<Ball> balls_;
  std::vector<Box> boxes_;
};

}  // namespace splatcollide::testing
