#include "benchmarks/bullet.h"

#include <BulletCollision/NarrowPhaseCollision/btRaycastCallback.h>

#include <algorithm>

namespace splatcollide::testing {

btCollisionShape* BulletShapes::Convert(const Shape& shape) {
  if (shape.kind() == ShapeKind::kSphere) return Own<btSphereShape>(shape.radius());
  if (shape.kind() == ShapeKind::kBox) return Own<btBoxShape>(ToBullet(shape.half_extents()));
  if (shape.kind() == ShapeKind::kCapsule) {
    return Own<btCapsuleShape>(shape.radius(), 2 * shape.half_length());
  }
  if (shape.kind() == ShapeKind::kHull) {
    auto* hull = Own<btConvexHullShape>();
    hull->setMargin(0.001F);  // The default would add 4 cm to the hull.
    for (const Vec3 vertex : shape.hull_vertices()) hull->addPoint(ToBullet(vertex));
    return hull;
  }
  auto* compound = Own<btCompoundShape>();
  for (const PlacedShape& part : shape.parts()) {
    compound->addChildShape(ToBullet(part.pose), Convert(part.shape));
  }
  return compound;
}

btCollisionShape* BulletShapes::Convert(Mesh mesh) {
  Mesh& kept = meshes_.emplace_back(std::move(mesh));
  btTriangleIndexVertexArray& arrays = arrays_.emplace_back(
      static_cast<int>(kept.triangles.size()), reinterpret_cast<int*>(kept.triangles.data()),
      sizeof(kept.triangles[0]), static_cast<int>(kept.vertices.size()), &kept.vertices[0].x,
      sizeof(Vec3));
  return Own<btBvhTriangleMeshShape>(&arrays, /*useQuantizedAabbCompression=*/true);
}

BulletWorld::BulletWorld(btCollisionConfiguration& configuration, Vec3 gravity)
    : dispatcher_(&configuration), world_(&dispatcher_, &broad_phase_, &solver_, &configuration) {
  world_.setGravity(ToBullet(gravity));
  world_.setForceUpdateAllAabbs(false);
}

btRigidBody& BulletWorld::Add(btCollisionShape* shape, const Pose& pose, float mass) {
  btVector3 inertia(0, 0, 0);
  if (mass > 0) shape->calculateLocalInertia(mass, inertia);
  btRigidBody::btRigidBodyConstructionInfo info(mass, nullptr, shape, inertia);
  info.m_startWorldTransform = ToBullet(pose);
  info.m_friction = std::sqrt(0.5F);  // Bullet multiplies the two bodies' values.
  btRigidBody& body = bodies_.emplace_back(info);
  if (mass > 0) body.setActivationState(DISABLE_DEACTIVATION);
  world_.addRigidBody(&body);
  return body;
}

void BulletWorld::Join(const AddJoint& joint, btRigidBody& a, btRigidBody& b) {
  const bool is_hinge = joint.kind == JointKind::kHinge;
  // A hinge turns about its frames' z axis, and a cone opens around their x axis.
  const Quat onto_axis(is_hinge ? Vec3(0, 0, 1) : Vec3(1, 0, 0), joint.axis.value_or(Vec3(0)));
  const btTransform frame = ToBullet(Pose{joint.anchor.value_or(Vec3(0)), onto_axis});
  const btTransform in_a = a.getWorldTransform().inverseTimes(frame);
  const btTransform in_b = b.getWorldTransform().inverseTimes(frame);
  const auto [lower, upper] = joint.properties.limits.value_or(JointLimits());
  if (is_hinge) {
    auto hinge = std::make_unique<btHingeConstraint>(a, b, in_a, in_b);
    hinge->setLimit(lower, upper);
    joints_.push_back(std::move(hinge));
  } else {
    auto cone = std::make_unique<btConeTwistConstraint>(a, b, in_a, in_b);
    cone->setLimit(upper, upper, BT_LARGE_FLOAT);
    joints_.push_back(std::move(cone));
  }
  world_.addConstraint(joints_.back().get(), /*disableCollisionsBetweenLinkedBodies=*/true);
}

float CastInBullet(const btCollisionWorld& world, const Ray& ray) {
  const btVector3 from = ToBullet(ray.origin);
  const btVector3 to = ToBullet(ray.origin + ray.max_distance * ray.direction);
  btCollisionWorld::ClosestRayResultCallback hit(from, to);
  hit.m_flags = btTriangleRaycastCallback::kF_FilterBackfaces;
  world.rayTest(from, to, hit);
  return hit.hasHit() ? hit.m_closestHitFraction * ray.max_distance : kInfinity;
}

namespace {

class BulletSurface : public PeerSurface {
 public:
  explicit BulletSurface(Mesh mesh) {
    surface_.setCollisionShape(shapes_.Convert(std::move(mesh)));
    world_.addCollisionObject(&surface_);
  }

  void Raycast(std::span<const Ray> rays, RayOrder /*order*/, std::span<float> distances) override {
    for (size_t i = 0; i < rays.size(); ++i) distances[i] = CastInBullet(world_, rays[i]);
  }

  void SweepBall(float radius, std::span<const Ray> paths, std::span<float> distances) override {
    const btSphereShape ball(radius);
    std::ranges::transform(paths, distances.begin(), [&](const Ray& path) {
      const Vec3 to = path.origin + path.max_distance * path.direction;
      btCollisionWorld::ClosestConvexResultCallback hit(ToBullet(path.origin), ToBullet(to));
      world_.convexSweepTest(&ball, ToBullet(Pose{path.origin}), ToBullet(Pose{to}), hit);
      return hit.hasHit() ? hit.m_closestHitFraction * path.max_distance : kInfinity;
    });
  }

  void Query(const Shape& shape, std::span<const Pose> poses, std::span<float> distances) override {
    btCollisionObject object;
    object.setCollisionShape(shapes_.Convert(shape));
    std::ranges::transform(poses, distances.begin(), [&](const Pose& pose) {
      Deepest deepest;
      object.setWorldTransform(ToBullet(pose));
      world_.contactPairTest(&object, &surface_, deepest);
      return deepest.distance;
    });
  }

 private:
  struct Deepest : btCollisionWorld::ContactResultCallback {
    btScalar addSingleResult(btManifoldPoint& point, const btCollisionObjectWrapper*, int, int,
                             const btCollisionObjectWrapper*, int, int) override {
      distance = std::min(distance, point.getDistance());
      return 0;
    }
    float distance = kInfinity;
  };

  // Queries keep no contacts, so the large default pools would only slow the making of a surface.
  static btDefaultCollisionConstructionInfo SmallPools() {
    btDefaultCollisionConstructionInfo info;
    info.m_defaultMaxPersistentManifoldPoolSize = info.m_defaultMaxCollisionAlgorithmPoolSize = 32;
    return info;
  }

  BulletShapes shapes_;
  btCollisionObject surface_;
  btDefaultCollisionConfiguration configuration_{SmallPools()};
  btCollisionDispatcher dispatcher_{&configuration_};
  btDbvtBroadphase broad_phase_;
  btCollisionWorld world_{&dispatcher_, &broad_phase_, &configuration_};
};

// In kg, of a ball, a box or a capsule.
float MassOf(const Shape& shape) {
  constexpr float kDensity = 1000;
  const Vec3 half = shape.half_extents();
  if (shape.kind() == ShapeKind::kBox) return kDensity * 8 * half.x * half.y * half.z;
  const float length = shape.kind() == ShapeKind::kCapsule ? 2 * shape.half_length() : 0;
  const float radius = shape.radius();
  return kDensity * glm::pi<float>() * radius * radius * (length + 4 * radius / 3);
}

class BulletSimulation : public Simulation {
 public:
  explicit BulletSimulation(const Setup& setup) {
    if (!setup.ground.triangles.empty()) {
      world_.Add(shapes_.Convert(setup.ground), {}, 0);
    }
    for (const auto& [shape, pose] : setup.fixtures) world_.Add(shapes_.Convert(shape), pose, 0);
    for (const auto& [shape, pose] : setup.bodies) {
      bodies_.push_back(&world_.Add(shapes_.Convert(shape), pose, MassOf(shape)));
    }
    for (const AddJoint& joint : setup.joints) {
      world_.Join(joint, *bodies_[joint.a - 1], *bodies_[joint.b - 1]);
    }
  }

  void Run(int steps) override {
    for (int step = 0; step < steps; ++step) world_.Step();
  }

  [[nodiscard]] std::vector<Pose> Poses() const override {
    std::vector<Pose> poses;
    poses.reserve(bodies_.size());
    for (const btRigidBody* body : bodies_) poses.push_back(FromBullet(body->getWorldTransform()));
    return poses;
  }

 private:
  BulletShapes shapes_;
  btDefaultCollisionConfiguration configuration_;
  BulletWorld world_{configuration_, Settings().Gravity()};
  std::vector<btRigidBody*> bodies_;
};

}  // namespace

std::unique_ptr<PeerSurface> MakeBulletSurface(Mesh mesh, Tuning /*tuning*/) {
  return std::make_unique<BulletSurface>(std::move(mesh));
}

std::unique_ptr<Simulation> MakeBulletSimulation(const Setup& setup) {
  return std::make_unique<BulletSimulation>(setup);
}

}  // namespace splatcollide::testing
