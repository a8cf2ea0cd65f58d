// Vectors, poses and shapes. Lengths are in scene units.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <functional>
#include <glm/gtc/quaternion.hpp>
#include <glm/vec3.hpp>
#include <limits>
#include <memory>
#include <span>

namespace splatcollide {

using Vec3 = glm::vec3;
using Quat = glm::quat;  // glm's constructor takes w first.

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
// The largest coordinate or size that any call accepts; its fourth power fits a float.
inline constexpr float kMaxCoordinate = 1e9F;

struct Pose {
  Vec3 position{0};
  Quat rotation{1, 0, 0, 0};  // Of unit length.
};

// A box along the axes. It starts empty.
struct Aabb {
  Vec3 min{kInfinity};
  Vec3 max{-kInfinity};

  [[nodiscard]] bool empty() const { return min.x > max.x || min.y > max.y || min.z > max.z; }
};

// Long calls ask this now and then, from any thread, and return kCancelled once it says true.
using CancelCheck = std::function<bool()>;

enum class ShapeKind : uint8_t { kSphere, kBox, kCapsule, kHull, kCompound, kPlane, kTriangleMesh };

struct PlacedShape;
struct ShapeData;

// An immutable shape in its own frame, cheap to copy. The default is a point: a sphere of radius 0.
// Sizes of 0 are fine for queries; bodies need volume.
class Shape {
 public:
  static constexpr size_t kMaxHullVertices = 256;
  static constexpr size_t kMaxCompoundParts = 256;
  static constexpr size_t kMaxMeshTriangles = 1'000'000;
  static constexpr size_t kMaxMeshVertices = 3 * kMaxMeshTriangles;

  Shape() = default;
  static absl::StatusOr<Shape> Sphere(float radius);
  static absl::StatusOr<Shape> Box(Vec3 half_extents);
  // Along the y axis; `half_length` is half the distance between the centres of the caps.
  static absl::StatusOr<Shape> Capsule(float radius, float half_length);
  // A hull of more than kMaxHullVertices keeps those that matter most.
  static absl::StatusOr<Shape> Hull(std::span<const Vec3> points);
  // Nested compounds are flattened.
  static absl::StatusOr<Shape> Compound(std::span<const PlacedShape> parts);
  // The half-space behind a plane through the origin. For static bodies only.
  static absl::StatusOr<Shape> Plane(Vec3 normal);
  // A surface of any form, met from both sides. For static and kinematic bodies only. Triangles
  // with no area are skipped.
  static absl::StatusOr<Shape> TriangleMesh(std::span<const Vec3> vertices,
                                            std::span<const std::array<uint32_t, 3>> triangles);

  [[nodiscard]] ShapeKind kind() const { return kind_; }
  [[nodiscard]] float radius() const { return radius_; }         // Sphere and capsule; else 0.
  [[nodiscard]] Vec3 half_extents() const { return vector_; }    // Box.
  [[nodiscard]] float half_length() const { return vector_.y; }  // Capsule.
  [[nodiscard]] Vec3 plane_normal() const { return vector_; }    // Plane.
  [[nodiscard]] std::span<const Vec3> hull_vertices() const;     // Empty unless a hull.
  [[nodiscard]] std::span<const PlacedShape> parts() const;      // Empty unless a compound.
  // Empty or 0 unless a triangle mesh.
  [[nodiscard]] std::span<const Vec3> mesh_vertices() const;
  [[nodiscard]] std::span<const std::array<uint32_t, 3>> mesh_triangles() const;
  [[nodiscard]] size_t skipped_triangles() const;
  // The memory behind data(), without that of a compound's parts.
  [[nodiscard]] uint64_t ByteSize() const;
  // Opaque. Copies of one hull, compound or mesh share it; null for the other kinds.
  [[nodiscard]] const ShapeData* data() const { return data_.get(); }

 private:
  friend struct ShapeData;

  ShapeKind kind_ = ShapeKind::kSphere;
  float radius_ = 0;
  Vec3 vector_{0};
  std::shared_ptr<const ShapeData> data_;
};

struct PlacedShape {
  Shape shape;
  Pose pose;
};

// The capsule whose caps are centred on `a` and `b`.
absl::StatusOr<PlacedShape> CapsuleBetween(Vec3 a, Vec3 b, float radius);

}  // namespace splatcollide
