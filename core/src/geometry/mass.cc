#include "geometry/mass.h"

#include <numbers>

#include "geometry/convex.h"

namespace splatcollide {
namespace {

using glm::dmat3;
using glm::dvec3;

// The integrals of 1, x and x x^T over a solid, which add up over its parts.
struct Moments {
  double volume = 0;
  dvec3 first{0};
  dmat3 second{0};
};

// A solid that is symmetric about the three planes of its frame, with these means of x^2, y^2, z^2.
Moments Symmetric(double volume, dvec3 mean_squares) {
  Moments moments{.volume = volume};
  for (int axis = 0; axis < 3; ++axis) moments.second[axis][axis] = volume * mean_squares[axis];
  return moments;
}

// A cylinder and two half balls; a sphere has no cylinder.
Moments CapsuleMoments(double r, double h) {
  const double cylinder = 2 * std::numbers::pi * r * r * h;
  const double ball = 4 * std::numbers::pi * r * r * r / 3;
  const double across = cylinder * r * r / 4 + ball * r * r / 5;
  const double along = cylinder * h * h / 3 + ball * (r * r / 5 + h * h + 3 * h * r / 4);
  const double volume = cylinder + ball;
  return volume > 0 ? Symmetric(volume, dvec3(across, along, across) / volume) : Moments{};
}

// Sums the tetrahedra between `origin` and a fan over each face (Blow and Binstock).
Moments HullMoments(const ConvexHull& hull, dvec3 origin) {
  Moments moments;
  for (const HullFace& face : hull.faces) {
    const auto corner = [&](uint32_t i) {
      return dvec3(hull.vertices[hull.corners[face.first_corner + i]]) - origin;
    };
    for (uint32_t i = 2; i < face.corner_count; ++i) {
      const dmat3 corners(corner(0), corner(i - 1), corner(i));
      const double volume = glm::determinant(corners) / 6;
      const dvec3 sum = corners * dvec3(1);
      moments.volume += volume;
      moments.first += volume / 4 * sum;
      moments.second +=
          volume / 20 * (corners * glm::transpose(corners) + glm::outerProduct(sum, sum));
    }
  }
  return moments;
}

// Moments are taken about a point near the solid, since a far one would cancel their digits.
dvec3 ReferencePoint(const Shape& shape) {
  return shape.data() != nullptr ? dvec3(Center(shape.data()->bounds)) : dvec3(0);
}

Moments MomentsOf(const Shape& shape) {
  switch (shape.kind()) {
    case ShapeKind::kSphere:
    case ShapeKind::kCapsule:
      return CapsuleMoments(shape.radius(), shape.half_length());
    case ShapeKind::kBox: {
      const dvec3 h = shape.half_extents();
      return Symmetric(8 * h.x * h.y * h.z, h * h / 3.0);
    }
    case ShapeKind::kHull:
      return HullMoments(shape.data()->hull, ReferencePoint(shape));
    case ShapeKind::kCompound:
    case ShapeKind::kPlane:
    case ShapeKind::kTriangleMesh:
      break;
  }
  Moments sum;
  for (const auto& [part, pose] : shape.parts()) {
    const Moments own = MomentsOf(part);
    const dmat3 turn = glm::mat3_cast(glm::dquat(pose.rotation));
    const dvec3 shift = dvec3(pose.position) + turn * ReferencePoint(part) - ReferencePoint(shape);
    const dvec3 first = turn * own.first;
    sum.volume += own.volume;
    sum.first += first + own.volume * shift;
    sum.second += turn * own.second * glm::transpose(turn) + glm::outerProduct(first, shift) +
                  glm::outerProduct(shift, first + own.volume * shift);
  }
  return sum;
}

}  // namespace

MassProperties ComputeMassProperties(const Shape& shape) {
  const Moments moments = MomentsOf(shape);
  if (!(moments.volume > 0)) return {};
  const dvec3 center = moments.first / moments.volume;
  const dmat3 spread = moments.second / moments.volume - glm::outerProduct(center, center);
  const dmat3 inertia = dmat3(spread[0][0] + spread[1][1] + spread[2][2]) - spread;
  return {moments.volume, Vec3(center + ReferencePoint(shape)), Mat3(inertia)};
}

}  // namespace splatcollide
