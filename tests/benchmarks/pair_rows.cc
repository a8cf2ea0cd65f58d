// Box against box, beside FCL.
#include <fcl/geometry/shape/box.h>
#include <fcl/narrowphase/collision.h>

#include "benchmarks/stage.h"
#include "splatcollide/pairs.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

constexpr size_t kPairs = 10'000;

// One box of each pair, in the form that each library takes.
struct Boxes {
  Boxes(uint32_t seed, float spread) {
    Random random(seed);
    for (size_t i = 0; i < kPairs; ++i) {
      const Vec3 half = random.InBox(0.2F, 1);
      const Pose pose{spread * random.InBox(-1, 1), random.Rotation()};
      shapes.push_back({*Shape::Box(half), pose});
      fcl_boxes.emplace_back(2 * half.x, 2 * half.y, 2 * half.z);
      fcl::Transform3d& transform = fcl_poses.emplace_back(fcl::Transform3d::Identity());
      const glm::mat3 axes = glm::mat3_cast(pose.rotation);
      for (int row = 0; row < 3; ++row) {
        for (int column = 0; column < 3; ++column) {
          transform(row, column) = axes[column][row];
          matrices.push_back(axes[column][row] * half[column]);
        }
        transform(row, 3) = matrices.emplace_back(pose.position[row]);
      }
      matrices.insert(matrices.end(), {0, 0, 0, 1});
    }
  }

  std::vector<PlacedShape> shapes;
  std::vector<float> matrices;
  std::vector<fcl::Boxd> fcl_boxes;
  std::vector<fcl::Transform3d> fcl_poses;
};

struct Pairs {
  void AskFcl(bool with_contacts) {
    const fcl::CollisionRequestd request(with_contacts ? 4 : 1, with_contacts);
    fcl::CollisionResultd result;
    for (size_t i = 0; i < kPairs; ++i) {
      result.clear();
      fcl::collide(&a.fcl_boxes[i], a.fcl_poses[i], &b.fcl_boxes[i], b.fcl_poses[i], request,
                   result);
      fcl_overlaps[i] = result.isCollision();
    }
  }

  Boxes a{1, 0};
  Boxes b{2, 1.75F};  // About 42% of the pairs then overlap.
  std::vector<uint8_t> overlaps = std::vector<uint8_t>(kPairs);
  std::vector<PairContact> contacts = std::vector<PairContact>(kPairs);
  std::vector<uint8_t> fcl_overlaps = std::vector<uint8_t>(kPairs);
};

}  // namespace

void AddPairRows(Suite& suite) {
  const Lazy<Pairs> pairs([] { return Pairs(); });
  const auto measure = [&](const std::string& name, const std::function<void(Pairs&)>& run) {
    suite.Measure(name, {kPairs}, [=](benchmark::State& state) {
      Pairs& data = *pairs;
      for ([[maybe_unused]] auto _ : state) run(data);
    });
  };
  const auto agreement = [=](const std::function<bool(size_t)>& ours) {
    return Share(
        kPairs, [&](size_t i) { return ours(i) == (pairs->fcl_overlaps[i] != 0); },
        "on touching; " + Share(kPairs, ours, "touch"));
  };
  measure("pair/overlap/FCL", [](Pairs& data) { data.AskFcl(false); });
  measure("pair/overlap/ours", [](Pairs& data) {
    Check(OverlapBoxes(data.a.matrices, data.b.matrices, data.overlaps));
  });
  suite.AddRow({"box-box overlap", "pair/overlap/ours", "pair/overlap/FCL", "FCL", 60, 0,
                [=] { return agreement([&](size_t i) { return pairs->overlaps[i] != 0; }); }});
  measure("pair/contacts/FCL", [](Pairs& data) { data.AskFcl(true); });
  measure("pair/contacts/ours",
          [](Pairs& data) { Check(CollideShapes(data.a.shapes, data.b.shapes, data.contacts)); });
  suite.AddRow({"box-box contacts, and gaps", "pair/contacts/ours", "pair/contacts/FCL", "FCL", 0,
                0,
                [=] { return agreement([&](size_t i) { return pairs->contacts[i].overlap; }); }});
}

}  // namespace splatcollide::testing
