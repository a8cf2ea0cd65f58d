// Box against box, beside FCL and Jolt.
#include <fcl/geometry/shape/box.h>
#include <fcl/narrowphase/collision.h>

#include "benchmarks/peers.h"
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
  [[nodiscard]] PairTest AskFcl(bool with_contacts) const {
    return [this, with_contacts](std::span<uint8_t> overlaps) {
      const fcl::CollisionRequestd request(with_contacts ? 4 : 1, with_contacts);
      fcl::CollisionResultd result;
      for (size_t i = 0; i < kPairs; ++i) {
        result.clear();
        fcl::collide(&a.fcl_boxes[i], a.fcl_poses[i], &b.fcl_boxes[i], b.fcl_poses[i], request,
                     result);
        overlaps[i] = result.isCollision() ? 1 : 0;
      }
    };
  }

  Boxes a{1, 0};
  Boxes b{2, 1.75F};  // About 42% of the pairs then overlap.
  std::vector<PairContact> contacts = std::vector<PairContact>(kPairs);
};

void AddPairRow(const Lazy<Pairs>& pairs, bool with_contacts, Suite& suite) {
  const std::string group = with_contacts ? "pair/contacts/" : "pair/overlap/";
  const auto measure = [&](const std::string& who, const std::function<PairTest()>& make) {
    auto overlaps = std::make_shared<std::vector<uint8_t>>(kPairs);
    suite.Measure(group + who, {kPairs}, [=](benchmark::State& state) {
      const PairTest test = make();
      for ([[maybe_unused]] auto _ : state) test(*overlaps);
    });
    return overlaps;
  };
  const auto ours = measure("ours", [=]() -> PairTest {
    return [&data = *pairs, with_contacts](std::span<uint8_t> overlaps) {
      if (!with_contacts) return Check(OverlapBoxes(data.a.matrices, data.b.matrices, overlaps));
      Check(CollideShapes(data.a.shapes, data.b.shapes, data.contacts));
      std::ranges::transform(data.contacts, overlaps.begin(), &PairContact::overlap);
    };
  });
  Row row{with_contacts ? "box-box contacts" : "box-box overlap", group + "ours"};
  const auto add_peer = [&](const std::string& who, const std::function<PairTest()>& make) {
    const auto same = [ours, theirs = measure(who, make)](size_t i) {
      return (*ours)[i] == (*theirs)[i];
    };
    row.beside.push_back(
        {who, group + who, [=] { return Share(kPairs, same, "on touching", 0.995); }});
  };
  add_peer("FCL", [=] { return pairs->AskFcl(with_contacts); });
#ifdef SPLATCOLLIDE_HAVE_JOLT
  add_peer("Jolt",
           [=] { return MakeJoltPairTest(pairs->a.shapes, pairs->b.shapes, with_contacts); });
#endif
  suite.AddRow(std::move(row));
}

}  // namespace

void AddPairRows(Suite& suite) {
  const Lazy<Pairs> pairs([] { return Pairs(); });
  for (const bool with_contacts : {false, true}) AddPairRow(pairs, with_contacts, suite);
}

}  // namespace splatcollide::testing
