// What each call does with good input.
#include <cstring>

#include "expectations.h"

namespace splatcollide::server::testing {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
const std::string kOnWall = "shapes { points { positions { values: [0, 0, 1.995] } } } ";

// A wall at z = 2, with gravity towards it.
class CallsTest : public ::testing::Test {
 protected:
  CallsTest() {
    server.Do("OpenSession", "settings { gravity { z: 10 } }");
    server.Do("PushFrame", Wall(2, 64, 48, "producer_frame_id: 7 producer_timestamp: 1.5"));
  }

  v1::QueryResponse Query(const std::string& text) {
    return server.Do("Query", text).As<v1::QueryResponse>();
  }
  v1::StepResponse Step(const std::string& text) {
    return server.Do("Step", text).As<v1::StepResponse>();
  }
  v1::GetBodiesResponse Bodies() {
    return server.Do("GetBodies", "include_shapes: true").As<v1::GetBodiesResponse>();
  }

  TestServer server;
};

TEST_F(CallsTest, OpeningJoinsAndAppliesOnlyWhatIsStated) {
  const auto joined =
      server.Do("OpenSession", "settings { tolerance: 0.5 }").As<v1::OpenSessionResponse>();
  EXPECT_FALSE(joined.created());
  EXPECT_EQ(joined.info().settings().tolerance(), 0.5);
  EXPECT_EQ(joined.info().settings().gravity().z(), 10);
  EXPECT_EQ(joined.info().frame().frame_id(), 1);
  EXPECT_FALSE(joined.info().from_snapshot());

  EXPECT_TRUE(Fails(server.Call("OpenSession", "session: 'b' create: false").status, kNotFound));
  const auto made = server.Call("OpenSession", "session: 'b' settings { units_per_meter: 100 }")
                        .As<v1::OpenSessionResponse>();
  EXPECT_TRUE(made.created());
  EXPECT_FLOAT_EQ(made.info().settings().gravity().y(), -981);
  EXPECT_FLOAT_EQ(made.info().settings().tolerance(), 1);
  EXPECT_NE(made.info().instance_id(), joined.info().instance_id());
}

TEST_F(CallsTest, ScaleChangesOnlyWhileMemoryIsEmpty) {
  const v1::Settings in_effect = server.Info().settings();
  EXPECT_FLOAT_EQ(in_effect.voxel_size(), 0.02F);
  EXPECT_TRUE(Succeeds(server.Try("OpenSession", "settings {" + in_effect.DebugString() + "}")));
  EXPECT_GT(server.Info().memory().surface_samples(), 0);

  const std::string change = "settings { voxel_size: 0.05 tolerance: 0.3 }";
  EXPECT_TRUE(Fails(server.Try("OpenSession", change), kFailedPrecondition, "voxel_size"));
  EXPECT_EQ(server.Info().settings().tolerance(), in_effect.tolerance());
  server.Do("ClearMemory");
  EXPECT_TRUE(Succeeds(server.Try("ConfigureSession", change)));
}

TEST_F(CallsTest, EmptyBoundsRemoveTheWorldBounds) {
  server.Do("ConfigureSession", "settings { world_bounds { max { x: 1 y: 2 z: 3 } } }");
  EXPECT_EQ(server.Info().settings().world_bounds().max().z(), 3);
  server.Do("ConfigureSession", "settings { world_bounds {} }");
  EXPECT_FALSE(server.Info().settings().has_world_bounds());
}

TEST_F(CallsTest, QueriesMixKindsBroadcastAndNameTheirFrame) {
  const auto reply = Query(R"(margin: 0.5
      shapes { points { positions { values: [0,0,1, 0,0,3, 0,0,-1] } } }
      shapes { spheres { centers { values: [0,0,1.7] } radii { values: [0.1, 0.4] } } }
      shapes { boxes { centers { values: [0,0,1.6] } half_extents { values: [0.3,0.1,0.1] }
                       rotations { values: [0,5,0,5] } } }
      shapes { capsules { a { values: [0,0,1] } b { values: [0,0,1.6] } radii { values: 0.1 } } })");
  EXPECT_TRUE(Holds(reply.states(), {1, 3, 4, 1, 2, 1, 1}));
  EXPECT_TRUE(Holds(reply.collisions(), {0, 1, 0, 0, 1, 0, 0}));
  EXPECT_TRUE(Holds(reply.distances(), {kInf, -kInf, kInf, 0.2, -0.1, 0.1, 0.3}, 0.005));
  EXPECT_FALSE(reply.has_body_ids());
  EXPECT_EQ(reply.frame().frame_id(), 1);
  EXPECT_EQ(reply.frame().producer_frame_id(), 7);
  EXPECT_EQ(reply.frame().producer_timestamp(), 1.5);
}

TEST_F(CallsTest, TheReplyTakesTheFormOfTheRequest) {
  const std::string packed =  // (0, 0, 2)
      R"(shapes { points { positions { packed: "\0\0\0\0\0\0\0\0\0\0\0\x40" } } } )";
  const auto as_bytes = Query(packed);
  const auto as_numbers = Query(packed + "form: ARRAY_FORM_VALUES");
  EXPECT_EQ(as_bytes.states().packed(), "\2");
  EXPECT_EQ(as_bytes.collisions().packed(), "\1");
  ASSERT_TRUE(Holds(as_numbers.normals(), {0, 0, -1}, 0.01));
  ASSERT_EQ(as_bytes.normals().packed().size(), 12);
  EXPECT_EQ(
      std::memcmp(as_bytes.normals().packed().data(), as_numbers.normals().values().data(), 12), 0);
  EXPECT_TRUE(Holds(Query(kOnWall).states(), {2}));
  EXPECT_EQ(Query(kOnWall + "form: ARRAY_FORM_PACKED").states().packed(), "\2");
}

TEST_F(CallsTest, AnEmptyBatchGetsAnEmptyReply) {
  EXPECT_TRUE(Holds(Query("shapes { spheres { centers {} radii { values: 1 } } }").states(), {}));
  EXPECT_TRUE(Succeeds(server.Try("Raycast", "origins { values: [0,0,0] } directions {}")));
  EXPECT_TRUE(Succeeds(server.Try("Sweep", kOnWall + "displacements {}")));
  EXPECT_TRUE(Succeeds(server.Try("OverlapBoxes", "a {} b {}")));
  EXPECT_TRUE(Succeeds(server.Try("CollideShapes", "a { points { positions {} } }")));
  EXPECT_TRUE(Succeeds(server.Try("MoveCharacters", "feet {} displacements {} radii {}")));
  EXPECT_TRUE(Succeeds(server.Try("EditBodies", AddBalls(0) + "edits { remove {} }")));
}

TEST_F(CallsTest, RaysAndSweepsMeetTheSceneOrBodies) {
  server.Do("EditBodies", AddBalls(1, "layers { values: 2 }"));
  const auto cast = [&](const std::string& targets) {
    return server
        .Do("Raycast",
            "origins { values: [0,0,0] } directions { values: [0,0,9, 0,0,-1] } " + targets)
        .As<v1::RaycastResponse>()
        .hits();
  };
  EXPECT_TRUE(Holds(cast("").distances(), {2, kInf}, 0.005));
  EXPECT_TRUE(Holds(cast("max_distances { values: 1 }").hits(), {0, 0}));
  EXPECT_TRUE(Holds(cast("targets { include_bodies: true }").distances(), {0.9, kInf}, 0.005));
  EXPECT_TRUE(Holds(cast("targets { include_bodies: true }").body_ids(), {1, 0}));
  EXPECT_TRUE(Holds(cast("targets { include_bodies: true mask: 1 }").body_ids(), {0, 0}));
  EXPECT_TRUE(
      Holds(cast("targets { include_bodies: true exclude_scene: true ignore_body_ids: 1 }").hits(),
            {0, 0}));

  const auto swept = server
                         .Do("Sweep", R"(
      shapes { spheres { centers { values: [0,0,0.5] } radii { values: 0.5 } } }
      displacements { values: [0,0,4, 0,0,0.5] })")
                         .As<v1::SweepResponse>();
  EXPECT_TRUE(Holds(swept.times(), {0.25, kInf}, 0.005));
}

TEST_F(CallsTest, PairsNeedNoSession) {
  const auto boxes = server.Call("OverlapBoxes", R"(
      a { values: [1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1] }
      b { values: [1,0,0,1.9, 0,1,0,0, 0,0,1,0, 0,0,0,1,  1,0,0,2.1, 0,1,0,0, 0,0,1,0, 0,0,0,1] })");
  EXPECT_TRUE(Holds(boxes.As<v1::OverlapBoxesResponse>().overlaps(), {1, 0}));
  const auto pairs = server
                         .Call("CollideShapes", R"(
      a { spheres { centers { values: [0,0,0] } radii { values: 1 } } }
      b { spheres { centers { values: [1.5,0,0, 0,3,0] } radii { values: 1 } } })")
                         .As<v1::CollideShapesResponse>();
  EXPECT_TRUE(Holds(pairs.depths(), {0.5, -1}, 1e-5));
  EXPECT_TRUE(Holds(pairs.normals(), {1, 0, 0, 0, 1, 0}, 1e-5));
  EXPECT_TRUE(Holds(pairs.point_counts(), {1, 0}));
  EXPECT_EQ(pairs.points().values_size(), 24);
}

TEST_F(CallsTest, RegisteredShapesOutliveTheirIdInBodies) {
  const auto ids = server
                       .Do("RegisterShapes", R"(
      shapes { hull { points { values: [0,0,0, 1,0,0, 0,1,0, 0,0,0.2, 0.1,0.1,0.01] } } }
      shapes { compound { parts { shape { sphere { radius: 0.1 } } position { z: 0.3 } } } })")
                       .As<v1::RegisterShapesResponse>();
  ASSERT_EQ(ids.shape_ids_size(), 2);
  const std::string instances =
      "shapes { instances { shape_ids { values: [1, 2, 1] } positions { values: [0,0,1.5] } } } ";
  EXPECT_TRUE(Holds(Query(instances + "margin: 1").distances(), {0.3, 0.1, 0.3}, 0.005));
  server.Do("EditBodies", "edits { add { " + instances + "} }");
  server.Do("ReleaseShapes", "shape_ids: 1");
  EXPECT_TRUE(Fails(server.Try("Query", instances), kNotFound, "shape_ids row 0 is 1"));

  const v1::BodyShapes shapes = Bodies().shapes();
  EXPECT_TRUE(Holds(shapes.shape_indices(), {0, 1, 0}));
  EXPECT_EQ(shapes.shapes(0).hull().points().values_size(), 12);
  EXPECT_EQ(shapes.shapes(1).compound().parts(0).position().z(), 0.3F);
  EXPECT_EQ(server.Do("RegisterShapes", "shapes { sphere { radius: 1 } }")
                .As<v1::RegisterShapesResponse>()
                .shape_ids(0),
            3);
}

TEST_F(CallsTest, EditsApplyInOrder) {
  const auto added = server
                         .Do("EditBodies", AddBalls(3, "masses { values: [1, 2, 4] }") + R"(
      edits { impulse { ids { values: [1, 2] } linear { values: [0, 4, 0] } } }
      edits { update { ids { values: 2 } positions { values: [5, 6, 7] }
                       rotations { values: [0, 0, 3, 4] } } }
      edits { remove { values: 3 } })")
                         .As<v1::EditBodiesResponse>();
  EXPECT_TRUE(Holds(added.added_ids(), {1, 2, 3}));
  const v1::BodyStates bodies = Bodies().bodies();
  EXPECT_TRUE(Holds(bodies.ids(), {1, 2}));
  EXPECT_TRUE(Holds(bodies.velocities(), {0, 4, 0, 0, 2, 0}, 1e-5));
  EXPECT_TRUE(Holds(bodies.positions(), {0, 0, 1, 5, 6, 7}, 1e-5));
  EXPECT_TRUE(Holds(bodies.rotations(), {0, 0, 0, 1, 0, 0, 0.6, 0.8}, 1e-6));
}

TEST_F(CallsTest, AStepCarriesTheEventsOfAllItsSteps) {
  server.Do("EditBodies", AddBalls(1));
  const auto reply = Step("dt: 0.02 steps: 50");
  EXPECT_EQ(reply.tick(), 50);
  EXPECT_NEAR(reply.time(), 1, 1e-12);
  EXPECT_EQ(reply.frame().frame_id(), 1);
  EXPECT_TRUE(Holds(reply.bodies().positions(), {0, 0, 1.9}, 0.01));
  EXPECT_TRUE(Holds(reply.events().kinds(), {v1::EVENT_KIND_BEGIN}));
  EXPECT_TRUE(Holds(reply.events().ticks(), {22}, 1));  // It falls 0.9 in 0.424 s.
  EXPECT_TRUE(Holds(reply.events().normals(), {0, 0, -1}, 0.01));
}

TEST_F(CallsTest, SimulatingKeepsNothing) {
  const std::string ball = R"(dt: 0.5 steps: 2 bodies { shapes { spheres {
      centers { values: [0,0,1] } radii { values: 0.1 } } } })";
  const auto positions = [&](const Outcome& outcome) {
    return outcome.As<v1::SimulateResponse>().bodies().positions();
  };
  const std::string before = server.Snapshot();
  EXPECT_TRUE(Holds(positions(server.Do("Simulate", ball)), {0, 0, 1.9}, 0.01));
  EXPECT_TRUE(
      Holds(positions(server.Do("Simulate", ball + "gravity { x: 1 }")), {0.5, 0, 1}, 0.01));
  EXPECT_TRUE(Holds(positions(server.Call("Simulate", ball)), {0, -4.905, 1}, 0.03));
  EXPECT_EQ(server.Snapshot(), before);
}

TEST_F(CallsTest, CharactersStandOnTheScene) {
  const auto reply =
      server
          .Do("MoveCharacters", "feet { values: [0,0,1.9] } displacements { values: [0.2,0,0.5] }")
          .As<v1::MoveCharactersResponse>();
  EXPECT_TRUE(Holds(reply.positions(), {0.2, 0, 2}, 0.03));
  EXPECT_TRUE(Holds(reply.grounded(), {1}));
}

TEST_F(CallsTest, TheSurfaceAndTheFrameCanBeReadBack) {
  const auto frame = server.Do("GetFrame", "max_size: 2").As<v1::GetFrameResponse>();
  EXPECT_TRUE(Holds(frame.depth(), {2, 2, 2, 2}));
  EXPECT_EQ(frame.camera().gsplat().world_to_camera_size(), 16);

  const Outcome exported = server.Do("ExportMesh");
  v1::ExportMeshResponse whole;
  for (const std::string& piece : exported.replies) ASSERT_TRUE(whole.MergeFromString(piece));
  const auto& indices = whole.mesh().triangles().values();
  ASSERT_GT(indices.size(), 0);
  EXPECT_LT(*std::max_element(indices.begin(), indices.end()) * 3,
            whole.mesh().vertices().values_size());
  EXPECT_NEAR(whole.mesh().vertices().values(2), 2, 0.01);

  const auto all = server.Do("GetSurfaceChanges").As<v1::GetSurfaceChangesResponse>();
  EXPECT_GT(all.blocks_size(), 0);
  const auto none =
      server.Do("GetSurfaceChanges", "since_revision: " + std::to_string(all.revision()));
  EXPECT_EQ(none.As<v1::GetSurfaceChangesResponse>().blocks_size(), 0);
  EXPECT_NEAR(server.Do("EstimateGround").As<v1::EstimateGroundResponse>().up().z(), -1, 0.01);
}

TEST_F(CallsTest, ARestoredSessionStepsIdentically) {
  server.Do("EditBodies", AddBalls(3, "restitutions { values: 0.5 }"));
  Step("dt: 0.1 steps: 5");
  const std::string snapshot = server.Snapshot();
  const std::string first_instance = server.Info().instance_id();
  const std::string first = Step("dt: 0.1 steps: 5").SerializeAsString();

  EXPECT_TRUE(Fails(server.Restore("s", snapshot), kAlreadyExists));
  EXPECT_TRUE(
      Fails(server.Restore("s", snapshot.substr(0, 99), true), kInvalidArgument, "truncated"));
  EXPECT_EQ(server.Info().tick(), 10);
  ASSERT_TRUE(Succeeds(server.Restore("s", snapshot, true)));
  EXPECT_TRUE(server.Info().from_snapshot());
  EXPECT_TRUE(Fails(server.Try("Step", "dt: 1", {.instance_header = first_instance}), kAborted));
  EXPECT_EQ(Step("dt: 0.1 steps: 5").SerializeAsString(), first);
}

TEST_F(CallsTest, ARetryIsAppliedOnceAndGetsTheFirstReply) {
  const std::vector<std::pair<std::string, std::string>> calls = {
      {"RegisterShapes", "shapes { sphere { radius: 1 } }"},
      {"ReleaseShapes", "shape_ids: 1"},
      {"EditBodies", AddBalls(2)},
      {"Step", "dt: 0.1"},
      {"ControlClock", "action: CLOCK_ACTION_STEP"},
      {"MoveCharacters", "feet { values: [-0.5,0,2] } displacements { values: [0.5,0,0] }"}};
  for (const auto& [method, text] : calls) {
    const std::string request = text + " request_id: '" + method + "'";
    const Outcome first = server.Do(method, request);
    server.Do("Step", "dt: 0.01");
    const std::string state = server.Snapshot();
    EXPECT_EQ(server.Do(method, request).replies, first.replies) << method;
    EXPECT_EQ(server.Snapshot(), state) << method;
  }
  EXPECT_TRUE(
      Fails(server.Try("Step", "dt: 0.2 request_id: 'Step'"), kInvalidArgument, "different"));
  // A failure does not use its id up.
  EXPECT_TRUE(Fails(server.Try("Step", "dt: 0 request_id: 'x'"), kInvalidArgument, "dt is 0"));
  EXPECT_TRUE(Succeeds(server.Try("Step", "dt: 0.1 request_id: 'x'")));
}

TEST_F(CallsTest, ExchangeAnswersInOrderAndSurvivesErrors) {
  OpenCall call(server, "Exchange");
  const auto exchange = [&](const std::string& text) {
    call.Send(text);
    return call.Receive<v1::ExchangeResponse>();
  };
  EXPECT_EQ(exchange("step { session: 'missing' dt: 1 }").error().code(),
            static_cast<int>(kNotFound));
  EXPECT_TRUE(Holds(exchange("query { session: 's' " + kOnWall + "}").query().states(), {2}));
  EXPECT_TRUE(exchange("").has_error());
  EXPECT_TRUE(exchange("step { dt: -1 }").has_error());
  EXPECT_NE(exchange("step { session: 'b' dt: 1 }").error().message().find("one session"),
            std::string::npos);
  EXPECT_TRUE(exchange("edit_bodies { " + AddBalls(1) + "}").has_edit_bodies());
  EXPECT_TRUE(exchange("raycast { origins {} directions {} }").has_raycast());
  EXPECT_TRUE(exchange("sweep { displacements {} }").has_sweep());
  EXPECT_TRUE(exchange("move_characters { feet {} displacements {} }").has_move_characters());
  EXPECT_EQ(exchange("step { dt: 0.1 request_id: 'r' }").step().tick(), 1);
  EXPECT_EQ(Step("dt: 0.1 request_id: 'r'").tick(), 1);
  call.pipe.FinishSending();
  EXPECT_TRUE(Succeeds(call.Wait()));
}

TEST_F(CallsTest, ABadFrameEndsItsStreamAfterTheGoodOnes) {
  const Outcome outcome =
      server.Run("StreamFrames", {Encode("StreamFrames", "session: 's' " + Wall(3)),
                                  Encode("StreamFrames", "session: 'other' " + Wall(4))});
  EXPECT_TRUE(Fails(outcome.status, kInvalidArgument, "a stream serves one session"));
  EXPECT_EQ(outcome.replies.size(), 1);
  EXPECT_EQ(server.Info().frame().frame_id(), 2);
}

TEST_F(CallsTest, TheClockStepsAndRefusesClientsSteps) {
  server.Do("ControlClock", "action: CLOCK_ACTION_RUN dt: 0.005");
  EXPECT_TRUE(Fails(server.Try("Step", "dt: 0.1"), kFailedPrecondition, "clock"));
  EXPECT_TRUE(Eventually([&] { return server.Info().tick() >= 3; }));
  const auto stepped =
      server.Do("ControlClock", "action: CLOCK_ACTION_STEP").As<v1::ControlClockResponse>();
  EXPECT_FALSE(stepped.running());
  EXPECT_EQ(stepped.dt(), 0.005);
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  EXPECT_EQ(Step("dt: 0.1").tick(), stepped.tick() + 1);
}

TEST_F(CallsTest, TheClockNeverRunsAheadOfRealTime) {
  const auto start = std::chrono::steady_clock::now();
  server.Do("ControlClock", "action: CLOCK_ACTION_RUN dt: 0.02");
  ASSERT_TRUE(Eventually([&] { return server.Info().tick() >= 5; }));
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(100));
}

TEST_F(CallsTest, ASlowWatcherSkipsStatesButNoEvents) {
  OpenCall watch(server, "Watch");
  watch.Send("session: 's' include_shapes: true include_contacts: true max_rate_hz: 1000");
  EXPECT_TRUE(watch.Receive<v1::WatchResponse>().has_shapes());
  server.Do("EditBodies", AddBalls(2));
  EXPECT_TRUE(Holds(watch.Receive<v1::WatchResponse>().shapes().shape_indices(), {0, 0}));

  watch.pipe.SetWindow(0);
  for (int step = 0; step < 30; ++step) Step("dt: 0.02");
  watch.pipe.SetWindow(1);
  int updates = 0;
  int events = 0;
  v1::WatchResponse update;
  for (; update.tick() < 30; ++updates) {
    update = watch.Receive<v1::WatchResponse>();
    events += update.events().kinds().values_size();
    EXPECT_FALSE(update.has_shapes());
  }
  EXPECT_LE(updates, 2);
  EXPECT_EQ(events, 2);
  EXPECT_GT(update.contacts().points().values_size(), 0);

  server.Do("CloseSession");
  EXPECT_TRUE(Fails(watch.Wait(), kNotFound, "was closed"));
}

TEST_F(CallsTest, DrainingEndsWatchesAndRefusesCalls) {
  OpenCall watch(server, "Watch");
  watch.Send("session: 's' max_rate_hz: 0.001");
  watch.Receive<v1::WatchResponse>();
  server.service().Drain();
  EXPECT_TRUE(Fails(watch.Wait(), kUnavailable));
  EXPECT_TRUE(Fails(server.Try("DescribeSession"), kUnavailable));
}

TEST_F(CallsTest, ClosingFreesMemoryThoughAStreamIsStillOpen) {
  server.Do("EditBodies", AddBalls(2));
  OpenCall idle(server, "Exchange");
  idle.Send("query { session: 's' }");
  idle.Receive<v1::ExchangeResponse>();
  const Stats before = server.service().stats();
  EXPECT_EQ(before.sessions, 1);
  EXPECT_EQ(before.streams, 1);
  EXPECT_EQ(before.bodies, 2);
  EXPECT_EQ(before.frames_taken, 1);
  EXPECT_GT(before.max_frame_age_seconds, 0);

  server.Do("CloseSession");
  EXPECT_LT(server.service().stats().memory_bytes, before.memory_bytes / 10);
  idle.Send("query {}");
  EXPECT_TRUE(Fails(idle.Wait(), kNotFound, "was closed"));
  EXPECT_EQ(server.service().stats().memory_bytes, 0);
}

}  // namespace
}  // namespace splatcollide::server::testing
