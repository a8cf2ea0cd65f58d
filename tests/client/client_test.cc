// The C++ client against the server that SPLATCOLLIDE_TEST_SERVER names.
#include "splatcollide/client.h"

#include <grpcpp/channel.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <iostream>

#include "splatcollide/v1/service.grpc.pb.h"

namespace splatcollide::client {
namespace {

std::string Address() {
  const char* address = std::getenv("SPLATCOLLIDE_TEST_SERVER");
  return address == nullptr ? "" : address;
}

// The floor y = 0, from 2 m above.
v1::DepthFrame Floor(uint32_t size) {
  const double half = size / 2.0;
  return MakeFrame(
      size, size, std::vector<float>(size_t{size} * size, 2),
      OpenCvCamera({half, 0, half, 0, half, half, 0, 0, 1}, {1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 2}));
}

class ClientTest : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(room_.PushFrame(Floor(200)).status(), absl::OkStatus()); }
  void TearDown() override { client_.JoinSession(name_).value().Close().IgnoreError(); }

  const std::string name_ = "salle à manger / 100%\n";
  const Client client_ = Client::Connect(Address()).value();
  const Session room_ = client_.OpenSession(name_).value();
};

TEST_F(ClientTest, QueriesEachShape) {
  const QueryResult points = room_.QueryPoints({{0, 1, 0}, {0, -1, 0}, {0, 9, 0}}).value();
  EXPECT_EQ(points.states, (std::vector{v1::STATE_CLEAR, v1::STATE_HIDDEN, v1::STATE_UNKNOWN}));
  EXPECT_EQ(points.collisions, (std::vector{false, true, false}));
  EXPECT_EQ(points.frame_id, 1);

  const QueryOptions far{.margin = 1};
  const QueryResult spheres = room_.QuerySpheres({{0, 0.5, 0}, {1, 0.3, 0}}, {0.1}, far).value();
  EXPECT_NEAR(spheres.distances.at(0), 0.4, 0.003);
  EXPECT_NEAR(spheres.normals.at(1).y, 1, 0.003);
  EXPECT_NEAR(spheres.points.at(1).x, 1, 0.02);
  const Quat on_its_side{0, 0, std::sqrt(0.5F), std::sqrt(0.5F)};
  const auto boxes = room_.QueryBoxes({{0, 0.5, 0}}, {{0.3, 0.1, 0.1}}, {on_its_side}, far);
  EXPECT_NEAR(boxes.value().distances.at(0), 0.2, 0.003);
  const auto capsules = room_.QueryCapsules({{0, 1, 0}}, {{0, 0.25, 0}}, {0.1}, far);
  EXPECT_NEAR(capsules.value().distances.at(0), 0.15, 0.003);

  const RayHits rays = room_.Raycast({{0, 1, 0}}, {{0, -3, 0}}, {5, 0.5}).value();
  EXPECT_EQ(rays.hits, (std::vector{true, false}));
  EXPECT_NEAR(rays.distances.at(0), 1, 0.003);

  const auto cube_at = [](float x) { return Mat4{1, 0, 0, x, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}; };
  EXPECT_EQ(client_.OverlapBoxes({cube_at(0)}, {cube_at(1.9), cube_at(2.1)}).value(),
            (std::vector{true, false}));
}

TEST_F(ClientTest, BodiesFlyLandAndGo) {
  const auto ids =
      room_.AddBodies(Box({0.1, 0.1, 0.1}), {{0, 1, 0}, {0, 1, 1}}, {.velocities = {{1, 0, 0}}})
          .value();
  const StepResult flying = room_.Step(0.1).value();
  EXPECT_EQ(flying.ids, ids);
  EXPECT_NEAR(flying.positions.at(1).x, 0.1, 1e-4);
  EXPECT_NEAR(flying.velocities.at(1).y, -0.981, 1e-3);
  EXPECT_EQ(flying.rotations.at(1).w, 1);

  ASSERT_TRUE(room_.RemoveBodies({ids[0]}).ok());
  const StepResult landed = room_.Step(0.1, 20).value();
  EXPECT_EQ(landed.tick, 21);
  EXPECT_EQ(landed.ids, std::vector{ids[1]});
  EXPECT_NEAR(landed.positions.at(0).y, 0.1, 0.01);
  EXPECT_EQ(landed.events.at(0).kind, v1::EVENT_KIND_BEGIN);
  EXPECT_EQ(landed.events.at(0).body_id, ids[1]);
  for (const v1::Shape& shape :
       {Capsule(0.1, 0.2), Hull({{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}})}) {
    EXPECT_EQ(room_.AddBodies(shape, {{0, 1, 0}}, {.mass_kg = 2}).status(), absl::OkStatus());
  }
}

TEST_F(ClientTest, CharactersWalkAndJump) {
  const auto ids =
      room_.AddCharacters({{0, 0, 0}, {0, 0, 0.5}}, {.radius = 0.2, .height = 1}).value();
  ASSERT_EQ(room_.DriveCharacters(ids, {{1, 0, 0}}, {0, 3}), absl::OkStatus());
  const StepResult state = room_.Step(0.2).value();
  EXPECT_EQ(state.characters.ids, ids);
  EXPECT_EQ(state.characters.grounded, (std::vector{true, false}));
  EXPECT_NEAR(state.positions.at(0).x, 0.2, 1e-3);
  EXPECT_NEAR(state.positions.at(1).y, 3 * 0.2 - 9.81 * 0.02, 0.01);
}

TEST_F(ClientTest, BodyOptionsReachEveryProperty) {
  BodyOptions options{.velocities = {{1, 0, 0}},
                      .angular_velocities = {{0, 0, 1}},
                      .restitution = 0.1,
                      .friction = 0.2,
                      .rolling_resistance = 0.3,
                      .mass_kg = 4,
                      .density = 500,
                      .linear_damping = 0,
                      .angular_damping = 0.7,
                      .gravity_scale = 0.5,
                      .locked_axes = 1,
                      .layer = 2,
                      .mask = 4,
                      .sensor = false,
                      .continuous = false,
                      .can_sleep = false,
                      .restitution_rule = v1::COMBINE_RULE_PRODUCT,
                      .friction_rule = v1::COMBINE_RULE_MINIMUM,
                      .center_of_mass = Vec3{0, 0.01, 0},
                      .worlds = {7},
                      .names = {"boule"},
                      .user_data = {std::string("\0\xff", 2)}};
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  v1::BodyProperties::GetReflection()->ListFields(ToMessage(options), &fields);
  EXPECT_EQ(fields.size(), v1::BodyProperties::descriptor()->field_count());

  options.density.reset();
  ASSERT_EQ(room_.AddBodies(Sphere(0.1), {{0, 1, 0}}, options).status(), absl::OkStatus());
  const Vec3 velocity = room_.Step(0.1).value().velocities.at(0);
  EXPECT_EQ(velocity.x, 0);
  EXPECT_NEAR(velocity.y, -0.4905, 1e-3);

  const BodyDescription body = room_.DescribeBodies().value().at(0);
  options.velocities = options.angular_velocities = {};
  EXPECT_EQ(ToMessage(body.options).DebugString(), ToMessage(options).DebugString());
  EXPECT_EQ(body.mass_kg, 4);
  EXPECT_TRUE(body.editable);
}

TEST_F(ClientTest, JointsHoldTurnAndBreak) {
  const uint64_t wheel = room_.AddBodies(Sphere(0.1), {{0, 1, 0}}, {.mass_kg = 2}).value().at(0);
  const uint64_t hinge = room_
                             .AddJoint(v1::JOINT_KIND_HINGE, wheel,
                                       {.axis = Vec3{0, 0, 1}, .properties = {.motor_speed = 1}})
                             .value();
  ASSERT_EQ(room_.UpdateJoints({hinge}, {.motor_speed = 2}), absl::OkStatus());
  EXPECT_NEAR(room_.Step(0.1, 5, {.include_joints = true}).value().joints.speeds.at(0), 2, 0.01);
  const Joints joints = room_.GetJoints({hinge}).value();
  EXPECT_EQ(joints.kinds, std::vector{v1::JOINT_KIND_HINGE});
  EXPECT_EQ(joints.a, std::vector{wheel});
  EXPECT_NEAR(joints.positions.at(0), 1, 0.03);
  EXPECT_NEAR(joints.forces.at(0).y, 2 * 9.81, 0.2);

  ASSERT_EQ(room_.UpdateJoints({hinge}, {.break_force = 10}), absl::OkStatus());
  const Event broke = room_.Step(0.1).value().events.at(0);
  EXPECT_EQ(broke.kind, v1::EVENT_KIND_JOINT_BROKE);
  EXPECT_EQ(broke.joint_id, hinge);
  EXPECT_TRUE(absl::IsNotFound(room_.RemoveJoints({hinge})));
  ASSERT_EQ(room_.RemoveJoints({room_.AddJoint(v1::JOINT_KIND_FIXED, wheel).value()}),
            absl::OkStatus());
  EXPECT_TRUE(room_.GetJoints().value().ids.empty());
}

TEST_F(ClientTest, ABallRestsOnAMeshAndSaysSo) {
  const v1::Shape table =
      TriangleMesh({{-1, 0, -1}, {1, 0, -1}, {0, 0, 1}}, {{0, 1, 2}, {0, 1, 1}});
  const EditResult added =
      room_
          .Edit({edit::AddBodies(table, {{0, 0.5, 0}}, {.kind = v1::BODY_KIND_STATIC}),
                 edit::AddBodies(Sphere(0.1), {{0, 0.7, 0}, {0, 0.2, 0}})})
          .value();
  EXPECT_EQ(added.skipped_triangles, 1);
  EXPECT_NEAR(room_.Step(0.1, 10).value().positions.at(1).y, 0.6, 0.005);
  const Contacts on_table = room_.GetContacts({added.added_ids.at(1)}).value();
  EXPECT_EQ(on_table.other_ids, std::vector{added.added_ids[0]});
  EXPECT_EQ(on_table.sources, std::vector{v1::CONTACT_SOURCE_BODY});
  EXPECT_NEAR(on_table.normals.at(0).y, 1, 1e-3);
  EXPECT_EQ(room_.GetContacts({added.added_ids.at(2)}).value().other_ids.at(0), 0);
}

TEST_F(ClientTest, AStepCarriesEditsAndQuestionsForEachWorld) {
  const BodyOptions floating{.mass_kg = 2, .gravity_scale = 0, .worlds = {1, 2}};
  const auto ids = room_.AddBodies(Sphere(0.1), {{0, 1, 0}}, floating).value();
  v1::Targets bodies;
  bodies.set_include_bodies(true);
  const Space each{.worlds = {0, 1, 2}};
  const v1::ShapeBatch ball = Place(Sphere(0.1), {{0, 1.9, 0}});
  const StepResult state =
      room_
          .Step(0.5, 1,
                {.edits = {edit::ApplyForces({ids.at(1)}, {{0, 4, 0}}, {.lasting = true})},
                 .queries = {MakeQuery(Place(Sphere(0), {{0, 1, 0}}),
                                       {.targets = bodies, .space = each})},
                 .raycasts = {MakeRaycast({{0, 1.9, 0}}, {{0, -1, 0}}, {}, bodies, each)},
                 .sweeps = {MakeSweep(ball, {{0, -1, 0}}, bodies, each)}})
          .value();
  EXPECT_EQ(state.queries.at(0).collisions, (std::vector{false, true, false}));
  EXPECT_EQ(state.raycasts.at(0).body_ids, (std::vector<uint64_t>{0, ids[0], ids[1]}));
  EXPECT_NEAR(state.raycasts[0].distances.at(2), 0.8 - 0.25, 0.005);
  EXPECT_EQ(state.sweeps.at(0).hits, (std::vector{false, true, true}));
  EXPECT_NEAR(room_.Step(0.5).value().velocities.at(1).y, 2, 1e-3);
  ASSERT_EQ(room_.ApplyForces({ids[1]}, {{0, 0, 0}}, {.lasting = true}), absl::OkStatus());
  EXPECT_NEAR(room_.Step(0.5).value().velocities.at(1).y, 2, 1e-3);
}

TEST_F(ClientTest, UnknownSpaceCanBeSolid) {
  const Space solid{.unknown = v1::UNKNOWN_SPACE_SOLID};
  EXPECT_TRUE(room_.QueryPoints({{0, 9, 0}}, {.space = solid}).value().collisions.at(0));
  // The camera sees a square pyramid, 1.5 m to each side at this height.
  const v1::ShapeBatch ball = Place(Sphere(0.1), {{0, 0.5, 0}});
  const RayHits free = room_.Sweep(ball, {{5, 0, 0}}).value();
  EXPECT_FALSE(free.hits.at(0));
  EXPECT_EQ(free.states.at(0), v1::STATE_UNKNOWN);
  EXPECT_LT(room_.Sweep(ball, {{5, 0, 0}}, {}, solid).value().distances.at(0), 1.5);
  EXPECT_LT(room_.Raycast({{0, 0.5, 0}}, {{1, 0, 0}}, {5}, {}, solid).value().distances.at(0), 1.6);
}

TEST_F(ClientTest, ForksAndRestoredCopiesAreIndependent) {
  ASSERT_EQ(room_.PushFrame(Floor(700)).status(), absl::OkStatus());
  ASSERT_EQ(room_.AddBodies(Sphere(0.1), {{0, 1, 0}}).status(), absl::OkStatus());
  const std::string snapshot = room_.Snapshot().value();
  for (const Session& copy :
       {room_.Fork("fork").value(), client_.Restore("restored", snapshot).value()}) {
    EXPECT_TRUE(copy.Snapshot().value() == snapshot);
    EXPECT_NEAR(copy.Step(0.1, 20).value().positions.at(0).y, 0.1, 0.01);
    EXPECT_TRUE(absl::IsAlreadyExists(room_.Fork(copy.info().name()).status()));
    EXPECT_TRUE(absl::IsAlreadyExists(client_.Restore(copy.info().name(), snapshot).status()));
    EXPECT_EQ(room_.Fork(copy.info().name(), true).value().Close(), absl::OkStatus());
    EXPECT_TRUE(absl::IsNotFound(copy.Fork("orphan").status()));
  }
  EXPECT_TRUE(room_.Snapshot().value() == snapshot);
  EXPECT_TRUE(absl::IsInvalidArgument(client_.Restore("bad", std::string(3 << 20, 'x')).status()));
}

TEST_F(ClientTest, SendsOrthographicAndFisheyeFrames) {
  const std::vector<double> k{50, 0, 50, 0, 50, 50, 0, 0, 1};
  const std::vector<double> pose{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
  const auto right_edge = [&](const v1::Camera& camera) {
    const v1::DepthFrame frame = MakeFrame(100, 100, std::vector<float>(10'000, 2), camera);
    return room_.PushFrame(frame).value().diagnostics().world_bounds().max().x();
  };
  EXPECT_NEAR(right_edge(OrthographicCamera(k, pose)), 1, 0.1);
  // With k1 = 1/3 and k2 = 2/15 the radius is nearly the angle's tangent, as in a pinhole.
  EXPECT_NEAR(right_edge(FisheyeCamera(k, pose, {1 / 3.0, 2 / 15.0, 17 / 315.0, 62 / 2835.0})), 2,
              0.1);
}

TEST_F(ClientTest, PushesABatchAndClearsIt) {
  EXPECT_EQ(room_.PushFrames({Floor(20), Floor(30)}).value().frame().frame_id(), 2);
  const auto floor_is_there = [&] {
    return bool{room_.Raycast({{0, 1, 0}}, {{0, -1, 0}}).value().hits.at(0)};
  };
  ASSERT_EQ(room_.ClearMemory(), absl::OkStatus());
  EXPECT_TRUE(floor_is_there());
  ASSERT_EQ(room_.ClearMemory(std::nullopt, /*latest_frames=*/true), absl::OkStatus());
  EXPECT_FALSE(floor_is_there());
}

TEST_F(ClientTest, MessagesMayExceedFourMebibytes) {
  ASSERT_EQ(room_.PushFrame(Floor(1100)).status(), absl::OkStatus());
  v1::GetFrameRequest request;
  request.set_form(v1::ARRAY_FORM_PACKED);
  EXPECT_EQ(Unpack(room_.Call<v1::GetFrameResponse>(request).value().depth()).size(), 1100 * 1100);
}

TEST_F(ClientTest, KeepsACallersRequestId) {
  v1::StepRequest request;
  request.set_dt(0.01);
  request.set_request_id("once");
  for (int i = 0; i < 2; ++i) EXPECT_EQ(room_.Call<v1::StepResponse>(request).value().tick(), 1);
}

TEST_F(ClientTest, ReachesStreamsInBothDirections) {
  v1::RestoreSessionRequest restore;
  const auto collect = [&](const v1::SnapshotSessionResponse& reply) {
    restore.mutable_chunk()->append(reply.chunk());
    return true;
  };
  ASSERT_EQ(room_.Read<v1::SnapshotSessionResponse>(v1::SnapshotSessionRequest(), collect),
            absl::OkStatus());
  int updates = 0;
  const auto step_until_third = [&](const v1::WatchResponse&) {
    return ++updates < 3 && room_.Step(0.01).ok();
  };
  EXPECT_EQ(room_.Read<v1::WatchResponse>(v1::WatchRequest(), step_until_third), absl::OkStatus());
  EXPECT_EQ(updates, 3);

  restore.set_session(name_);
  restore.set_replace(true);
  grpc::ClientContext context;
  client_.connection().AddHeaders(context, {.session = name_});
  v1::RestoreSessionResponse restored;
  const auto stub = v1::CollisionService::NewStub(client_.connection().channel());
  const auto writer = stub->RestoreSession(&context, &restored);
  writer->WriteLast(restore, {});
  ASSERT_TRUE(writer->Finish().ok());

  EXPECT_TRUE(absl::IsAborted(room_.Step(0.01).status()));
  EXPECT_TRUE(absl::IsAborted(room_.Read<v1::WatchResponse>(v1::WatchRequest(), step_until_third)));
  EXPECT_EQ(client_.JoinSession(name_).value().Describe().value().tick(), 0);
}

TEST_F(ClientTest, ErrorsAreStatuses) {
  EXPECT_TRUE(absl::IsNotFound(client_.JoinSession("absent").status()));
  EXPECT_TRUE(absl::IsInvalidArgument(client_.OpenSession(std::string(9000, 'x')).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(room_.QuerySpheres({{0, 0, 0}}, {-1}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(room_.Call<v1::StepResponse>(v1::WatchRequest()).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(Client::Connect(Address(), {.token = "a\nb"}).status()));
}

// test_sharing.py runs it through a proxy, which gives most of these names to another server.
TEST(DISABLED_Proxy, ForksAreFoundByTheirOwnNames) {
  const Client client = Client::Connect(Address()).value();
  const Session level = client.OpenSession("level").value();
  ASSERT_EQ(level.PushFrame(Floor(50)).status(), absl::OkStatus());
  for (int i = 0; i < 12; ++i) {
    const std::string name = "player" + std::to_string(i);
    ASSERT_EQ(level.Fork(name).status(), absl::OkStatus());
    EXPECT_TRUE(client.JoinSession(name).value().Snapshot().value() == level.Snapshot().value());
  }
}

// test_silent_drop.py runs it. After the first update it drops the connection, and then steps.
TEST(DISABLED_Relay, AWatchReconnects) {
  const Session room = Client::Connect(Address()).value().JoinSession("room").value();
  const auto until_stepped = [](const v1::WatchResponse& update) {
    std::cout << "watching\n" << std::flush;
    return update.tick() == 0;
  };
  EXPECT_EQ(room.Read<v1::WatchResponse>(v1::WatchRequest(), until_stepped), absl::OkStatus());
}

}  // namespace
}  // namespace splatcollide::client
