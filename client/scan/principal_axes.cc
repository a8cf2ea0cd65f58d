// Jacobi's method: each plane rotation zeroes one entry off the diagonal.
#include "scan/principal_axes.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace splatcollide::scan {

PrincipalAxes FindPrincipalAxes(glm::dmat3 symmetric) {
  constexpr int kRotations = 12;  // Four sweeps converge beyond a float's precision.
  glm::dmat3 axes(1);
  for (int step = 0; step < kRotations; ++step) {
    const int p = step % 3;
    const int q = (step + 1) % 3;
    if (symmetric[p][q] == 0) continue;
    const double cotangent2 = (symmetric[q][q] - symmetric[p][p]) / (2 * symmetric[p][q]);
    const double tangent = std::copysign(1.0, cotangent2) /
                           (std::abs(cotangent2) + std::sqrt(cotangent2 * cotangent2 + 1));
    glm::dmat3 turn(1);
    turn[p][p] = turn[q][q] = 1 / std::sqrt(tangent * tangent + 1);
    turn[q][p] = tangent * turn[p][p];
    turn[p][q] = -turn[q][p];
    symmetric = glm::transpose(turn) * symmetric * turn;
    axes *= turn;
  }
  std::array order = {0, 1, 2};
  std::ranges::sort(order, {}, [&](int axis) { return symmetric[axis][axis]; });
  const auto [a, b, c] = order;
  return {{symmetric[a][a], symmetric[b][b], symmetric[c][c]},
          {axes[a], axes[b], glm::cross(axes[a], axes[b])}};
}

}  // namespace splatcollide::scan
