// Bad input, rights and limits.
#include <google/protobuf/descriptor.h>

#include <map>
#include <set>

#include "expectations.h"
#include "sessions/retry_cache.h"

namespace splatcollide::server::testing {
namespace {

std::string Points(int count, const std::string& field = "shapes") {
  return field + " { points { positions { " + Repeat("0,0,1", count) + " } } } ";
}

std::string Spheres(const std::string& centers, const std::string& radii) {
  return "shapes { spheres { centers { " + centers + " } radii { " + radii + " } } } ";
}

std::string Hull(int extra_points) {
  std::string points = "0,0,0, 1,0,0, 0,1,0, 0,0,1";
  for (int i = 0; i < extra_points; ++i) points += ", 0.1,0.1,0.1";
  return "shapes { hull { points { values: [" + points + "] } } } ";
}

std::string Camera(const std::string& intrinsics, const std::string& pose) {
  return "frame { width: 1 height: 1 depth { values: 1 } camera { opencv { intrinsics: [" +
         intrinsics + "] world_to_camera: [" + pose + "] } } }";
}

struct BadInput {
  std::string method;
  std::string request;
  std::string message;
  absl::StatusCode code = kInvalidArgument;
};

std::vector<BadInput> BadInputs() {
  const std::string origin = "values: [0,0,0]";
  const std::string identity = "1,0,0,0, 0,1,0,0, 0,0,1,0";
  const std::string k = "1,0,0, 0,1,0, 0,0,1";
  return {
      {"Query", Spheres("values: [0,0,0, 1,nan,3]", "values: 1"),
       "shapes[0].spheres.centers row 1 is (1, nan, 3); expected"},
      {"Query", Points(1) + Spheres(origin, "values: [1, 1, -2]"),
       "shapes[1].spheres.radii row 2 is -2; expected"},
      {"Query", Spheres("values: [0,0,2e9]", "values: 1"), "within 1e9"},
      {"Query", Spheres("packed: '12345'", "values: 1"), "5 bytes long; expected a multiple of 12"},
      {"Query", Spheres("values: [0,0]", "values: 1"), "2 numbers long; expected a multiple of 3"},
      {"Query", Spheres(origin, "values: 1 packed: '1234'"), "both packed and values"},
      {"Query", Spheres(Repeat("0,0,0", 3), "values: [1,1]"),
       "radii is 2 rows long; expected 1 row, or 3"},
      {"Query", "shapes { spheres { centers { values: [0,0,0] } } }", "radii is unset"},
      {"Query", "shapes {}", "shapes[0] is empty"},
      {"Query", Points(1) + "margin: -1", "margin is -1"},
      {"Query", Points(1) + "form: 9", "form is 9"},
      {"Query", Points(1) + "targets { exclude_scene: true }", "targets is"},
      {"Query",
       "shapes { boxes { centers { values: [0,0,0] } half_extents { values: [1,1,1] } "
       "rotations { values: [0,0,0,1, 0,0,0,0] } } }",
       "rotations row 1 is (0, 0, 0, 0)"},
      {"Raycast", "origins { values: [0,0,0] } directions { values: [0,0,1, 0,0,0] }",
       "directions row 1 is zero"},
      {"Sweep", Points(2) + "displacements { " + Repeat("0,0,1", 3) + " }", "or 2 like shapes"},
      {"CollideShapes", Points(2, "a") + Points(3, "b"), "b is 3 rows long"},
      {"OverlapBoxes", "a { values: [1,2,3] } b {}", "multiple of 16"},
      {"RegisterShapes",
       Hull(0) + "shapes { hull { points { values: [0,0,0, 1,0,0, 0,1,0, 1,1,0] } } }",
       "shapes[1].hull"},
      {"RegisterShapes", "shapes { hull { points {} } }", "shapes[0].hull"},
      {"RegisterShapes", "shapes { compound { parts { shape { sphere { radius: -1 } } } } }",
       "shapes[0].compound.parts[0].shape"},
      {"ReleaseShapes", "shape_ids: [1, 5]", "shape_ids row 1 is 5", kNotFound},
      {"EditBodies", AddBalls(1) + AddBalls(3, "masses { values: [1, 1, -1] }"),
       "edits[1].add row 2"},
      {"EditBodies", AddBalls(2, "restitutions { values: [0, 1.5] }"), "restitutions row 1 is 1.5"},
      {"EditBodies", AddBalls(1, "velocities {}"), "velocities is empty"},
      {"EditBodies", AddBalls(1, "kind: 7"), "properties.kind is 7"},
      {"EditBodies", AddBalls(1, R"(sensors { packed: "\2" })"), "sensors row 0 is 2"},
      {"EditBodies", AddBalls(0) + "edits { remove { values: [1, 1] } }", "edits[1].remove row 1",
       kNotFound},
      {"EditBodies", "edits {}", "edits[0] is empty"},
      {"Step", "dt: 0", "dt is 0"},
      {"Step", "dt: nan", "dt is nan"},
      {"Step", "dt: 1 steps: 0", "steps is 0"},
      {"Step", "dt: 1e300 steps: 4000000000", "max_work_per_call", kResourceExhausted},
      {"Step", "dt: 1 request_id: '" + std::string(129, 'x') + "'", "request_id is 129 bytes"},
      {"Simulate", "dt: 1 bodies { " + Spheres(origin, "values: [1, 0]") + "}", "bodies[0] row 1"},
      {"MoveCharacters", "feet { values: [0,0,0] }", "displacements is unset"},
      {"ControlClock", "", "action is unspecified"},
      {"ControlClock", "action: CLOCK_ACTION_RUN dt: 2", "dt is 2"},
      {"Watch", "max_rate_hz: 0", "max_rate_hz is 0"},
      {"ClearMemory", "region { min { x: 1 } }", "region is from (1, 0, 0)"},
      {"ConfigureSession", "settings { tolerance: 1 units_per_meter: 0 }", "units_per_meter is 0"},
      {"PushFrame", "", "frame is unset"},
      {"PushFrame", "frame { width: 2 height: 2 depth { values: 1 } }", "1 numbers long"},
      {"PushFrame", "frame { width: 1 height: 1 depth { packed: '1234' } }",
       "depth.type is unspecified"},
      {"PushFrame", "frame { width: 1 height: 1 depth { values: 1 } }", "camera: model is unset"},
      {"PushFrame", Wall(1, 2, 2, "alpha { type: PIXEL_TYPE_UINT8 packed: '123' }"), "alpha"},
      {"PushFrame", Wall(1, 2, 2, "encoding: 99"), "encoding is 99"},
      {"PushFrame", Wall(1, 2, 2, "encoding: DEPTH_ENCODING_GL"), "near"},
      {"PushFrame", Wall(1, 2, 2, "premultiplied: true"), "alpha"},
      {"PushFrame", Camera("1, 2", identity), "intrinsics is 2 numbers long; expected 9"},
      {"PushFrame", Camera(k, "nan,0,0,0, 0,1,0,0, 0,0,1,0"), "camera"},
      {"PushFrame", Camera(k, "0,0,0,0, 0,1,0,0, 0,0,1,0"), "camera"},
  };
}

TEST(BadInputTest, IsNamedAndChangesNothing) {
  TestServer server;
  server.Do("OpenSession");
  server.Do("PushFrame", Wall(2));
  server.Do("EditBodies", AddBalls(1));
  server.Do("RegisterShapes", Hull(0));
  const std::string before = server.Snapshot();
  for (const BadInput& bad : BadInputs()) {
    SCOPED_TRACE(bad.method + " " + bad.request);
    EXPECT_TRUE(Fails(server.Try(bad.method, bad.request), bad.code, bad.message));
    EXPECT_TRUE(server.Snapshot() == before);
  }
  EXPECT_FALSE(server.Info().clock_running());
}

TEST(BadInputTest, BadSettingsCreateNoSession) {
  TestServer server;
  EXPECT_TRUE(Fails(server.Try("OpenSession", "settings { voxel_size: -1 }"), kInvalidArgument));
  EXPECT_TRUE(Fails(server.Try("DescribeSession"), kNotFound, "\"s\""));
}

TEST(BadInputTest, NamesAreOneTo128BytesAndStayText) {
  TestServer server;
  const auto open = [&](const std::string& name) {
    return server.Call("OpenSession", "session: '" + name + "'").status;
  };
  EXPECT_TRUE(Fails(open(""), kInvalidArgument, "1 to 128 bytes"));
  EXPECT_TRUE(Succeeds(open(std::string(128, 'x'))));
  EXPECT_TRUE(Fails(open(std::string(129, 'x')), kInvalidArgument, "129 bytes"));
  EXPECT_TRUE(Fails(server.Run("OpenSession", {"\x0a\x01\xff"}).status, kInvalidArgument, "UTF-8"));
  EXPECT_TRUE(Fails(server.Call("Step", R"(session: 'a\nb')").status, kNotFound, R"("a\nb")"));
}

TEST(BadInputTest, TheRoutingHeaderMustMatch) {
  TestServer server;
  const std::string request = "session: 'a b/é+'";
  EXPECT_TRUE(
      Succeeds(server.Call("OpenSession", request, {.session_header = "a%20b%2f%C3%A9+"}).status));
  for (const char* header : {"a", "", "a%20b%2f%C3%A9%2"}) {
    EXPECT_TRUE(Fails(server.Call("DescribeSession", request, {.session_header = header}).status,
                      kInvalidArgument, "x-splatcollide-session"));
  }
}

TEST(BadInputTest, RequestsThatSwellAreRefusedUnparsed) {
  const Limits small{.max_frame_pixels = 1, .max_batch_rows = 1, .max_hull_points = 1};
  const auto empty_batches = [](int count) {
    std::string bytes;
    for (int i = 0; i < count; ++i) bytes.append("\x12\x00", 2);
    return bytes;
  };
  v1::QueryRequest request;
  EXPECT_TRUE(Fails(ParseRequest(empty_batches(500'000), small, request), kResourceExhausted));
  EXPECT_EQ(request.shapes_size(), 0);
  EXPECT_TRUE(Succeeds(ParseRequest(empty_batches(5000), small, request)));
  EXPECT_EQ(request.shapes_size(), 5000);
  EXPECT_TRUE(
      Fails(ParseRequest(empty_batches(5000) + "\x12\x7f", small, request), kInvalidArgument));
}

// These go through the descriptor, so a new RPC cannot be left out.
class RightsTest : public ::testing::Test {
 protected:
  RightsTest() { server.Do("OpenSession"); }

  std::set<std::string> Denied(const Grant& grant) {
    std::set<std::string> denied;
    for (int i = 0; i < Service::Descriptor().method_count(); ++i) {
      const std::string& method = Service::Descriptor().method(i)->name();
      const absl::Status status =
          server.Try(method, method == "Watch" ? "max_rate_hz: -1" : "", {.grant = grant});
      EXPECT_NE(status.code(), kUnimplemented) << method;
      if (status.code() == kPermissionDenied) denied.insert(method);
    }
    return denied;
  }

  TestServer server;
};

TEST_F(RightsTest, APrefixHidesOtherSessionsFromEveryCall) {
  const CallContext context{.grant = {.session_prefix = "team/"}};
  // All but ListSessions, OverlapBoxes and Exchange, whose requests name no session.
  EXPECT_EQ(Denied(context.grant).size(), Service::Descriptor().method_count() - 3);
  EXPECT_EQ(server.Call("Exchange", "query { session: 's' }", context)
                .As<v1::ExchangeResponse>()
                .error()
                .code(),
            static_cast<int>(kPermissionDenied));
  EXPECT_TRUE(Succeeds(server.Call("OpenSession", "session: 'team/a'", context).status));
  const auto listed = server.Call("ListSessions", "", context).As<v1::ListSessionsResponse>();
  ASSERT_EQ(listed.sessions_size(), 1);
  EXPECT_EQ(listed.sessions(0).name(), "team/a");
}

TEST_F(RightsTest, ReadOnlyChangesNothing) {
  const CallContext context{.grant = {.read_only = true}};
  const std::string before = server.Snapshot();
  EXPECT_EQ(Denied(context.grant),
            (std::set<std::string>{"ClearMemory", "CloseSession", "ConfigureSession",
                                   "ControlClock", "EditBodies", "ForkSession", "PushFrame",
                                   "RegisterShapes", "ReleaseShapes", "RestoreSession",
                                   "SaveSession", "Step", "StreamFrames"}));
  EXPECT_TRUE(
      Fails(server.Call("OpenSession", "session: 'new'", context).status, kPermissionDenied));
  EXPECT_TRUE(
      Fails(server.Try("OpenSession", "settings { tolerance: 1 }", context), kPermissionDenied));
  EXPECT_TRUE(Succeeds(server.Try("OpenSession", "settings { tolerance: 0.01 }", context)));
  const std::string walk = "feet { values: [0,0,0] } displacements { values: [1,0,0] } ";
  EXPECT_TRUE(Fails(server.Try("MoveCharacters", walk, context), kPermissionDenied));
  EXPECT_TRUE(Succeeds(server.Try("MoveCharacters", walk + "masses { values: 0 }", context)));
  EXPECT_TRUE(server.Call("Exchange", "step { session: 's' dt: 1 }", context)
                  .As<v1::ExchangeResponse>()
                  .has_error());
  EXPECT_TRUE(server.Snapshot() == before);
}

class LimitsTest : public ::testing::Test {
 protected:
  void Start(const Limits& limits) {
    server.emplace(Options{.limits = limits});
    server->Do("OpenSession");
  }

  void ExpectEdge(const std::string& limit, const std::string& method, const std::string& at_edge,
                  const std::string& past_it) {
    SCOPED_TRACE(method);
    const std::string before = server->Snapshot();
    EXPECT_TRUE(Fails(server->Try(method, past_it), kResourceExhausted, limit));
    EXPECT_TRUE(server->Snapshot() == before);
    EXPECT_TRUE(Succeeds(server->Try(method, at_edge)));
  }

  std::optional<TestServer> server;
};

TEST_F(LimitsTest, FramePixels) {
  Start({.max_frame_pixels = 64});
  ExpectEdge("max_frame_pixels", "PushFrame", Wall(1, 8, 8), Wall(1, 13, 5));
  ExpectEdge("max_frame_pixels", "StreamFrames", Wall(1, 8, 8),
             "frame { width: 65536 height: 65536 }");
}

TEST_F(LimitsTest, BatchRows) {
  Start({.max_batch_rows = 4});
  const auto rays = [](int count) {
    return "origins { values: [0,0,0] } directions { " + Repeat("0,0,1", count) + " }";
  };
  const auto sweeps = [](int count) {
    return Points(1) + "displacements { " + Repeat("0,0,1", count) + " }";
  };
  ExpectEdge("max_batch_rows", "Query", Points(3) + Points(1), Points(3) + Points(2));
  ExpectEdge("max_batch_rows", "Raycast", rays(4), rays(5));
  ExpectEdge("max_batch_rows", "Sweep", sweeps(4), sweeps(5));
  ExpectEdge("max_batch_rows", "CollideShapes", Points(4, "a") + Points(4, "b"),
             Points(1, "a") + Points(5, "b"));
  ExpectEdge("max_batch_rows", "EditBodies", AddBalls(4),
             AddBalls(4) + "edits { remove { values: 1 } }");
}

TEST_F(LimitsTest, Bodies) {
  Start({.max_bodies = 3});
  server->Do("EditBodies", AddBalls(1));
  ExpectEdge("max_bodies", "EditBodies", AddBalls(2), AddBalls(3));
  ExpectEdge("max_bodies", "EditBodies", "edits { remove { values: 1 } }" + AddBalls(1),
             AddBalls(1));
  TestServer smaller({.limits = {.max_bodies = 2}});
  EXPECT_TRUE(Fails(smaller.Restore("s", server->Snapshot()), kResourceExhausted, "max_bodies"));
}

TEST_F(LimitsTest, ShapesAndHullPoints) {
  Start({.max_shapes = 3, .max_hull_points = 9});
  ExpectEdge("max_hull_points", "RegisterShapes", Hull(0) + Hull(1), Hull(1) + Hull(1));
  ExpectEdge("max_shapes", "RegisterShapes", Hull(0), Hull(0) + Hull(0));
}

TEST_F(LimitsTest, WorkPerCall) {
  Start({.max_work_per_call = 800});
  ExpectEdge("max_work_per_call", "Step", "dt: 0.016666668 steps: 2", "dt: 0.004 steps: 9");
  ExpectEdge("max_work_per_call", "Simulate", "dt: 0.004 steps: 8", "dt: 0.004 steps: 9");
  ExpectEdge("max_work_per_call", "Query", Points(800), Points(801));

  // The clock pauses itself once its ticks outgrow the limit.
  server->Do("EditBodies", AddBalls(200));
  server->Do("ControlClock", "action: CLOCK_ACTION_RUN");
  server->Do("EditBodies", AddBalls(1));
  EXPECT_TRUE(Eventually([&] { return !server->Info().clock_running(); }));
  EXPECT_TRUE(Fails(server->Try("ControlClock", "action: CLOCK_ACTION_RUN"), kResourceExhausted));
}

TEST_F(LimitsTest, Sessions) {
  Start({.max_sessions = 2});
  EXPECT_TRUE(Succeeds(server->Call("OpenSession", "session: 'b'").status));
  EXPECT_TRUE(Fails(server->Call("OpenSession", "session: 'c'").status, kResourceExhausted,
                    "max_sessions"));
  EXPECT_TRUE(Fails(server->Restore("c", server->Snapshot()), kResourceExhausted, "max_sessions"));
  EXPECT_TRUE(Succeeds(server->Restore("b", server->Snapshot(), true)));
  server->Do("CloseSession");
  EXPECT_TRUE(Succeeds(server->Call("OpenSession", "session: 'c'").status));
}

TEST_F(LimitsTest, StreamsAndCallsPerSession) {
  Start({.max_streams = 3, .max_calls_per_session = 2});
  std::deque<OpenCall> watches;
  const auto watch = [&](const std::string& session) {
    watches.emplace_back(*server, "Watch").Send("session: '" + session + "'");
    v1::WatchResponse first;
    return watches.back().pipe.Receive(first) ? absl::OkStatus() : watches.back().Wait();
  };
  ASSERT_TRUE(Succeeds(server->Call("OpenSession", "session: 'b'").status));
  EXPECT_TRUE(Succeeds(watch("s")));
  EXPECT_TRUE(Succeeds(watch("s")));
  EXPECT_TRUE(Fails(watch("s"), kResourceExhausted, "max_calls_per_session"));
  EXPECT_TRUE(Succeeds(watch("b")));
  EXPECT_TRUE(Fails(watch("b"), kResourceExhausted, "max_streams"));
  EXPECT_EQ(server->Info("b").name(), "b");
  watches.pop_front();
  EXPECT_TRUE(Succeeds(watch("s")));
  EXPECT_TRUE(Succeeds(server->Try("CloseSession")));
}

TEST_F(LimitsTest, SessionBytes) {
  Start({.max_session_bytes = 2 * kMebibyte});
  EXPECT_EQ(server->Info().settings().memory_budget_bytes(), kMebibyte);
  ExpectEdge("max_session_bytes", "ConfigureSession", "settings { memory_budget_bytes: 2097152 }",
             "settings { memory_budget_bytes: 2097153 }");
  ExpectEdge("max_session_bytes", "Query", Points(7500), Points(8200));
  ExpectEdge("max_session_bytes", "PushFrame", Wall(1, 190, 190), Wall(1, 210, 210));
  server->Do("CloseSession");
  server->Do("OpenSession");
  absl::Status status;
  while (status.ok()) status = server->Try("EditBodies", AddBalls(200));
  EXPECT_TRUE(Fails(status, kResourceExhausted, "max_session_bytes"));
  EXPECT_LE(server->service().stats().memory_bytes, 2 * kMebibyte);
  // A full session can still be used, copied and emptied.
  EXPECT_FALSE(server->Snapshot().empty());
  EXPECT_TRUE(Succeeds(server->Try("GetBodies")));
  EXPECT_TRUE(Succeeds(server->Try("EditBodies", "edits { remove { values: 1 } }")));
}

TEST_F(LimitsTest, BytesAreCountedToTheLastOne) {
  for (const auto limit : {&Limits::max_session_bytes, &Limits::max_total_bytes}) {
    const auto query_within = [&](uint64_t bytes) {
      Limits limits;
      limits.*limit = bytes;
      Start(limits);
      return server->Try("Query", Points(5000));
    };
    const std::string refusal(query_within(kMebibyte).message());
    const size_t figure = refusal.find_first_of("0123456789");
    ASSERT_NE(figure, std::string::npos) << refusal;
    const uint64_t needed = std::stoull(refusal.substr(figure));
    EXPECT_TRUE(Succeeds(query_within(needed)));
    EXPECT_TRUE(Fails(query_within(needed - 1), kResourceExhausted));
  }
}

TEST_F(LimitsTest, TotalBytes) {
  Start({.max_total_bytes = kMebibyte});
  absl::Status status;
  int sessions = 0;
  for (; status.ok(); ++sessions) {
    const std::string name = "session: '" + std::to_string(sessions) + "' ";
    status = server->Call("OpenSession", name).status;
    status.Update(server->Call("EditBodies", name + AddBalls(100)).status);
  }
  EXPECT_GT(sessions, 2);
  EXPECT_TRUE(Fails(status, kResourceExhausted, "max_total_bytes"));
  EXPECT_LE(server->service().stats().memory_bytes, kMebibyte);
  EXPECT_TRUE(Succeeds(server->Try("Query", Points(10))));
  EXPECT_TRUE(Fails(server->Try("Query", Points(1000)), kResourceExhausted, "max_total_bytes"));
}

TEST(RetryCacheTest, ForgetsRepliesBeforeIds) {
  MemoryPool pool("limit", UINT64_MAX);
  RetryCache cache(pool);
  int applied = 0;
  const auto apply = [&](size_t id, size_t reply_bytes) {
    return cache
        .ApplyOnce(std::to_string(id), 0, {},
                   [&] {
                     ++applied;
                     return std::string(reply_bytes, 'x');
                   })
        .status();
  };
  ASSERT_TRUE(Succeeds(apply(0, 2 * RetryCache::kMaxReplyBytes)));
  EXPECT_TRUE(Succeeds(apply(0, 1)));
  for (size_t id = 1; id < RetryCache::kMaxIds; ++id) ASSERT_TRUE(Succeeds(apply(id, 10'000)));
  EXPECT_TRUE(Fails(apply(0, 1), kFailedPrecondition, "was applied"));
  EXPECT_EQ(applied, RetryCache::kMaxIds);
  EXPECT_LT(pool.used(), RetryCache::kMaxReplyBytes + kMebibyte);
  ASSERT_TRUE(Succeeds(apply(RetryCache::kMaxIds, 1)));
  EXPECT_TRUE(Succeeds(apply(0, 1)));
  EXPECT_EQ(applied, RetryCache::kMaxIds + 2);
}

}  // namespace
}  // namespace splatcollide::server::testing
