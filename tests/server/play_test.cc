// What a token for play may do, directly and by any other route.
#include <google/protobuf/descriptor.h>

#include <map>

#include "expectations.h"

namespace splatcollide::server::testing {
namespace {

const CallContext kAnn{.grant = {.player = 11}};
const CallContext kBob{.grant = {.player = 22}};
const std::string kWalk = "feet { values: [0,0,0] } displacements { values: [1,0,0] } ";

// The ids of what one caller added.
struct Belongings {
  std::string ball, other_ball, character, joint, shape;
};

class PlayTest : public ::testing::Test {
 protected:
  PlayTest() {
    server.Do("OpenSession", "settings { gravity { z: 10 } }");
    server.Do("PushFrame", Wall(2));
    host = Furnish({});
    ann = Furnish(kAnn);
    bob = Furnish(kBob);
  }

  Belongings Furnish(const CallContext& who) {
    const auto add = [&](const std::string& edit) {
      const auto reply = server.Call("EditBodies", "session: 's' " + edit, who);
      return std::to_string(reply.As<v1::EditBodiesResponse>().added_ids().values(0));
    };
    Belongings own{add(AddBalls(1)), add(AddBalls(1)),
                   add("edits { add_characters { feet { values: [0,0,2] } } }")};
    own.joint = add(Joint(own.ball, own.other_ball));
    own.shape = std::to_string(
        server.Call("RegisterShapes", "session: 's' shapes { sphere { radius: 1 } }", who)
            .As<v1::RegisterShapesResponse>()
            .shape_ids(0));
    return own;
  }

  static std::string Joint(const std::string& a, const std::string& b) {
    return "edits { add_joints { kind: JOINT_KIND_BALL a { values: " + a + " } b { values: " + b +
           " } } } ";
  }

  // One of each kind that names something, in an order in which all can be applied.
  static std::vector<std::pair<std::string, std::string>> EditsOf(const Belongings& of) {
    const std::string ids = "ids { values: " + of.ball + " } ";
    return {{"update", ids + "positions { values: [1,1,1] }"},
            {"impulse", ids + "linear { values: [1,0,0] }"},
            {"force", ids + "linear { values: [1,0,0] } lasting: true"},
            {"drive", "ids { values: " + of.character + " } velocities { values: [1,0,0] }"},
            {"add_joints", "kind: JOINT_KIND_BALL a { values: " + of.ball + " }"},
            {"update_joints",
             "ids { values: " + of.joint + " } properties { collide { values: true } }"},
            {"remove_joints", "values: " + of.joint},
            {"remove", "values: " + of.ball}};
  }

  void ExpectDenied(const std::string& method, const std::string& text) {
    const std::string before = server.Snapshot();
    EXPECT_TRUE(Fails(server.Try(method, text, kAnn), kPermissionDenied)) << method << " " << text;
    EXPECT_TRUE(server.Snapshot() == before) << method << " " << text;
  }

  int ExchangeCode(const std::string& call, const std::string& text) {
    return server.Call("Exchange", call + " { session: 's' " + text + " }", kAnn)
        .As<v1::ExchangeResponse>()
        .error()
        .code();
  }

  TestServer server;
  Belongings host, ann, bob;
};

TEST_F(PlayTest, EveryCallHasItsAnswer) {
  const std::string point = "{ points { positions { values: [0,0,1] } } } ";
  const std::string with_bodies = "targets { include_bodies: true } ";
  const std::string all = "ids { values: [" + ann.ball + ", " + bob.ball + "] } ";
  const std::map<std::string, std::string> allowed{
      {"OpenSession", "settings { tolerance: 0.01 }"},
      {"DescribeSession", ""},
      {"ListSessions", ""},
      {"SnapshotSession", ""},
      {"GetFrame", ""},
      {"Query", "shapes " + point + with_bodies},
      {"Raycast", "origins { values: [0,0,0] } directions { values: [0,0,1] } " + with_bodies},
      {"Sweep", "shapes " + point + "displacements { values: [0,0,1] } " + with_bodies},
      {"OverlapBoxes", "a {} b {}"},
      {"CollideShapes", "a " + point + "b " + point},
      {"GetBodies", all + "include_properties: true"},
      {"GetJoints", ""},
      {"GetContacts", all},
      {"Simulate", "dt: 0.1"},
      {"MoveCharacters", kWalk + "masses { values: 0 }"},
      {"ExportMesh", ""},
      {"GetSurfaceChanges", ""},
      {"EstimateGround", ""},
      {"FindStandingPoints", "count: 1"},
      {"RegisterShapes", ""},
      {"ReleaseShapes", ""},
      {"EditBodies", ""},
      {"Exchange", "query { session: 's' }"},
      {"Watch", ""}};
  const std::string before = server.Snapshot();
  int denied = 0;
  for (int i = 0; i < Service::Descriptor().method_count(); ++i) {
    const std::string& method = Service::Descriptor().method(i)->name();
    if (method == "Watch") {
      OpenCall watch(server, method, kAnn);
      watch.Send("session: 's'");
      EXPECT_EQ(watch.Receive<v1::WatchResponse>().bodies().ids().values_size(), 9);
    } else if (allowed.contains(method)) {
      EXPECT_TRUE(Succeeds(server.Try(method, allowed.at(method), kAnn))) << method;
    } else {
      ExpectDenied(method, "");
      ++denied;
    }
  }
  EXPECT_EQ(denied, 10);
  EXPECT_TRUE(server.Snapshot() == before);
  ExpectDenied("OpenSession", "settings { tolerance: 1 }");
  ExpectDenied("MoveCharacters", kWalk);
  ExpectDenied("Step", "dt: 0.1 " + AddBalls(1));
  EXPECT_TRUE(Fails(server.Call("OpenSession", "session: 'new'", kAnn).status, kPermissionDenied));
  EXPECT_TRUE(Fails(server.Call("ForkSession", "session: 'new' source: 's'", kAnn).status,
                    kPermissionDenied));
  EXPECT_EQ(ExchangeCode("step", "dt: 0.1"), static_cast<int>(kPermissionDenied));
  EXPECT_EQ(ExchangeCode("move_characters", kWalk), static_cast<int>(kPermissionDenied));
}

TEST_F(PlayTest, EveryEditWorksOnItsOwnAndOnNobodyElses) {
  EXPECT_EQ(EditsOf(ann).size(), v1::BodyEdit::descriptor()->field_count() - 2)
      << "all but add and add_characters";
  const auto spelled = [](const auto& edit) {
    return "edits { " + edit.first + " { " + edit.second + " } } ";
  };
  for (const Belongings& other : {host, bob}) {
    for (const auto& edit : EditsOf(other)) {
      ExpectDenied("EditBodies", AddBalls(1) + spelled(edit));
      EXPECT_EQ(ExchangeCode("edit_bodies", spelled(edit)), static_cast<int>(kPermissionDenied));
    }
    ExpectDenied("EditBodies", Joint(ann.ball, other.ball));
    ExpectDenied("EditBodies", Joint(other.ball, ann.ball));
    ExpectDenied("EditBodies",
                 "edits { remove { values: [" + ann.ball + ", " + other.ball + "] } }");
    ExpectDenied("ReleaseShapes", "shape_ids: [" + ann.shape + ", " + other.shape + "]");
  }
  for (const auto& edit : EditsOf(ann)) EXPECT_EQ(ExchangeCode("edit_bodies", spelled(edit)), 0);
  for (const auto& edit : EditsOf(bob))
    EXPECT_TRUE(Succeeds(server.Try("EditBodies", spelled(edit))));
  EXPECT_TRUE(Succeeds(server.Try("ReleaseShapes", "shape_ids: " + ann.shape, kAnn)));
  EXPECT_TRUE(Succeeds(server.Try("ReleaseShapes", "shape_ids: " + bob.shape)));
}

TEST_F(PlayTest, AJointBetweenTwoOwnersIsNeithers) {
  const auto added = server.Do("EditBodies", Joint(ann.ball, bob.ball));
  const std::string joint =
      std::to_string(added.As<v1::EditBodiesResponse>().added_ids().values(0));
  ExpectDenied("EditBodies", "edits { remove_joints { values: " + joint + " } }");
  ExpectDenied("EditBodies", "edits { update_joints { ids { values: " + joint + " } } }");
}

TEST_F(PlayTest, OwnershipOutlivesEditsAndSnapshots) {
  server.Do("EditBodies",
            "edits { update { ids { values: " + ann.ball + " } properties { names: 'a' } } }");
  ASSERT_TRUE(Succeeds(server.Restore("s", server.Snapshot(), true)));
  const auto editable = [&](const CallContext& who) {
    return server.Call("GetBodies", "session: 's' include_properties: true", who)
        .As<v1::GetBodiesResponse>()
        .descriptions()
        .editable();
  };
  EXPECT_TRUE(Holds(editable(kAnn), {0, 0, 0, 1, 1, 1, 0, 0, 0}));
  EXPECT_TRUE(Holds(editable({}), std::vector<double>(9, 1)));
  EXPECT_TRUE(Holds(editable({.grant = {.read_only = true}}), std::vector<double>(9, 0)));
}

TEST_F(PlayTest, RequestIdsAreEachPlayersOwn) {
  const std::string removal = "request_id: 'r' edits { remove { values: " + bob.ball + " } }";
  ASSERT_TRUE(Succeeds(server.Try("EditBodies", "request_id: 'r' " + AddBalls(1), kAnn)));
  EXPECT_TRUE(Succeeds(server.Try("EditBodies", removal, kBob)));
  EXPECT_TRUE(Fails(server.Try("EditBodies", removal, kAnn), kInvalidArgument, "request_id"));

  server.Do("Step", "dt: 0.01 request_id: 'r'");
  for (int id = 0; id < 1100; ++id) {
    ASSERT_TRUE(
        Succeeds(server.Try("EditBodies", "request_id: '" + std::to_string(id) + "'", kAnn)));
  }
  EXPECT_TRUE(Succeeds(server.Try("EditBodies", removal, kBob)));
  EXPECT_EQ(server.Do("Step", "dt: 0.01 request_id: 'r'").As<v1::StepResponse>().tick(), 1);
}

TEST(PlayLimitsTest, APlayerCannotAddMoreWorkThanTheClockCanDo) {
  TestServer server({.limits = {.max_work_per_call = 800}});
  server.Do("OpenSession");
  EXPECT_TRUE(Succeeds(server.Try("EditBodies", AddBalls(200), kAnn)));
  EXPECT_TRUE(Fails(server.Try("EditBodies", AddBalls(1), kAnn), kResourceExhausted));
  EXPECT_TRUE(Succeeds(server.Try("ControlClock", "action: CLOCK_ACTION_STEP")));
}

}  // namespace
}  // namespace splatcollide::server::testing
