// Sessions that press on their limits of memory and time.
#include <atomic>

#include "expectations.h"

namespace splatcollide::server::testing {
namespace {

constexpr Limits kSmall{.max_session_bytes = 2 * kMebibyte, .max_total_bytes = 8 * kMebibyte};

std::string AddHeap(const std::string& shape, int count) {
  return "edits { add { shapes { instances { shape { " + shape + " } positions { " +
         Repeat("0,0,1", count) + " } } } } }";
}

std::string Balls(int count) { return AddHeap("sphere { radius: 0.1 }", count); }

// Overlapping compounds of 256 cubes: each pair of them is 65,536 pairs of parts.
std::string Lumps(int count) {
  std::string parts;
  for (int i = 0; i < 256; ++i)
    parts += "parts { shape { box { half_extents { x: 1 y: 1 z: 1 } } } }";
  return AddHeap("compound { " + parts + " }", count);
}

TEST(OverloadTest, AStepWhoseContactsDoNotFitIsRefusedAndLeavesRoomForOthers) {
  TestServer server({.limits = kSmall});
  server.Do("OpenSession");
  server.Do("EditBodies", Balls(400));
  const std::string before = server.Snapshot();
  const uint64_t held = server.service().stats().memory_bytes;
  EXPECT_TRUE(Fails(server.Try("Step", "dt: 0.01"), kResourceExhausted, "max_session_bytes"));
  EXPECT_TRUE(server.Snapshot() == before);
  EXPECT_LE(server.service().stats().memory_bytes, held);

  server.Do("ControlClock", "action: CLOCK_ACTION_RUN");
  EXPECT_TRUE(Eventually([&] { return !server.Info().clock_running(); }));
  EXPECT_EQ(server.Info().tick(), 0);

  const std::string heap = "dt: 0.01 bodies { shapes { spheres { radii { values: 0.1 } centers { " +
                           Repeat("0,0,0", 400) + " } } } }";
  EXPECT_TRUE(Fails(server.Call("Simulate", heap).status, kResourceExhausted, "max_session_bytes"));
}

TEST(OverloadTest, ASessionFilledInAnyWayComesBackWithTheSameLimits) {
  using Fill = std::function<absl::Status(TestServer&, int)>;
  const Fill frames = [](TestServer& server, int round) {
    return server.Try("PushFrame", Wall(3 - 0.1F * static_cast<float>(round), 120, 120));
  };
  const Fill bodies = [](TestServer& server, int) {
    return server.Try("EditBodies", AddBalls(300));
  };
  const Fill contacts = [](TestServer& server, int) {
    const absl::Status added = server.Try("EditBodies", Balls(15));
    return added.ok() ? server.Try("Step", "dt: 0.0001") : added;
  };
  for (const std::vector<Fill>& fills :
       std::vector<std::vector<Fill>>{{bodies, frames}, {contacts, frames}, {frames, contacts}}) {
    const TemporaryFolder folder;
    const Options options{.limits = kSmall, .state_dir = folder.path};
    std::string snapshot;
    {
      TestServer server(options);
      server.Do("OpenSession", "settings { memory_budget_bytes: 2097152 }");
      bool was_refused = false;
      for (const Fill& fill : fills) {
        absl::Status status;
        for (int round = 0; round < 20 && status.ok(); ++round) status = fill(server, round);
        was_refused |= Fails(status, kResourceExhausted, "max_session_bytes");
        EXPECT_LE(server.service().stats().memory_bytes, kSmall.max_session_bytes * 5 / 4);
      }
      EXPECT_TRUE(was_refused);
      server.Do("SaveSession");
      snapshot = server.Snapshot();
    }
    TestServer restarted(options);
    EXPECT_TRUE(restarted.Snapshot() == snapshot);
    EXPECT_TRUE(Succeeds(restarted.Restore("copy", snapshot)));
    EXPECT_EQ(restarted.service().stats().load_failures, 0);
  }
}

TEST(OverloadTest, ASaveThatDoesNotLoadIsCounted) {
  const TemporaryFolder folder;
  {
    TestServer server({.state_dir = folder.path});
    server.Do("OpenSession");
    server.Do("EditBodies", AddBalls(2));
    server.Do("SaveSession");
  }
  TestServer smaller({.limits = {.max_bodies = 1}, .state_dir = folder.path});
  EXPECT_EQ(smaller.service().stats().load_failures, 1);
}

TEST(OverloadTest, TheWorkOfAStepCountsParts) {
  TestServer server({.limits = {.max_work_per_call = 1023}});
  server.Do("OpenSession");
  server.Do("EditBodies", Lumps(1));
  EXPECT_TRUE(Succeeds(server.Try("Step", "dt: 0.004 steps: 3")));
  EXPECT_TRUE(Fails(server.Try("Step", "dt: 0.004 steps: 4"), kResourceExhausted, "1024"));
}

TEST(OverloadTest, ACallCancelledAtAnyCheckChangesNothing) {
  const std::pair<const char*, std::string> calls[] = {{"Step", "dt: 0.01"},
                                                       {"PushFrame", Wall(3)},
                                                       {"EditBodies", AddBalls(1)},
                                                       {"ClearMemory", ""}};
  TestServer server;
  server.Do("OpenSession");
  server.Do("PushFrame", Wall(2));
  server.Do("EditBodies", AddBalls(2));
  for (const auto& [method, text] : calls) {
    const std::string before = server.Snapshot();
    int checks = 0;
    for (;; ++checks) {
      std::atomic<int> asked = 0;
      const absl::Status status =
          server.Try(method, text, {.cancelled = [&] { return ++asked > checks; }});
      if (status.ok()) break;
      ASSERT_TRUE(Fails(status, kCancelled));
      ASSERT_TRUE(server.Snapshot() == before) << method << " after check " << checks;
    }
    EXPECT_GE(checks, 2) << method;
  }
}

// A tick of these would take many minutes.
TEST(OverloadTest, APauseTakesTheTickUnderWayBack) {
  TestServer server;
  server.Do("OpenSession");
  server.Do("EditBodies", Lumps(400));
  const std::string before = server.Snapshot();
  const uint64_t idle_bytes = server.service().stats().memory_bytes;
  server.Do("ControlClock", "action: CLOCK_ACTION_RUN");
  ASSERT_TRUE(Eventually([&] { return server.service().stats().memory_bytes > idle_bytes; }));
  server.Do("ControlClock", "action: CLOCK_ACTION_PAUSE");
  EXPECT_TRUE(server.Snapshot() == before);
}

TEST(OverloadTest, DrainingSavesIdleSessionsAndEndsLongCallsAtItsDeadline) {
  const TemporaryFolder folder;
  TestServer server({.state_dir = folder.path});
  server.Do("OpenSession");
  server.Do("EditBodies", Lumps(400));
  ASSERT_TRUE(Succeeds(server.Call("OpenSession", "session: 'idle'").status));
  std::atomic<int> polls = 0;
  OpenCall step(server, "Step", {.cancelled = [&] { return ++polls < 0; }});
  step.Send("session: 's' dt: 0.01");
  ASSERT_TRUE(Eventually([&] { return polls > 10; }));

  server.service().Drain();
  server.service().SaveIdleSessions();
  EXPECT_EQ(folder.Files().size(), 1);
  server.service().Drain(std::chrono::steady_clock::now());
  EXPECT_TRUE(Fails(step.Wait(), kUnavailable, "shutting down"));
  EXPECT_TRUE(Succeeds(server.service().Shutdown()));
  EXPECT_EQ(folder.Files().size(), 2);
}

TEST(OverloadTest, ACharacterOfNoMassLeavesNothingToSave) {
  const TemporaryFolder folder;
  TestServer server({.state_dir = folder.path});
  server.Do("OpenSession");
  server.Do("EditBodies", AddBalls(1));
  server.Do("SaveSession");
  server.Do("MoveCharacters",
            "feet { values: [0,0,0] } displacements { values: [0,0,1] } masses { values: 0 }");
  ASSERT_TRUE(Succeeds(server.service().Shutdown()));
  EXPECT_EQ(server.service().stats().saves, 1);
}

}  // namespace
}  // namespace splatcollide::server::testing
