// Who waits for whom, and calls that race. Also run under ThreadSanitizer.
#include <tbb/global_control.h>

#include <atomic>
#include <future>
#include <set>

#include "expectations.h"
#include "service/handlers.h"

namespace splatcollide::server::testing {
namespace {

// oneTBB is not instrumented, so the sanitizer would take its hand-overs for races.
const tbb::global_control kNoWorkers(tbb::global_control::max_allowed_parallelism, 1);

void InParallel(int threads, const std::function<void(int)>& work) {
  std::vector<std::jthread> running;
  for (int index = 0; index < threads; ++index) running.emplace_back(work, index);
}

template <typename Request>
Request Parse(const std::string& method, const std::string& text) {
  Request request;
  EXPECT_TRUE(request.ParseFromString(Encode(method, text)));
  return request;
}

// Calls handlers while the test itself holds the session's scene or world, as a writer at work
// would. A call that waits for it is cancelled.
class WaitingTest : public ::testing::Test {
 protected:
  WaitingTest() : session(sessions.Open("s", {}, [] { return Scene(); })->session) {}

  template <typename Request, typename Response>
  absl::Status Run(absl::Status (*handler)(Call&, const Request&, Response&),
                   const std::string& method, const std::string& text) {
    const CallContext context{.cancelled = [this] { return give_up; }};
    Call call(sessions, context);
    RETURN_IF_ERROR(call.Attach("s"));
    Response response;
    return handler(call, Parse<Request>(method, text), response);
  }

  void WhileIngesting(const std::function<void()>& work) {
    ASSERT_TRUE(session
                    ->ChangeScene({},
                                  [&](SceneBuilder&, std::span<const Aabb>) {
                                    work();
                                    return absl::OkStatus();
                                  })
                    .ok());
  }

  Sessions sessions{{}};
  Lease session;
  bool give_up = false;
  const std::string point = "shapes { points { positions { values: [0,0,1] } } } ";
  const std::string with_bodies = point + "targets { include_bodies: true }";
};

TEST_F(WaitingTest, QueriesAndStepsDoNotWaitForIngest) {
  WhileIngesting([&] {
    EXPECT_TRUE(Succeeds(Run(rpc::Query, "Query", with_bodies)));
    EXPECT_TRUE(Succeeds(Run(rpc::EditBodies, "EditBodies", AddBalls(1))));
    EXPECT_TRUE(Succeeds(Run(rpc::Step, "Step", "dt: 0.1")));
    give_up = true;
    EXPECT_TRUE(Fails(Run(rpc::PushFrame, "PushFrame", Wall(1)), kCancelled));
  });
}

TEST_F(WaitingTest, IngestAndSceneQueriesDoNotWaitForSteps) {
  EXPECT_TRUE(Succeeds(session->ChangeWorld({}, [&](WorldChange&) {
    EXPECT_TRUE(Succeeds(Run(rpc::PushFrame, "PushFrame", Wall(1))));
    EXPECT_TRUE(Succeeds(Run(rpc::Query, "Query", point)));
    EXPECT_TRUE(Succeeds(Run(rpc::DescribeSession, "DescribeSession", "")));
    give_up = true;
    EXPECT_TRUE(Fails(Run(rpc::Query, "Query", with_bodies), kCancelled));
    return absl::OkStatus();
  })));
}

TEST_F(WaitingTest, HeavyCallsTakeTurnsAndLightOnesDoNot) {
  const auto turns = session->heavy_calls().Acquire({}, kHeavyCallsAtOnce);
  EXPECT_TRUE(Succeeds(Run(rpc::Simulate, "Simulate", "dt: 0.01")));
  EXPECT_TRUE(Succeeds(Run(rpc::Query, "Query", point)));
  give_up = true;
  EXPECT_TRUE(Fails(Run(rpc::EstimateGround, "EstimateGround", ""), kCancelled));
}

TEST_F(WaitingTest, CharactersThatWaitForATurnLeaveTheWorldFree) {
  auto turns = session->heavy_calls().Acquire({}, kHeavyCallsAtOnce);
  std::atomic<int> polls = 0;
  std::jthread crowd([&] {
    const CallContext context{.cancelled = [&] { return ++polls < 0; }};
    Call call(sessions, context);
    ASSERT_TRUE(Succeeds(call.Attach("s")));
    const auto request = Parse<v1::MoveCharactersRequest>(
        "MoveCharacters",
        "feet { " + Repeat("0,0,0", 700) + " } displacements { values: [1,0,0] }");
    v1::MoveCharactersResponse response;
    EXPECT_TRUE(Succeeds(rpc::MoveCharacters(call, request, response)));
  });
  EXPECT_TRUE(Eventually([&] { return polls > 2; }));
  EXPECT_TRUE(Succeeds(
      session->ChangeWorld([] { return true; }, [](WorldChange&) { return absl::OkStatus(); })));
  turns->reset();
}

TEST_F(WaitingTest, TheNewestFrameWinsAndDropsAreCounted) {
  Pipe pipe;
  const CallContext context;
  Call call(sessions, context);
  std::future<absl::Status> status;
  WhileIngesting([&] {
    status = std::async(std::launch::async, [&] { return rpc::StreamFrames(call, pipe); });
    for (int frame = 1; frame <= 5; ++frame) {
      const std::string id = "producer_frame_id: " + std::to_string(frame);
      pipe.Send(Encode("StreamFrames", "session: 's' " + Wall(2, 8, 8, id)));
    }
    pipe.WaitUntilRead();
    pipe.FinishSending();
  });
  const Outcome outcome{status.get(), pipe.TakeReplies()};
  ASSERT_EQ(outcome.replies.size(), 1);
  const auto reply = outcome.As<v1::StreamFramesResponse>();
  EXPECT_EQ(reply.frame().frame_id(), 1);
  EXPECT_EQ(reply.frame().producer_frame_id(), 5);
  EXPECT_EQ(reply.frames_settled(), 5);
  EXPECT_EQ(reply.frames_dropped(), 4);
  EXPECT_EQ(session->frames_dropped(), 4);
}

TEST(FairSemaphoreTest, ALaterReaderDoesNotOvertakeAWaitingWriter) {
  FairSemaphore semaphore(10);
  auto reader = semaphore.Acquire({});
  std::atomic<bool> waiting = false;
  std::jthread writer(
      [&] { const auto hold = semaphore.Acquire([&] { return !(waiting = true); }, 10); });
  EXPECT_TRUE(Eventually([&] { return waiting.load(); }));
  EXPECT_TRUE(Fails(semaphore.Acquire([] { return true; }).status(), kCancelled));
  reader->reset();
}

class RaceTest : public ::testing::Test {
 protected:
  RaceTest() { server.Do("OpenSession", "settings { gravity {} }"); }

  TestServer server{{.limits = {.max_work_per_call = UINT64_MAX}}};
};

TEST_F(RaceTest, AClientThatNeverReadsStopsNoFramesAndStillGetsTheLastReply) {
  OpenCall stream(server, "StreamFrames");
  stream.pipe.SetWindow(0);
  for (uint64_t frame = 1; frame <= 10; ++frame) {
    stream.Send("session: 's' " + Wall(2, 8, 8));
    ASSERT_TRUE(Eventually([&] { return server.Info().frame().frame_id() == frame; }));
  }
  stream.pipe.FinishSending();
  stream.pipe.SetWindow(100);
  const Outcome outcome{stream.Wait(), stream.pipe.TakeReplies()};
  EXPECT_LE(outcome.replies.size(), 3);
  EXPECT_EQ(outcome.As<v1::StreamFramesResponse>(outcome.replies.size() - 1).frames_settled(), 10);
}

TEST_F(RaceTest, ABadFrameEndsAStreamThatNobodyReads) {
  OpenCall stream(server, "StreamFrames");
  stream.pipe.SetWindow(0);
  stream.Send("session: 's' " + Wall(2, 8, 8));
  stream.Send("");
  EXPECT_TRUE(Fails(stream.Wait(), kInvalidArgument, "frame is unset"));
}

TEST_F(RaceTest, ALongStepEndsWithItsCallerOrItsSession) {
  server.Do("EditBodies",
            AddBalls(100, "can_sleep { values: false } velocities { values: [1,0,0] }"));
  const std::string before = server.Snapshot();
  for (const bool close : {false, true}) {
    std::atomic<int> polls = 0;
    OpenCall step(server, "Step", {.cancelled = [&] { return ++polls < 0; }});
    step.Send("session: 's' dt: 0.004 steps: 1000000");
    ASSERT_TRUE(Eventually([&] { return polls > 3; }));
    if (close) {
      server.Do("CloseSession");
      EXPECT_TRUE(Fails(step.Wait(), kNotFound, "was closed"));
    } else {
      step.pipe.Cancel();
      EXPECT_TRUE(Fails(step.Wait(), kCancelled));
      EXPECT_TRUE(server.Snapshot() == before);
    }
  }
}

TEST_F(RaceTest, RetriesThatOverlapAreAppliedOnce) {
  InParallel(4, [&](int) {
    for (int step = 1; step <= 50; ++step) {
      const std::string request = "dt: 0.01 request_id: '" + std::to_string(step) + "'";
      EXPECT_EQ(server.Do("Step", request).As<v1::StepResponse>().tick(), step);
    }
  });
}

TEST_F(RaceTest, OpenersMeetInOneSession) {
  std::atomic<int> created = 0;
  InParallel(4, [&](int) {
    for (int name = 0; name < 20; ++name) {
      const Outcome outcome = server.Call("OpenSession", "session: '" + std::to_string(name) + "'");
      created += outcome.As<v1::OpenSessionResponse>().created() ? 1 : 0;
    }
  });
  EXPECT_EQ(created, 20);
}

TEST_F(RaceTest, AnAnswerComesWhollyFromTheFrameThatItNames) {
  server.Do("ConfigureSession", "settings { memory: false }");
  server.Do("PushFrame", Wall(1, 16, 16, "producer_timestamp: 1"));
  std::atomic<bool> done = false;
  InParallel(3, [&](int index) {
    for (int z = 2; index == 0 && z < 40; ++z) {
      const std::string stamp = "producer_timestamp: " + std::to_string(z);
      server.Do("PushFrame", Wall(static_cast<float>(z), 16, 16, stamp));
    }
    if (index == 0) done = true;
    while (!done) {
      const auto reply =
          server.Do("Raycast", "origins { values: [0,0,0] } directions { values: [0,0,1, 0,0,2] }")
              .As<v1::RaycastResponse>();
      const double z = reply.frame().producer_timestamp();
      EXPECT_TRUE(Holds(reply.hits().distances(), {z, z}, 0.01));
    }
  });
}

TEST(LifeTest, NoAcknowledgedStepIsLostToExpiry) {
  const TemporaryFolder folder;
  const std::chrono::milliseconds brief(1);
  TestServer server({.state_dir = folder.path, .save_interval = brief, .idle_timeout = brief});
  server.Do("OpenSession");
  std::atomic<uint64_t> steps = 0;
  InParallel(2, [&](int index) {
    for (int round = 0; server.service().stats().sessions_expired < 20; ++round) {
      server.Do("Step", "dt: 0.01");
      ++steps;
      std::this_thread::sleep_for(brief * ((round + index) % 8));
    }
  });
  EXPECT_EQ(server.Info().tick(), steps);
}

TEST(LifeTest, EveryKindOfCallAtOnce) {
  const TemporaryFolder folder;
  TestServer server({.state_dir = folder.path, .save_interval = std::chrono::milliseconds(5)});
  server.Do("OpenSession");
  const std::string snapshot = server.Snapshot();
  const std::string ball = "shapes { spheres { centers { values: [0,0,2] } radii { values: 1 } } }";
  const std::vector<std::pair<std::string, std::string>> calls = {
      {"OpenSession", "settings { gravity { z: 10 } }"},
      {"PushFrame", Wall(2, 16, 16)},
      {"EditBodies", AddBalls(2)},
      {"Step", "dt: 0.02"},
      {"StreamFrames", Wall(2.5, 16, 16)},
      {"ControlClock", "action: CLOCK_ACTION_RUN dt: 0.001"},
      {"Query", ball + "targets { include_bodies: true }"},
      {"RegisterShapes", "shapes { sphere { radius: 1 } }"},
      {"Watch", "include_shapes: true include_contacts: true max_rate_hz: 1000"},
      {"MoveCharacters", "feet { values: [0,0,2] } displacements { values: [0.1,0,0] }"},
      {"SaveSession", ""},
      {"GetSurfaceChanges", ""},
      {"ControlClock", "action: CLOCK_ACTION_STEP"},
      {"SnapshotSession", ""},
      {"Simulate", "dt: 0.01 gravity { x: 1 } bodies { " + ball + " }"},
      {"ListSessions", ""},
      {"ClearMemory", ""}};
  const std::set<absl::StatusCode> allowed = {kOk, kNotFound, kAborted, kFailedPrecondition,
                                              kCancelled};
  InParallel(4, [&](int index) {
    for (size_t turn = 0; turn < 5 * calls.size(); ++turn) {
      const auto& [method, text] = calls[(turn + 4 * static_cast<size_t>(index)) % calls.size()];
      std::atomic<int> polls = 0;
      const auto watched_enough = [&, watching = method == "Watch"] {
        return watching && ++polls > 6;
      };
      const absl::Status status = server.Try(method, text, {.cancelled = watched_enough});
      EXPECT_TRUE(allowed.contains(status.code())) << method << ": " << status;
      if (index == 0 && turn % 34 == 16)
        server.Try("CloseSession", "keep_saved: true").IgnoreError();
      if (index == 1 && turn % 40 == 30) {
        EXPECT_TRUE(Succeeds(server.Restore("s", snapshot, true)));
      }
      EXPECT_LE(server.service().stats().sessions, 1);
    }
  });
  server.Do("OpenSession");
  server.Do("CloseSession");
  EXPECT_TRUE(Eventually([&] { return server.service().stats().memory_bytes == 0; }));
  EXPECT_EQ(server.service().stats().streams, 0);
}

TEST(LifeTest, ForksComeChangeAndGoWhileTheirSourceChanges) {
  TestServer server;
  server.Do("OpenSession");
  server.Do("PushFrame", Wall(2));
  const std::string snapshot = server.Snapshot();
  InParallel(4, [&](int index) {
    const std::string name = "fork" + std::to_string(index);
    const CallContext player{.grant = {.player = 1 + static_cast<uint64_t>(index)}};
    for (int turn = 0; turn < 6; ++turn) {
      const auto call = [&](const char* method, const std::string& text) {
        return server.Call(method, "session: '" + name + "' " + text).status;
      };
      EXPECT_TRUE(Succeeds(turn % 2 == 0 ? call("ForkSession", "source: 's' replace: true")
                                         : server.Restore(name, snapshot, true)));
      EXPECT_TRUE(Succeeds(call("PushFrame", Wall(2.1))));
      EXPECT_TRUE(Succeeds(server.Try("PushFrame", Wall(1.9))));
      const std::string id = "request_id: '" + std::to_string(turn) + "' ";
      EXPECT_TRUE(Succeeds(server.Try("EditBodies", id + AddBalls(1), player)));
      if (turn % 3 == 2) {
        EXPECT_TRUE(Succeeds(call("CloseSession", "")));
      }
    }
  });
  EXPECT_EQ(server.Info().body_count(), 24);
  server.Do("CloseSession");
  EXPECT_TRUE(Eventually([&] { return server.service().stats().memory_bytes == 0; }));
}

}  // namespace
}  // namespace splatcollide::server::testing
