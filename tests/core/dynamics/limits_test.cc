// Steps and queries that are cancelled or refused, and bodies far from the origin.
#include <malloc.h>
#include <tbb/global_control.h>

#include <atomic>

#include "simulation.h"
#include "splatcollide/cancel.h"

namespace splatcollide::testing {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;

Shape Lump() { return *Shape::Compound(std::vector(256, PlacedShape{Cube(0.1F)})); }

CancelCheck After(std::atomic<int>& asked, int checks) {
  return [&asked, checks] { return ++asked > checks; };
}

Simulation OnAFloor() {
  Simulation sim;
  sim.Show(AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}), View::LookAt({0, 4, 3}, {0, 0, 0}));
  return sim;
}

// Sleepers that a ball wakes, an end event that is pending, and a force.
Simulation AboutToChangeInEveryWay() {
  Simulation sim;
  sim.AddFloor();
  const BodyId gone = sim.Add(Cube(0.1F), {3, 0.1, 0});
  for (int i = 0; i < 4; ++i) sim.Add(EveryShape(0.1F)[i], {0.3 * i, 0.11, 0});
  sim.Add(Cube(0.1F), {0, 0.1, 1});
  sim.Run(1);
  sim.Edit(RemoveBody{gone});
  const BodyId ball = sim.Add(Ball(0.1F), {-0.3, 0.1, 1}, {.velocity = Vec3(5, 0, 0)});
  sim.Edit(PushBody{ball, true, {1, 0, 0}});
  return sim;
}

TEST(StepLimits, AStepRefusedAtAnyPointChangesNothing) {
  absl::Status refusal = absl::ResourceExhaustedError("no room");
  Simulation sim = AboutToChangeInEveryWay();
  const std::string before = sim.Bytes();
  const auto unchanged = [&](const absl::Status& status, const absl::Status& expected) {
    EXPECT_EQ(status.code(), expected.code());
    EXPECT_TRUE(sim.Bytes() == before);
  };
  unchanged(
      sim.world.Step(sim.scene, kDt, 9, {}, {.accept = [&](auto&) { return refusal; }}).status(),
      refusal);
  for (int checks = 0; checks < 10; ++checks) {
    std::atomic<int> asked = 0;
    unchanged(sim.world.Step(sim.scene, kDt, 9, After(asked, checks)).status(),
              absl::CancelledError());
  }
  int grants = 0;
  for (;; ++grants) {
    int asked = 0;
    const auto may_grow = [&](uint64_t) { return ++asked > grants ? refusal : absl::OkStatus(); };
    const absl::Status status = sim.world.Step(sim.scene, kDt, 9, {}, {may_grow}).status();
    if (status.ok()) break;
    unchanged(status, refusal);
  }
  EXPECT_GT(grants, 10);

  Simulation unguarded = AboutToChangeInEveryWay();
  ASSERT_TRUE(unguarded.world.Step(unguarded.scene, kDt, 9).ok());
  EXPECT_TRUE(sim.Bytes() == unguarded.Bytes());
}

TEST(StepLimits, AWorldAtRestIsTakenBackToo) {
  Simulation sim = OnAFloor();
  sim.Add(Cube(0.1F), {0, 0.11, 0});
  sim.Run(2);
  ASSERT_TRUE(sim.world.States()[0].asleep);
  const StepGuard refuse{.accept = [](auto&) { return absl::AbortedError("no"); }};
  const std::string before = sim.Bytes();
  EXPECT_FALSE(sim.world.Step(sim.scene, kDt, 2, {}, refuse).ok());
  sim.Show(AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}), View::LookAt({1, 4, 3}, {0, 0, 0}));
  EXPECT_FALSE(sim.world.Step(sim.scene, kDt, 2, {}, refuse).ok());
  sim.Configure({.gravity = Vec3(1, -5, 0)});
  EXPECT_FALSE(sim.world.Step(sim.scene, kDt, 2, {}, refuse).ok());
  EXPECT_TRUE(sim.Bytes() == before);
}

TEST(StepLimits, ByteSizeAgreesWithTheHeap) {
  const tbb::global_control one_heap(tbb::global_control::max_allowed_parallelism, 1);
  const auto heap_bytes = [] {
    return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd);
  };
  const double empty = heap_bytes();
  if (empty == 0) GTEST_SKIP() << "a sanitizer has replaced malloc";
  Simulation sim;
  const Shape pair = *Shape::Compound(std::vector(2, PlacedShape{Cube(0.1F)}));
  for (int i = 0; i < 300; ++i) sim.Add(i % 3 == 0 ? pair : Ball(0.1F), Vec3(0));
  const uint64_t at_start = sim.world.ByteSize();
  uint64_t granted = 0;
  const auto note = [&](uint64_t bytes) {
    granted = bytes;
    return absl::OkStatus();
  };
  ASSERT_TRUE(sim.world.Step(sim.scene, kDt, 2, {}, {note}).ok());
  EXPECT_GT(sim.world.ByteSize(), 10 * kMebibyte);
  EXPECT_LE(sim.world.ByteSize(), at_start + granted);
  EXPECT_NEAR(static_cast<double>(sim.world.ByteSize()) / (heap_bytes() - empty), 1, 0.05);

  std::vector<BodyEdit> removals;
  for (const BodyState& body : sim.world.States()) removals.emplace_back(RemoveBody{body.id});
  ASSERT_TRUE(sim.world.Edit(sim.scene, removals).ok());
  EXPECT_LT(sim.world.ByteSize(), 4 * kMebibyte);  // The end events wait for the next step.
}

// Each of these is one body, one pair or one row, so only a check inside it can stop it.
TEST(Cancellation, ReachesInsideOnePairOfCompounds) {
  Simulation sim;
  sim.Add(Lump(), Vec3(0));
  sim.Add(Lump(), Vec3(0));
  const std::vector<PlacedShape> lump = {{Lump()}};
  std::vector<QueryResult> results(1);
  std::vector<Hit> hits(1);
  const std::vector<Vec3> way = {{1, 0, 0}};
  const std::function<absl::Status(const CancelCheck&)> calls[] = {
      [&](auto& check) { return sim.world.Step(sim.scene, kDt, 1, check).status(); },
      [&](auto& check) { return sim.world.Query({}, lump, 1, {}, results, check); },
      [&](auto& check) { return sim.world.Sweep(lump, way, {}, hits, check); },
      [&](auto& check) {
        return RunCancellable(check, [&] { return sim.world.Query({}, lump, 1, {}, results); });
      }};
  for (const auto& call : calls) {
    std::atomic<int> asked = 0;
    EXPECT_TRUE(absl::IsCancelled(call(After(asked, 20))));
    EXPECT_EQ(asked, 21);
  }
}

// Too few bodies and parts to bring a check about by themselves.
TEST(Cancellation, ReachesInsideBodiesThatCoverTheScene) {
  Simulation sim = OnAFloor();
  for (int i = 0; i < 16; ++i) sim.Add(Cube(15), {0, 14.99, 0}, {.mask = 0});
  const std::string before = sim.Bytes();
  std::atomic<int> asked = 0;
  EXPECT_TRUE(absl::IsCancelled(sim.world.Step(sim.scene, kDt, 1, After(asked, 3)).status()));
  EXPECT_TRUE(sim.Bytes() == before);
}

TEST(FarFromTheOrigin, WhatWouldStandStillIsRefused) {
  const Vec3 far(5e5, 0, 4.5e6);
  Simulation sim({.gravity = Vec3(0)});
  const BodyId near = sim.Add(Ball(0.1F), Vec3(0));
  const auto refused = [](const absl::Status& status) {
    return absl::IsInvalidArgument(status) &&
           status.ToString().find("recentre") != std::string::npos;
  };
  for (const BodyEdit& edit : std::vector<BodyEdit>{
           AddBody{{Ball(0.1F), {far}}},
           AddBody{{Ball(100), {far}}},
           AddBody{{Ball(0.1F), {{0, -16384, 0}}}},
           AddBody{{Cube(1), {far}}, {.kind = BodyKind::kKinematic, .velocity = Vec3(1)}},
           UpdateBody{near, far},
       }) {
    EXPECT_TRUE(refused(sim.world.Edit(sim.scene, {&edit, 1}).status()));
  }
  sim.Add(Cube(1), far, {.kind = BodyKind::kStatic});

  const CharacterMove move{far, {0.02, 0, 0}};
  CharacterResult result;
  EXPECT_TRUE(refused(sim.world.MoveCharacters(sim.scene, {&move, 1}, {}, {&result, 1})));
}

TEST(FarFromTheOrigin, WhatIsAcceptedMoves) {
  for (const float meter : {1.F, 1000.F}) {
    Simulation sim({.units_per_meter = meter, .gravity = Vec3(0)});
    const float start = 16000 * meter;
    const BodyId ball =
        sim.Add(Ball(0.1F * meter), {start, 0, 0}, {.velocity = Vec3(0.5F * meter, 0, 0)});
    sim.Run(1);
    EXPECT_NEAR((sim.Position(ball).x - start) / meter, 0.5, 0.03);
  }
}

}  // namespace
}  // namespace splatcollide::testing
