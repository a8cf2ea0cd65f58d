// Shapes, rays and sweeps: near the surface of one view, and in the whole place.
#include <array>

#include "benchmarks/peers.h"
#include "benchmarks/stage.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

constexpr size_t kRows = 10'000;
// A peer takes up to a millisecond for a shape with corners, so it answers the first rows only.
constexpr size_t kSlowPeerRows = 1000;
// These lengths are in metres.
constexpr float kSize = 0.1F;
constexpr float kCastHeight = 0.5F;
constexpr float kCastLength = 2;
constexpr float kSameDistance = 0.05F;
constexpr float kSightLength = 30;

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

std::vector<PlacedShape> PlaceAt(const Shape& shape, const std::vector<Pose>& poses) {
  std::vector<PlacedShape> shapes;
  shapes.reserve(poses.size());
  for (const Pose& pose : poses) shapes.push_back({shape, pose});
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

// A spinning lidar of 64 beams and 1,024 directions, at four of the cameras in turn.
std::vector<Ray> LidarRays(const Stage& stage) {
  constexpr size_t kScans = 4;
  constexpr int kBeams = 64;
  constexpr int kDirections = 1024;
  const Quat upright(Vec3(0, 0, 1), stage.up);
  const std::vector<RecordedView>& views = stage.recording.views;
  std::vector<Ray> rays;
  for (size_t scan = 0; scan < kScans; ++scan) {
    const Vec3 eye = views[scan * views.size() / kScans].Unproject(0, 0, 0);
    for (int beam = 0; beam < kBeams; ++beam) {
      const float rise = glm::radians(15 - 60.0F * static_cast<float>(beam) / kBeams);
      for (int i = 0; i < kDirections; ++i) {
        const float turn = glm::radians(360.0F * static_cast<float>(i) / kDirections);
        const Vec3 direction(std::cos(rise) * std::cos(turn), std::cos(rise) * std::sin(turn),
                             std::sin(rise));
        rays.push_back({eye, upright * direction, kSightLength * stage.meter});
      }
    }
  }
  return rays;
}

// From above each place straight down.
std::vector<Ray> DownwardRays(const Stage& stage) {
  std::vector<Ray> rays;
  for (const Pose& pose : DrawPoses(stage, kRows)) {
    rays.push_back({pose.position + kCastHeight * stage.meter * stage.up, -stage.up,
                    kCastLength * stage.meter});
  }
  return rays;
}

// One distance for each row.
using Answers = std::vector<float>;

struct QueryKind {
  std::string name;
  std::string label;
  std::vector<Peer> peers;
  // Of one iteration. A figure is for one row, or with 1 here for the whole batch.
  double items = kRows;
  double peer_items = kRows;
  std::function<Answers(const Scene&, benchmark::State&)> ours;
  std::function<Answers(PeerSurface&, benchmark::State&)> peer;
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

Answers TimeCasts(size_t rows, const std::function<absl::Status(std::span<Hit>)>& cast,
                  benchmark::State& state) {
  std::vector<Hit> hits(rows);
  for ([[maybe_unused]] auto _ : state) Check(cast(hits));
  Answers answers;
  for (const Hit& hit : hits) answers.push_back(hit.distance);
  return answers;
}

QueryKind ShapeQueries(const Lazy<Stage>& stage, const std::string& name) {
  const bool is_point = name == "point";
  const size_t peer_rows = is_point || name == "sphere" ? kRows : kSlowPeerRows;
  const auto ours = [=](const Scene& scene, benchmark::State& state) {
    const Shape shape = MakeShape(name, kSize * stage->meter);
    return TimeQueries(scene, PlaceAt(shape, DrawPoses(*stage, kRows)), state);
  };
  const auto peer = [=](PeerSurface& surface, benchmark::State& state) {
    // Peers have no points, so they get a ball as large as our tolerance.
    const Shape shape = is_point ? *Shape::Sphere(Settings().Tolerance() * stage->meter)
                                 : MakeShape(name, kSize * stage->meter);
    const std::vector<Pose> poses = DrawPoses(*stage, peer_rows);
    Answers answers(peer_rows);
    for ([[maybe_unused]] auto _ : state) surface.Query(shape, poses, answers);
    return answers;
  };
  const auto agree = [=](float a, float b) { return (a < (is_point ? kInfinity : 0)) == (b < 0); };
  return {name, name, PhysicsPeers(), kRows,        static_cast<double>(peer_rows),
          ours, peer, agree,          "on touching"};
}

QueryKind Rays(const Lazy<Stage>& stage, const std::string& name, const std::string& label,
               double items, RayOrder order,
               const std::function<std::vector<Ray>(const Stage&)>& make) {
  const auto ours = [=](const Scene& scene, benchmark::State& state) {
    const std::vector<Ray> rays = make(*stage);
    return TimeCasts(rays.size(), [&](auto hits) { return scene.Raycast(rays, hits); }, state);
  };
  const auto peer = [=](PeerSurface& surface, benchmark::State& state) {
    const std::vector<Ray> rays = make(*stage);
    Answers answers(rays.size());
    for ([[maybe_unused]] auto _ : state) surface.Raycast(rays, order, answers);
    return answers;
  };
  const auto agree = [=](float a, float b) {
    return a == b || std::abs(a - b) < kSameDistance * std::max(stage->meter, std::min(a, b));
  };
  return {name, label, RayPeers(), items, items, ours, peer, agree, "on distance"};
}

QueryKind Sweeps(const Lazy<Stage>& stage) {
  QueryKind kind = Rays(stage, "sweep", "sweep", kRows, RayOrder::kScattered, DownwardRays);
  kind.peers = PhysicsPeers();
  kind.peer_items = kSlowPeerRows;
  kind.ours = [=](const Scene& scene, benchmark::State& state) {
    std::vector<PlacedShape> balls;
    std::vector<Vec3> moves;
    for (const Ray& ray : DownwardRays(*stage)) {
      balls.push_back({*Shape::Sphere(kSize * stage->meter), {ray.origin}});
      moves.push_back(ray.max_distance * ray.direction);
    }
    return TimeCasts(kRows, [&](auto hits) { return scene.Sweep(balls, moves, hits); }, state);
  };
  kind.peer = [=](PeerSurface& surface, benchmark::State& state) {
    std::vector<Ray> paths = DownwardRays(*stage);
    paths.resize(kSlowPeerRows);
    Answers answers(paths.size());
    for ([[maybe_unused]] auto _ : state) surface.SweepBall(kSize * stage->meter, paths, answers);
    return answers;
  };
  return kind;
}

struct Surface {
  std::string name;
  std::string label;
  Lazy<Scene> scene;
  double least_agreement = 0;
};

// Measures `kind` on each of our surfaces, and once for each peer on its mesh.
void Compare(const std::string& group, const QueryKind& kind, std::span<const Surface> surfaces,
             const Lazy<Mesh>& mesh, Suite& suite) {
  const std::string prefix = group + kind.name + "/";
  std::vector<std::shared_ptr<Answers>> peer_answers;
  for (const Peer& peer : kind.peers) {
    const auto answers = peer_answers.emplace_back(std::make_shared<Answers>());
    const Lazy<std::unique_ptr<PeerSurface>> surface(
        [=] { return peer.make_surface(*mesh, Tuning::kQuerySpeed); });
    suite.Measure(prefix + peer.name, {kind.peer_items},
                  [=](benchmark::State& state) { *answers = kind.peer(**surface, state); });
  }
  for (const Surface& surface : surfaces) {
    const auto ours = std::make_shared<Answers>();
    Row row{kind.label + ", " + surface.label, prefix + surface.name};
    suite.Measure(row.ours, {kind.items},
                  [=](benchmark::State& state) { *ours = kind.ours(*surface.scene, state); });
    for (size_t peer = 0; peer < kind.peers.size(); ++peer) {
      const auto agreement = [=, theirs = peer_answers[peer]] {
        const auto agree = [&](size_t i) { return kind.agree((*ours)[i], (*theirs)[i]); };
        return Share(theirs->size(), agree, kind.agreement, surface.least_agreement);
      };
      row.beside.push_back({kind.peers[peer].name, prefix + kind.peers[peer].name, agreement});
    }
    suite.AddRow(std::move(row));
  }
}

void MeasureScaling(const Lazy<Stage>& stage, const Lazy<Scene>& scene, Suite& suite) {
  const auto measure = [&](const std::string& name, size_t rows, const Timing& timing) {
    auto answers = std::make_shared<Answers>();
    suite.Measure(name, timing, [=](benchmark::State& state) {
      const Shape sphere = *Shape::Sphere(kSize * stage->meter);
      *answers = TimeQueries(*scene, PlaceAt(sphere, DrawPoses(*stage, rows)), state);
    });
    return answers;
  };
  measure("rows/x1", kRows, {});
  measure("rows/x10", 10 * kRows, {});
  suite.AddRow({"batch of 100,000 spheres", "rows/x10", {{"10,000", "rows/x1"}}, true});
  const auto one = measure("threads/spheres/1", 10 * kRows, {.wall_clock = true});
  const auto two = measure("threads/spheres/2", 10 * kRows, {.threads = 2, .wall_clock = true});
  suite.AddRow({"batch of 100,000 spheres, 2 threads",
                "threads/spheres/2",
                {{"1 thread", "threads/spheres/1", [=] { return Identical(*one == *two); }}}});
}

}  // namespace

void AddQueryRows(const Lazy<Stage>& stage, const Lazy<Place>& place, Suite& suite) {
  const auto scene = [&](bool memory, bool all_views) {
    return Lazy<Scene>([=] {
      SceneBuilder builder = stage->NewBuilder(memory);
      if (all_views) stage->IngestAll(builder);
      Check(builder.Ingest(stage->view().Frame()));
      return builder.scene();
    });
  };
  // Peers have one view, from which the others differ by the noise of the capture.
  const std::vector<Surface> surfaces = {{"memory_off", "latest only", scene(false, false), 0.85},
                                         {"all_views", "all views fused", scene(true, true), 0.6}};
  const Lazy<Mesh> view_mesh([=] { return MeshOfView(stage->view()); });
  const QueryKind rays = Rays(stage, "ray", "ray", kRows, RayOrder::kScattered, DownwardRays);
  for (const char* shape : {"point", "sphere", "box", "capsule", "hull", "compound"}) {
    Compare("", ShapeQueries(stage, shape), surfaces, view_mesh, suite);
  }
  for (const QueryKind& kind : {rays, Sweeps(stage)}) Compare("", kind, surfaces, view_mesh, suite);

  // Simplifying moves a wall a little, and so the end of a ray that runs down along it a lot.
  const Surface whole{"ours", "whole place", Lazy<Scene>([=] { return place->scene; }), 0.7};
  const Lazy<Mesh> place_mesh([=] { return place->mesh; });
  const auto image = [](const Stage& at) {
    return RaysOfView(at.view(), 1, kSightLength * at.meter);
  };
  for (const QueryKind& kind :
       {ShapeQueries(stage, "sphere"), ShapeQueries(stage, "box"), rays,
        Rays(stage, "image", "image of rays", 1, RayOrder::kCoherent, image),
        Rays(stage, "lidar", "4 lidar scans", 1, RayOrder::kCoherent, LidarRays)}) {
    Compare("place/", kind, {&whole, 1}, place_mesh, suite);
  }
  MeasureScaling(stage, surfaces[1].scene, suite);
}

}  // namespace splatcollide::testing
