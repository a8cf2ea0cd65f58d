// Our types as Bullet's, and a world that owns its bodies.
#pragma once

#include <btBulletDynamicsCommon.h>

#include <deque>
#include <memory>
#include <vector>

#include "benchmarks/peers.h"

namespace splatcollide::testing {

inline btVector3 ToBullet(Vec3 v) { return {v.x, v.y, v.z}; }
inline btTransform ToBullet(const Pose& pose) {
  const Quat& q = pose.rotation;
  return btTransform({q.x, q.y, q.z, q.w}, ToBullet(pose.position));
}
inline Pose FromBullet(const btTransform& transform) {
  const btVector3& at = transform.getOrigin();
  const btQuaternion q = transform.getRotation();
  return {{at.x(), at.y(), at.z()}, {q.w(), q.x(), q.y(), q.z()}};
}

// Owns the shapes that it converts.
class BulletShapes {
 public:
  btCollisionShape* Convert(const Shape& shape);
  btCollisionShape* Convert(Mesh mesh);

 private:
  template <class T, class... Arguments>
  T* Own(Arguments... arguments) {
    return static_cast<T*>(shapes_.emplace_back(std::make_unique<T>(arguments...)).get());
  }

  std::deque<Mesh> meshes_;
  std::deque<btTriangleIndexVertexArray> arrays_;
  std::vector<std::unique_ptr<btCollisionShape>> shapes_;
};

class BulletWorld {
 public:
  // Worlds may share a configuration, whose pools are large.
  BulletWorld(btCollisionConfiguration& configuration, Vec3 gravity);

  // A mass of 0 makes it static. Other bodies never sleep.
  btRigidBody& Add(btCollisionShape* shape, const Pose& pose, float mass);
  void Join(const AddJoint& joint, btRigidBody& a, btRigidBody& b);
  void Step() { world_.stepSimulation(Simulation::kDt, 0); }
  [[nodiscard]] const btCollisionWorld& world() const { return world_; }

 private:
  std::deque<btRigidBody> bodies_;
  std::vector<std::unique_ptr<btTypedConstraint>> joints_;
  btCollisionDispatcher dispatcher_;
  btDbvtBroadphase broad_phase_;
  btSequentialImpulseConstraintSolver solver_;
  btDiscreteDynamicsWorld world_;
};

// Meets triangles from the front only, as our rays meet the scene.
float CastInBullet(const btCollisionWorld& world, const Ray& ray);

}  // namespace splatcollide::testing
