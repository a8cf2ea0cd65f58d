// Copies of a session, and the memory that they share.
#include <map>

#include "expectations.h"

namespace splatcollide::server::testing {
namespace {

const std::string kCorner = "region { min { x: 0 y: 0 z: 0 } max { x: 0.3 y: 0.3 z: 3 } } ";

// A wall before a camera that stands `x` to the side.
std::string WallBeside(int x, int width, int height, const std::string& more_fields = "") {
  const std::string first_row = "[1,0,0,0,";
  std::string frame = Wall(2, width, height, more_fields);
  return frame.replace(frame.find(first_row), first_row.size(),
                       "[1,0,0," + std::to_string(x) + ",");
}

void MakeLevel(TestServer& server) {
  server.Do("OpenSession", "settings { gravity { z: 10 } }");
  server.Do("PushFrame", Wall(2, 200, 150));
  server.Do("RegisterShapes", "shapes { sphere { radius: 1 } }");
  server.Do("EditBodies",
            AddBalls(2) + "edits { add_joints { kind: JOINT_KIND_BALL a { values: 1 } } }");
  server.Do("Step", "dt: 0.1");
}

absl::Status Fork(TestServer& server, const std::string& name, const std::string& more = "",
                  const CallContext& context = {}) {
  return server.Call("ForkSession", "session: '" + name + "' source: 's' " + more, context).status;
}

uint64_t Held(TestServer& server) { return server.service().stats().memory_bytes; }

TEST(ForkTest, IsAnExactCopyThatGoesItsOwnWay) {
  TestServer server;
  MakeLevel(server);
  const std::string level = server.Snapshot();
  ASSERT_TRUE(Succeeds(Fork(server, "a")));
  ASSERT_TRUE(Succeeds(Fork(server, "b")));
  EXPECT_TRUE(server.Info("a").from_snapshot());

  // The same calls on a session that shares with nobody give the truth.
  TestServer alone;
  ASSERT_TRUE(Succeeds(alone.Restore("a", level)));
  const std::pair<const char*, std::string> changes[] = {
      {"PushFrame", Wall(1.9, 200, 150)},
      {"ClearMemory", kCorner},
      {"Step", "dt: 0.5"},
      {"ReleaseShapes", "shape_ids: 1"},
      {"ConfigureSession", "settings { max_depth: 1.5 }"}};
  for (const auto& [method, text] : changes) {
    for (TestServer* each : {&server, &alone}) {
      ASSERT_TRUE(Succeeds(each->Call(method, "session: 'a' " + text).status));
    }
  }
  EXPECT_TRUE(server.Snapshot("a") == alone.Snapshot("a"));
  EXPECT_TRUE(server.Snapshot() == level);
  server.Do("CloseSession");
  EXPECT_TRUE(server.Snapshot("b") == level);
}

TEST(ForkTest, SixtyFourHoldOneSurfaceHoweverTheyCame) {
  const TemporaryFolder folder;
  Options options{.state_dir = folder.path};
  std::map<std::string, std::string> snapshots;
  uint64_t one = 0;
  {
    TestServer server(options);
    MakeLevel(server);
    // So that the surface outweighs 64 copies of the bodies.
    for (int x = 4; x <= 24; x += 4) server.Do("PushFrame", WallBeside(x, 200, 150));
    one = Held(server);
    const std::string level = server.Snapshot();
    for (int i = 0; i < 64; ++i) {
      const std::string name = std::to_string(i);
      ASSERT_TRUE(Succeeds(i % 2 == 0 ? Fork(server, name) : server.Restore(name, level)));
      if (i < 2) server.Call("ClearMemory", "session: '" + name + "' " + kCorner);
      if (i < 3) snapshots[name] = server.Snapshot(name);
    }
    EXPECT_LT(Held(server), one * 3 / 2);
    server.Do("CloseSession");
    EXPECT_GE(Held(server), one);
    ASSERT_TRUE(Succeeds(server.service().Shutdown()));
  }
  options.limits.max_total_bytes = 4 * one;
  TestServer restarted(options);
  EXPECT_EQ(restarted.service().stats().sessions, 64);
  EXPECT_LT(Held(restarted), one * 3 / 2);
  EXPECT_TRUE(snapshots["0"] != snapshots["2"]);
  for (const auto& [name, snapshot] : snapshots) EXPECT_TRUE(restarted.Snapshot(name) == snapshot);
  for (int i = 0; i < 64; ++i)
    restarted.Call("CloseSession", "session: '" + std::to_string(i) + "'");
  EXPECT_EQ(Held(restarted), 0);
}

TEST(ForkTest, OneThatGrewFarSharesWithItsSourceInEitherOrder) {
  TestServer server;
  MakeLevel(server);
  const std::string near = server.Snapshot();
  server.Do("PushFrame", WallBeside(500, 16, 12, "source: 'far'"));
  const std::string far = server.Snapshot();
  for (const auto& [first, second] : {std::pair(near, far), std::pair(far, near)}) {
    TestServer fresh;
    ASSERT_TRUE(Succeeds(fresh.Restore("first", first)));
    const uint64_t one = Held(fresh);
    ASSERT_TRUE(Succeeds(fresh.Restore("second", second)));
    EXPECT_LT(Held(fresh), one * 5 / 4);
    EXPECT_TRUE(fresh.Snapshot("second") == second);
  }
}

TEST(ForkTest, WhatAForkChangesIsCountedAgain) {
  TestServer server;
  MakeLevel(server);
  const uint64_t one = Held(server);
  ASSERT_TRUE(Succeeds(Fork(server, "a")));
  server.Call("ClearMemory", "session: 'a'");
  server.Call("PushFrame", "session: 'a' " + Wall(2.01, 200, 150));
  EXPECT_TRUE(Eventually([&] { return Held(server) > one * 9 / 5; }));
}

TEST(ForkTest, NeedsRightsOnBothNames) {
  TestServer server;
  MakeLevel(server);
  const auto with_prefix = [](const char* prefix) {
    return CallContext{.grant = {.session_prefix = prefix}};
  };
  EXPECT_TRUE(Fails(Fork(server, "team/a", "", with_prefix("team/")), kPermissionDenied, "\"s\""));
  EXPECT_TRUE(Fails(Fork(server, "team/a", "", with_prefix("s")), kPermissionDenied, "team/a"));
  EXPECT_TRUE(Fails(Fork(server, "s2", "", {.session_header = "s"}), kInvalidArgument, "header"));
  EXPECT_TRUE(Succeeds(Fork(server, "s2", "", with_prefix("s"))));
}

TEST(ForkTest, RefusesWhatItCannotDoAndAppliesARetryOnce) {
  TestServer server({.limits = {.max_sessions = 2}});
  EXPECT_TRUE(Fails(Fork(server, "a"), kNotFound, "\"s\""));
  MakeLevel(server);
  EXPECT_TRUE(Fails(Fork(server, "a", "source_instance_id: 'old'"), kNotFound, "instance"));
  EXPECT_TRUE(Fails(Fork(server, "s", "replace: true"), kInvalidArgument, "other than"));
  EXPECT_TRUE(
      Fails(server.Call("ForkSession", "session: 'a'").status, kInvalidArgument, "source is"));
  EXPECT_TRUE(Fails(Fork(server, "a", "snapshot: 'x'"), kInvalidArgument, "snapshot"));

  ASSERT_TRUE(Succeeds(Fork(server, "a", "request_id: 'r' replace: true")));
  server.Call("Step", "session: 'a' dt: 0.1");
  EXPECT_TRUE(Succeeds(Fork(server, "a", "request_id: 'r' replace: true")));
  EXPECT_EQ(server.Info("a").tick(), 2);
  EXPECT_TRUE(Fails(Fork(server, "a", "request_id: 'other'"), kAlreadyExists));
  EXPECT_TRUE(Fails(Fork(server, "b"), kResourceExhausted, "max_sessions"));

  v1::ForkSessionRequest carried;
  carried.set_session("a");
  carried.set_replace(true);
  carried.set_snapshot(server.Snapshot());
  ASSERT_TRUE(Succeeds(server.Run("ForkSession", {carried.SerializeAsString()}).status));
  EXPECT_TRUE(server.Snapshot("a") == carried.snapshot());
}

}  // namespace
}  // namespace splatcollide::server::testing
