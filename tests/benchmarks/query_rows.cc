// Shapes, rays and sweeps near the surface of one view.
#include <array>

#include "benchmarks/stage.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

constexpr size_t kRows = 10'000;
// Bullet takes a millisecond or so for a shape with corners, so it answers the first rows only.
constexpr size_t kSlowPeerRows = 1000;
// These lengths are in metres.
constexpr float kSize = 0.1F;
constexpr float kCastHeight = 0.5F;
constexpr float kCastLength = 2;
constexpr float kSameDistance = 0.02F;

// At random pixels within 3 m, moved by noise.
std::vector<Pose> DrawPoses(const Stage& stage, size_t count) {
  const RecordedView& view = stage.view();
  Random random(1);
  std::vector<Pose> poses;
  while (poses.size() < count) {
    const auto column = static_cast<uint32_t>(random.Below(view.width));
    const auto row = static_cast<uint32_t>(random.Below(view.height));
    const double depth = view.DepthAt(column, row);
    if (depth == 0 || depth > 3 * stage.meter) continue;
    const Vec3 point = view.Unproject(column, row, depth);
    poses.push_back({point + 0.1F * stage.meter * random.Gaussian(), random.Rotation()});
  }
  return poses;
}

std::vector<PlacedShape> Place(const Shape& shape, const std::vector<Pose>& poses,
                               Vec3 shift = {}) {
  std::vector<PlacedShape> shapes;
  shapes.reserve(poses.size());
  for (const Pose& pose : poses) shapes.push_back({shape, {pose.position + shift, pose.rotation}});
  return shapes;
}

Shape MakeShape(const std::string& kind, float size) {
  if (kind == "point") return {};
  if (kind == "sphere") return *Shape::Sphere(size);
  if (kind == "box") return *Shape::Box(Vec3(size));
  if (kind == "capsule") return *Shape::Capsule(size / 2, size);
  if (kind == "hull") {
    Random random(2);
    std::vector<Vec3> points(24);
    for (Vec3& point : points) point = size * random.Direction();
    return *Shape::Hull(points);
  }
  const std::array<PlacedShape, 3> parts = {{{MakeShape("sphere", size / 2), {{size, 0, 0}}},
                                             {MakeShape("box", size / 2), {{-size, 0, 0}}},
                                             {MakeShape("capsule", size / 2), {}}}};
  return *Shape::Compound(parts);
}

class BulletScene {
 public:
  explicit BulletScene(const RecordedView& view) : mesh_(view) {
    surface_.setCollisionShape(&mesh_.shape());
    world_.addCollisionObject(&surface_);
  }

  // A point becomes a ball of radius `tolerance`.
  btCollisionShape* Convert(const Shape& shape, float tolerance) {
    if (shape.kind() == ShapeKind::kSphere) {
      return Own<btSphereShape>(std::max(shape.radius(), tolerance));
    }
    if (shape.kind() == ShapeKind::kBox) return Own<btBoxShape>(ToBullet(shape.half_extents()));
    if (shape.kind() == ShapeKind::kCapsule) {
      return Own<btCapsuleShape>(shape.radius(), 2 * shape.half_length());
    }
    if (shape.kind() == ShapeKind::kHull) {
      auto* hull = Own<btConvexHullShape>();
      hull->setMargin(0.1F * tolerance);
      for (const Vec3 vertex : shape.hull_vertices()) hull->addPoint(ToBullet(vertex));
      return hull;
    }
    auto* compound = Own<btCompoundShape>();
    for (const PlacedShape& part : shape.parts()) {
      compound->addChildShape(ToBullet(part.pose), Convert(part.shape, tolerance));
    }
    return compound;
  }

  // The distance of the deepest contact; infinite with none.
  float Query(btCollisionShape* shape, const Pose& pose) {
    struct Deepest : btCollisionWorld::ContactResultCallback {
      btScalar addSingleResult(btManifoldPoint& point, const btCollisionObjectWrapper*, int, int,
                               const btCollisionObjectWrapper*, int, int) override {
        distance = std::min(distance, point.getDistance());
        return 0;
      }
      float distance = kInfinity;
    } deepest;
    btCollisionObject object;
    object.setCollisionShape(shape);
    object.setWorldTransform(ToBullet(pose));
    world_.contactPairTest(&object, &surface_, deepest);
    return deepest.distance;
  }

  // These give the share of the way travelled; infinite for a miss.
  [[nodiscard]] float Raycast(Vec3 from, Vec3 to) const {
    btCollisionWorld::ClosestRayResultCallback hit(ToBullet(from), ToBullet(to));
    hit.m_flags = 1;  // btTriangleRaycastCallback::kF_FilterBackfaces, as ours does.
    world_.rayTest(ToBullet(from), ToBullet(to), hit);
    return hit.hasHit() ? hit.m_closestHitFraction : kInfinity;
  }
  [[nodiscard]] float Sweep(const btConvexShape& shape, Vec3 from, Vec3 to) const {
    btCollisionWorld::ClosestConvexResultCallback hit(ToBullet(from), ToBullet(to));
    world_.convexSweepTest(&shape, ToBullet(Pose{from}), ToBullet(Pose{to}), hit);
    return hit.hasHit() ? hit.m_closestHitFraction : kInfinity;
  }

 private:
  template <class T, class... Arguments>
  T* Own(Arguments... arguments) {
    return static_cast<T*>(shapes_.emplace_back(std::make_unique<T>(arguments...)).get());
  }

  BulletMesh mesh_;
  std::vector<std::unique_ptr<btCollisionShape>> shapes_;
  btCollisionObject surface_;
  btDefaultCollisionConfiguration configuration_;
  btCollisionDispatcher dispatcher_{&configuration_};
  btDbvtBroadphase broad_phase_;
  btCollisionWorld world_{&dispatcher_, &broad_phase_, &configuration_};
};

// One distance for each row.
using Answers = std::vector<float>;

struct QueryKind {
  std::string name;
  double target = 0;
  size_t peer_rows = kRows;
  std::function<Answers(const Scene&, benchmark::State&)> ours;
  std::function<std::function<float(const Pose&)>(BulletScene&)> bullet;
  std::function<bool(float, float)> agree;
  std::string agreement;
};

Answers TimeQueries(const Scene& scene, const std::vector<PlacedShape>& shapes,
                    benchmark::State& state) {
  std::vector<QueryResult> results(shapes.size());
  for ([[maybe_unused]] auto _ : state) {
    Check(scene.Query(shapes, scene.settings().DefaultMargin(), results));
  }
  Answers answers;
  for (const QueryResult& result : results) {
    answers.push_back(result.state == State::kContact ? result.distance : kInfinity);
  }
  return answers;
}

Answers TimeCasts(const std::function<absl::Status(std::span<Hit>)>& cast,
                  benchmark::State& state) {
  std::vector<Hit> hits(kRows);
  for ([[maybe_unused]] auto _ : state) Check(cast(hits));
  Answers answers;
  for (const Hit& hit : hits) answers.push_back(hit.distance);
  return answers;
}

QueryKind ShapeQueries(const Lazy<Stage>& stage, const std::string& name, double target) {
  const bool is_point = name == "point";
  return {name,
          target,
          is_point || name == "sphere" ? kRows : kSlowPeerRows,
          [=](const Scene& scene, benchmark::State& state) {
            const Shape shape = MakeShape(name, kSize * stage->meter);
            return TimeQueries(scene, Place(shape, DrawPoses(*stage, kRows)), state);
          },
          [=](BulletScene& peer) {
            auto* shape = peer.Convert(MakeShape(name, kSize * stage->meter), 0.01F * stage->meter);
            return [&peer, shape](const Pose& pose) { return peer.Query(shape, pose); };
          },
          [=](float ours, float peer) { return (ours < (is_point ? kInfinity : 0)) == (peer < 0); },
          "on touching"};
}

// Rays, or sweeps of a sphere, from above each place straight down.
QueryKind Casts(const Lazy<Stage>& stage, bool sweep) {
  const auto lift = [=] { return kCastHeight * stage->meter * stage->up; };
  const auto travel = [=] { return -kCastLength * stage->meter * stage->up; };
  const auto ours = [=](const Scene& scene, benchmark::State& state) {
    const auto shapes =
        Place(*Shape::Sphere(kSize * stage->meter), DrawPoses(*stage, kRows), lift());
    const std::vector<Vec3> moves(kRows, travel());
    if (sweep) return TimeCasts([&](auto hits) { return scene.Sweep(shapes, moves, hits); }, state);
    std::vector<Ray> rays;
    for (const PlacedShape& start : shapes) {
      rays.push_back({start.pose.position, -stage->up, kCastLength * stage->meter});
    }
    return TimeCasts([&](auto hits) { return scene.Raycast(rays, hits); }, state);
  };
  const auto bullet = [=](BulletScene& peer) {
    return [&peer, sweep, ball = btSphereShape(kSize * stage->meter), up = lift(), down = travel(),
            length = kCastLength * stage->meter](const Pose& pose) {
      const Vec3 from = pose.position + up;
      return length *
             (sweep ? peer.Sweep(ball, from, from + down) : peer.Raycast(from, from + down));
    };
  };
  const auto agree = [=](float a, float b) {
    return a == b || std::abs(a - b) < kSameDistance * stage->meter;
  };
  return {sweep ? "sweep" : "ray",
          sweep ? 0.0 : 4.0,
          sweep ? kSlowPeerRows : kRows,
          ours,
          bullet,
          agree,
          "within 2 cm"};
}

struct Surface {
  std::string name;
  std::string label;
  Lazy<Scene> scene;
  bool same_as_peer = true;
};

void Compare(const Lazy<Stage>& stage, const QueryKind& kind, const std::vector<Surface>& surfaces,
             Suite& suite) {
  const auto peer_answers = std::make_shared<Answers>(kind.peer_rows);
  const Timing peer_timing{static_cast<double>(kind.peer_rows), kind.name == "ray" ? 0 : 1};
  suite.Measure(kind.name + "/Bullet", peer_timing, [=](benchmark::State& state) {
    BulletScene peer(stage->view());
    const auto ask = kind.bullet(peer);
    const std::vector<Pose> poses = DrawPoses(*stage, kind.peer_rows);
    for ([[maybe_unused]] auto _ : state) std::ranges::transform(poses, peer_answers->begin(), ask);
  });
  for (const Surface& surface : surfaces) {
    if (!surface.same_as_peer && kind.target == 0) continue;
    const std::string name = kind.name + "/" + surface.name;
    const auto answers = std::make_shared<Answers>();
    suite.Measure(name, {kRows},
                  [=](benchmark::State& state) { *answers = kind.ours(*surface.scene, state); });
    const auto agreement = [=]() -> std::string {
      if (!surface.same_as_peer) return "Bullet has one view";
      const auto agree = [&](size_t i) { return kind.agree((*answers)[i], (*peer_answers)[i]); };
      return Share(kind.peer_rows, agree, kind.agreement);
    };
    suite.AddRow({kind.name + ", " + surface.label, name, kind.name + "/Bullet", "Bullet",
                  kind.target, 0, agreement});
  }
}

void MeasureScaling(const Lazy<Stage>& stage, const Lazy<Scene>& scene, Suite& suite) {
  const auto measure = [&](const std::string& name, size_t rows, const Timing& timing) {
    auto answers = std::make_shared<Answers>();
    suite.Measure(name, timing, [=](benchmark::State& state) {
      const Shape sphere = *Shape::Sphere(kSize * stage->meter);
      *answers = TimeQueries(*scene, Place(sphere, DrawPoses(*stage, rows)), state);
    });
    return answers;
  };
  measure("rows/x1", kRows, {});
  measure("rows/x10", 10 * kRows, {});
  suite.AddRow({"batch of 100,000 spheres", "rows/x10", "rows/x1", "10,000", 0, 12});
  const auto one = measure("threads/spheres/1", 10 * kRows, {.wall_clock = true});
  const auto two = measure("threads/spheres/2", 10 * kRows, {.threads = 2, .wall_clock = true});
  suite.AddRow({"batch of 100,000 spheres, 2 threads", "threads/spheres/2", "threads/spheres/1",
                "1 thread", 1.6, 0, [=] { return *one == *two ? "identical" : "DIFFERENT"; }});
}

}  // namespace

void AddQueryRows(const Lazy<Stage>& stage, Suite& suite) {
  const auto scene = [&](bool memory, bool all_views) {
    return Lazy<Scene>([=] {
      SceneBuilder builder = stage->NewBuilder(memory);
      for (const RecordedView& view : stage->recording.views) {
        if (all_views) Check(builder.Ingest(view.Frame()));
      }
      Check(builder.Ingest(stage->view().Frame()));
      return builder.scene();
    });
  };
  const std::vector<Surface> surfaces = {
      {"memory_off", "memory off", scene(false, false)},
      {"memory_on", "memory on", scene(true, false)},
      {"all_views", "all views fused", scene(true, true), false}};
  for (const QueryKind& kind : {ShapeQueries(stage, "point", 0), ShapeQueries(stage, "sphere", 100),
                                ShapeQueries(stage, "box", 300), ShapeQueries(stage, "capsule", 0),
                                ShapeQueries(stage, "hull", 0), ShapeQueries(stage, "compound", 0),
                                Casts(stage, false), Casts(stage, true)}) {
    Compare(stage, kind, surfaces, suite);
  }
  MeasureScaling(stage, surfaces[1].scene, suite);
}

}  // namespace splatcollide::testing
