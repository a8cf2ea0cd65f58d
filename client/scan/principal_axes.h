#pragma once

#include <glm/glm.hpp>

namespace splatcollide::scan {

struct PrincipalAxes {
  glm::dvec3 values{0};  // Eigenvalues, the smallest first.
  glm::dmat3 axes{1};    // Their eigenvectors, as the columns of a rotation.
};

PrincipalAxes FindPrincipalAxes(glm::dmat3 symmetric);

}  // namespace splatcollide::scan
