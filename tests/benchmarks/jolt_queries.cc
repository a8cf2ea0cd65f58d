// Jolt's shapes, and its queries on them.
// clang-format off: it must come before Jolt's other headers.
#include "benchmarks/jolt.h"
// clang-format on
#include <Jolt/Core/Factory.h>
#include <Jolt/Geometry/OrientedBox.h>
#include <Jolt/Physics/Collision/CastResult.h>
#include <Jolt/Physics/Collision/CollisionCollectorImpl.h>
#include <Jolt/Physics/Collision/CollisionDispatch.h>
#include <Jolt/Physics/Collision/ManifoldBetweenTwoFaces.h>
#include <Jolt/Physics/Collision/RayCast.h>
#include <Jolt/Physics/Collision/Shape/BoxShape.h>
#include <Jolt/Physics/Collision/Shape/CapsuleShape.h>
#include <Jolt/Physics/Collision/Shape/ConvexHullShape.h>
#include <Jolt/Physics/Collision/Shape/MeshShape.h>
#include <Jolt/Physics/Collision/Shape/SphereShape.h>
#include <Jolt/Physics/Collision/Shape/StaticCompoundShape.h>
#include <Jolt/RegisterTypes.h>

#include <algorithm>

namespace splatcollide::testing {

void StartJolt() {
  if (JPH::Factory::sInstance != nullptr) return;
  JPH::RegisterDefaultAllocator();
  JPH::Factory::sInstance = new JPH::Factory;
  JPH::RegisterTypes();
}

JPH::Ref<JPH::Shape> ToJolt(const Shape& shape) {
  // Jolt is fastest on rounded corners. Its default of 5 cm would make a ball of a small box.
  constexpr float kRoundedShare = 0.1F;
  if (shape.kind() == ShapeKind::kSphere) return new JPH::SphereShape(shape.radius());
  if (shape.kind() == ShapeKind::kCapsule) {
    return new JPH::CapsuleShape(shape.half_length(), shape.radius());
  }
  if (shape.kind() == ShapeKind::kBox) {
    const JPH::Vec3 half = ToJolt(shape.half_extents());
    return new JPH::BoxShape(half, kRoundedShare * half.ReduceMin());
  }
  if (shape.kind() == ShapeKind::kHull) {
    JPH::Array<JPH::Vec3> points;
    for (const Vec3 vertex : shape.hull_vertices()) points.push_back(ToJolt(vertex));
    return JPH::ConvexHullShapeSettings(points, kRoundedShare * points[0].Length()).Create().Get();
  }
  JPH::StaticCompoundShapeSettings compound;
  for (const auto& [part, pose] : shape.parts()) {
    compound.AddShape(ToJolt(pose.position), ToJolt(pose.rotation), ToJolt(part));
  }
  return compound.Create().Get();
}

JPH::Ref<JPH::Shape> ToJolt(const Mesh& mesh, Tuning tuning) {
  JPH::VertexList vertices;
  vertices.reserve(mesh.vertices.size());
  for (const Vec3 v : mesh.vertices) vertices.emplace_back(v.x, v.y, v.z);
  JPH::IndexedTriangleList triangles;
  triangles.reserve(mesh.triangles.size());
  for (const auto& [a, b, c] : mesh.triangles) triangles.emplace_back(a, b, c);
  JPH::MeshShapeSettings settings(std::move(vertices), std::move(triangles));
  if (tuning == Tuning::kBuildSpeed) {
    settings.mBuildQuality = JPH::MeshShapeSettings::EBuildQuality::FavorBuildSpeed;
  }
  return settings.Create().Get();
}

namespace {

using Deepest = JPH::ClosestHitCollisionCollector<JPH::CollideShapeCollector>;

void Collide(const JPH::Shape* a, JPH::Mat44Arg pose_a, const JPH::Shape* b, JPH::Mat44Arg pose_b,
             const JPH::CollideShapeSettings& settings, Deepest& deepest) {
  JPH::CollisionDispatch::sCollideShapeVsShape(
      a, b, JPH::Vec3::sOne(), JPH::Vec3::sOne(), pose_a.PreTranslated(a->GetCenterOfMass()),
      pose_b.PreTranslated(b->GetCenterOfMass()), {}, {}, settings, deepest);
}

class JoltSurface : public PeerSurface {
 public:
  JoltSurface(const Mesh& mesh, Tuning tuning) : mesh_(ToJolt(mesh, tuning)) {}

  // This is its fastest cast, which meets triangles from both sides and gives no normal.
  void Raycast(std::span<const Ray> rays, RayOrder /*order*/, std::span<float> distances) override {
    std::ranges::transform(rays, distances.begin(), [&](const Ray& ray) {
      JPH::RayCastResult hit;
      const JPH::RayCast cast(ToJolt(ray.origin), ToJolt(ray.max_distance * ray.direction));
      return mesh_->CastRay(cast, {}, hit) ? hit.mFraction * ray.max_distance : kInfinity;
    });
  }

  void SweepBall(float radius, std::span<const Ray> paths, std::span<float> distances) override {
    const JPH::Ref<JPH::Shape> ball = new JPH::SphereShape(radius);
    std::ranges::transform(paths, distances.begin(), [&](const Ray& path) {
      const JPH::ShapeCast cast(ball, JPH::Vec3::sOne(), ToJolt(Pose{path.origin}),
                                ToJolt(path.max_distance * path.direction));
      JPH::ClosestHitCollisionCollector<JPH::CastShapeCollector> first;
      JPH::CollisionDispatch::sCastShapeVsShapeLocalSpace(cast, {}, mesh_, JPH::Vec3::sOne(), {},
                                                          JPH::Mat44::sIdentity(), {}, {}, first);
      return first.HadHit() ? first.mHit.mFraction * path.max_distance : kInfinity;
    });
  }

  void Query(const Shape& shape, std::span<const Pose> poses, std::span<float> distances) override {
    const JPH::Ref<JPH::Shape> converted = ToJolt(shape);
    JPH::CollideShapeSettings settings;
    settings.mBackFaceMode = JPH::EBackFaceMode::CollideWithBackFaces;
    std::ranges::transform(poses, distances.begin(), [&](const Pose& pose) {
      Deepest deepest;
      Collide(converted, ToJolt(pose), mesh_, JPH::Mat44::sIdentity(), settings, deepest);
      return deepest.HadHit() ? -deepest.mHit.mPenetrationDepth : kInfinity;
    });
  }

 private:
  JPH::Ref<JPH::Shape> mesh_;
};

struct JoltBox {
  JPH::OrientedBox box;
  JPH::Ref<JPH::Shape> shape;
};

// Finds up to four points, as its own solver does.
bool FindContacts(const JoltBox& a, const JoltBox& b) {
  JPH::CollideShapeSettings settings;
  settings.mCollectFacesMode = JPH::ECollectFacesMode::CollectFaces;
  Deepest deepest;
  Collide(a.shape, a.box.mOrientation, b.shape, b.box.mOrientation, settings, deepest);
  if (!deepest.HadHit()) return false;
  const JPH::CollideShapeResult& hit = deepest.mHit;
  JPH::ContactPoints on_a;
  JPH::ContactPoints on_b;
  JPH::ManifoldBetweenTwoFaces(hit.mContactPointOn1, hit.mContactPointOn2, hit.mPenetrationAxis,
                               JPH::cDefaultCollisionTolerance, hit.mShape1Face, hit.mShape2Face,
                               on_a, on_b JPH_IF_DEBUG_RENDERER(, JPH::RVec3::sZero()));
  if (on_a.size() > 4) {
    JPH::PruneContactPoints(hit.mPenetrationAxis.Normalized(), on_a,
                            on_b JPH_IF_DEBUG_RENDERER(, JPH::RVec3::sZero()));
  }
  return true;
}

}  // namespace

std::unique_ptr<PeerSurface> MakeJoltSurface(Mesh mesh, Tuning tuning) {
  StartJolt();
  return std::make_unique<JoltSurface>(mesh, tuning);
}

PairTest MakeJoltPairTest(std::span<const PlacedShape> a, std::span<const PlacedShape> b,
                          bool with_contacts) {
  StartJolt();
  const auto convert = [](std::span<const PlacedShape> placed) {
    std::vector<JoltBox> boxes;
    for (const auto& [shape, pose] : placed) {
      const JPH::Vec3 half = ToJolt(shape.half_extents());
      boxes.push_back({{ToJolt(pose), half}, new JPH::BoxShape(half, 0)});
    }
    return boxes;
  };
  return [first = convert(a), second = convert(b), with_contacts](std::span<uint8_t> overlaps) {
    for (size_t i = 0; i < first.size(); ++i) {
      overlaps[i] = static_cast<uint8_t>(with_contacts ? FindContacts(first[i], second[i])
                                                       : first[i].box.Overlaps(second[i].box));
    }
  };
}

}  // namespace splatcollide::testing
