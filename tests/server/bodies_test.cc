// Joints, meshes, worlds, properties, contacts, and steps that carry edits and queries.
#include <google/protobuf/text_format.h>

#include "expectations.h"

namespace splatcollide::server::testing {
namespace {

const std::string kRayAtBall =
    "origins { values: [0,0,0] } directions { values: [0,0,1] } targets { include_bodies: true } ";
// A square at z = 1.5, and two triangles with no area.
const std::string kSheet =
    "triangle_mesh { vertices { values: [-1,-1,1.5, 1,-1,1.5, 1,1,1.5, -1,1,1.5] } "
    "triangles { values: [0,1,2, 0,0,1, 0,2,3, 3,3,3] } } ";

std::string Static(const std::string& source) {
  return "shapes { instances { " + source +
         " positions { values: [0,0,0] } } } properties { kind: BODY_KIND_STATIC } ";
}

// A wall at z = 2, with gravity towards it.
class BodiesTest : public ::testing::Test {
 protected:
  explicit BodiesTest(const Limits& limits = {}) : server({.limits = limits}) {
    server.Do("OpenSession", "settings { gravity { z: 10 } }");
    server.Do("PushFrame", Wall(2, 64, 48));
  }

  v1::StepResponse Step(const std::string& text) {
    return server.Do("Step", text).As<v1::StepResponse>();
  }
  v1::GetBodiesResponse Bodies(const std::string& text) {
    return server.Do("GetBodies", text).As<v1::GetBodiesResponse>();
  }
  v1::JointStates Joints(const std::string& text = "") {
    return server.Do("GetJoints", text).As<v1::GetJointsResponse>().joints();
  }
  v1::Contacts Contacts(const std::string& text = "") {
    return server.Do("GetContacts", text).As<v1::GetContactsResponse>().contacts();
  }
  void ExpectRefused(const std::string& method, const std::string& text, absl::StatusCode code,
                     const std::string& message) {
    const std::string before = server.Snapshot();
    EXPECT_TRUE(Fails(server.Try(method, text), code, message)) << text;
    EXPECT_TRUE(server.Snapshot() == before) << text;
  }

  TestServer server;
};

TEST_F(BodiesTest, EveryPropertyComesBackAsItWasSet) {
  const std::string columns =
      "restitutions { values: [0.125, 0.25] } frictions { values: [0.375, 2] } "
      "rolling_resistances { values: [0.0625, 0] } masses { values: [3, 4] } "
      "linear_dampings { values: [5, 6] } angular_dampings { values: [7, 8] } "
      "gravity_scales { values: [9, -1] } locked_axes { values: [1, 8] } layers { values: [2, 4] } "
      "masks { values: [6, 12] } sensors { values: [true, false] } "
      "continuous { values: [false, true] } can_sleep { values: [false, false] } "
      "centers_of_mass { values: [0.03125,0,0, 0,0,0] } worlds { values: [65535, 3] } "
      R"(names: ["caisse à vin", ""] user_data: ["\0\377", "b"] )";
  server.Do("EditBodies", AddBalls(2, columns + "response: CONTACT_RESPONSE_SLIDE "
                                                "friction_rule: COMBINE_RULE_MAXIMUM"));
  v1::BodyProperties expected;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(
      columns + "densities { values: [0, 0] }", &expected));
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  v1::BodyProperties::GetReflection()->ListFields(expected, &fields);
  EXPECT_EQ(fields.size(), v1::BodyProperties::descriptor()->field_count() - 6)
      << "all but the four enums and the two velocities";

  const v1::BodyDescriptions bodies = Bodies("include_properties: true").descriptions();
  EXPECT_EQ(bodies.properties().DebugString(), expected.DebugString());
  EXPECT_TRUE(Holds(bodies.kinds(), {1, 1}));
  EXPECT_TRUE(Holds(bodies.responses(), {2, 2}));
  EXPECT_TRUE(Holds(bodies.restitution_rules(), {1, 1}));
  EXPECT_TRUE(Holds(bodies.friction_rules(), {4, 4}));

  server.Do("EditBodies",
            "edits { update { ids { values: [1, 2] } properties { names: 'both' "
            "kind: BODY_KIND_STATIC worlds { values: -1 } } } }");
  const auto second = Bodies(
      "include_properties: true include_shapes: true ids { values: 2 } "
      "form: ARRAY_FORM_PACKED");
  EXPECT_EQ(second.descriptions().properties().names(0), "both");
  EXPECT_EQ(second.descriptions().properties().user_data(0), "b");
  EXPECT_EQ(second.descriptions().properties().worlds().packed(), "\xff\xff\xff\xff");
  EXPECT_EQ(second.bodies().asleep().packed(), "\x01");
  EXPECT_EQ(second.shapes().shape_indices().packed().size(), 4);
}

TEST_F(BodiesTest, JointsAreAddedReadChangedAndBroken) {
  const auto added =
      server.Do("EditBodies", AddBalls(2, "masses { values: [2, 3] }") +
                                  "edits { add_joints { kind: JOINT_KIND_SLIDER a { values: [1, 2] "
                                  "} axes { values: [0,0,1] } "
                                  "properties { limits { values: [-inf,0.25, 0,0.5] } } } }");
  EXPECT_TRUE(Holds(added.As<v1::EditBodiesResponse>().added_ids(), {1, 2, 3, 4}));
  EXPECT_EQ(server.Info().joint_count(), 2);
  const v1::JointStates hanging = Step("dt: 0.1 steps: 10 include_joints: true").joints();
  EXPECT_TRUE(Holds(hanging.kinds(), {4, 4}));
  EXPECT_TRUE(Holds(hanging.a(), {1, 2}));
  EXPECT_TRUE(Holds(hanging.b(), {0, 0}));
  EXPECT_TRUE(Holds(hanging.positions(), {0.25, 0.5}, 0.003));
  EXPECT_TRUE(Holds(hanging.forces(), {0, 0, -20, 0, 0, -30}, 0.5));
  EXPECT_TRUE(Holds(hanging.anchors(), {0, 0, 1.25, 0.5, 0, 1.5}, 0.003));
  EXPECT_TRUE(Holds(Joints("ids { values: [4, 3] }").a(), {2, 1}));

  const v1::Events events = Step(
                                "dt: 0.1 all_event_kinds: true "
                                "edits { update_joints { ids { values: [3, 4] } "
                                "properties { break_forces { values: 25 } } } }")
                                .events();
  EXPECT_TRUE(Holds(events.kinds(), {v1::EVENT_KIND_JOINT_BROKE}));
  EXPECT_TRUE(Holds(events.joint_ids(), {4}));
  server.Do("EditBodies", "edits { remove_joints { values: 3 } }");
  EXPECT_TRUE(Holds(Joints().ids(), {}));
}

TEST_F(BodiesTest, MeshesReportWhatTheySkipAndHoldBodies) {
  const auto stored =
      server.Do("RegisterShapes", "shapes { sphere { radius: 1 } } shapes { " + kSheet + "}")
          .As<v1::RegisterShapesResponse>();
  EXPECT_EQ(stored.skipped_triangles(0), 0);
  EXPECT_EQ(stored.skipped_triangles(1), 2);
  const std::string spelled = Static("shape { " + kSheet + "}");
  const std::string add = "edits { add { " + spelled + "} } ";
  EXPECT_EQ(server.Do("EditBodies", add + add).As<v1::EditBodiesResponse>().skipped_triangles(), 4);
  EXPECT_EQ(server.Do("Simulate", "dt: 0.01 bodies { " + spelled + "}")
                .As<v1::SimulateResponse>()
                .skipped_triangles(),
            2);
  const v1::StepResponse landed = Step(add + AddBalls(1) + "dt: 0.1 steps: 10");
  EXPECT_EQ(landed.skipped_triangles(), 2);
  EXPECT_NEAR(landed.bodies().positions().values(11), 1.4, 0.003);
  const v1::TriangleMesh mesh = Bodies("include_shapes: true").shapes().shapes(0).triangle_mesh();
  EXPECT_TRUE(Holds(mesh.triangles(), {0, 1, 2, 0, 2, 3}));
  EXPECT_EQ(mesh.vertices().values_size(), 12);
}

TEST_F(BodiesTest, ContactsNameWhatIsTouched) {
  server.Do("EditBodies", "edits { add { " + Static("shape { " + kSheet + "}") + "} } " +
                              AddBalls(4, "masses { values: 3 }"));
  Step("dt: 0.0166666 steps: 90");
  const v1::Contacts on_mesh = Contacts("ids { values: [2, 2] }");
  EXPECT_TRUE(Holds(on_mesh.body_ids(), {2}));
  EXPECT_TRUE(Holds(on_mesh.other_ids(), {1}));
  EXPECT_TRUE(Holds(on_mesh.sources(), {v1::CONTACT_SOURCE_BODY}));
  EXPECT_TRUE(Holds(on_mesh.points(), {0, 0, 1.5}, 0.003));
  EXPECT_TRUE(Holds(on_mesh.normals(), {0, 0, -1}, 0.001));
  EXPECT_TRUE(Holds(on_mesh.depths(), {0}, 0.003));
  EXPECT_TRUE(Holds(on_mesh.impulses(), {3 * 10 / 60.0}, 0.02));
  const v1::Contacts on_wall = Contacts("ids { values: 5 }");
  EXPECT_EQ(on_wall.other_ids().values(0), 0);
  EXPECT_EQ(on_wall.sources().values(0), v1::CONTACT_SOURCE_MEMORY);
  EXPECT_GE(Contacts().body_ids().values_size(), 4);
  EXPECT_TRUE(Holds(Contacts("ids {}").body_ids(), {}));
}

TEST_F(BodiesTest, EachRowMeetsItsOwnWorld) {
  server.Do("EditBodies", AddBalls(1, "worlds { values: 2 } kind: BODY_KIND_STATIC"));
  const std::string both = "worlds { values: [0, 2] } targets { include_bodies: true } ";
  const std::string point = "shapes { points { positions { values: [0,0,0.9] } } } ";
  EXPECT_TRUE(Holds(server.Do("Query", point + both).As<v1::QueryResponse>().collisions(), {0, 1}));
  const v1::Hits rays = server.Do("Raycast", kRayAtBall + "worlds { values: [0, 2] }")
                            .As<v1::RaycastResponse>()
                            .hits();
  EXPECT_TRUE(Holds(rays.distances(), {2, 0.9}, 0.003));
  EXPECT_TRUE(Holds(rays.states(), {v1::STATE_CONTACT, v1::STATE_CONTACT}));
  const auto sweeps = server.Do("Sweep",
                                "shapes { points { positions { values: [0,0,0.5] } } } "
                                "displacements { values: [0,0,1] } " +
                                    both);
  EXPECT_TRUE(Holds(sweeps.As<v1::SweepResponse>().hits().body_ids(), {0, 1}));
  const auto moves = server.Do(
      "MoveCharacters",
      "feet { values: [0,0,0.5] } displacements { values: [0,0,1] } radii { values: 0.05 } "
      "heights { values: 0.2 } max_steps { values: 0 } " +
          both);
  EXPECT_TRUE(Holds(moves.As<v1::MoveCharactersResponse>().ground_body_ids(), {0, 1}));
}

TEST_F(BodiesTest, AStepWithEditsAndQueriesEqualsTheCallsApart) {
  const std::string edits =
      AddBalls(2) +
      "edits { force { ids { values: 1 } linear { values: [0,0,9] } lasting: true } } ";
  const std::string query =
      "shapes { points { positions { values: [0,0,1.1, 9,9,1] } } } "
      "targets { include_bodies: true } unknown: UNKNOWN_SPACE_SOLID ";
  const std::string sweep =
      "shapes { points { positions { values: [0,0,0.5] } } } "
      "displacements { values: [0,0,1] } targets { include_bodies: true } ";
  ASSERT_TRUE(Succeeds(server.Restore("apart", server.Snapshot())));
  const auto apart = [&](const char* method, const std::string& text) {
    return server.Call(method, "session: 'apart' " + text).replies.at(0);
  };
  apart("EditBodies", edits);
  apart("Step", "dt: 0.1");

  const std::string request = edits + "dt: 0.1 request_id: 'r' queries { " + query +
                              "} raycasts { " + kRayAtBall + "} raycasts { session: 's' " +
                              kRayAtBall + "form: ARRAY_FORM_PACKED } sweeps { " + sweep + "}";
  const v1::StepResponse step = Step(request);
  EXPECT_TRUE(Holds(step.added_ids(), {1, 2}));
  EXPECT_TRUE(Holds(step.queries(0).collisions(), {1, 1}));
  EXPECT_EQ(step.queries(0).SerializeAsString(), apart("Query", query));
  EXPECT_EQ(step.raycasts(0).SerializeAsString(), apart("Raycast", kRayAtBall));
  EXPECT_EQ(step.raycasts(1).hits().hits().packed(), "\x01");
  EXPECT_EQ(step.sweeps(0).SerializeAsString(), apart("Sweep", sweep));

  const auto retry = server.Call("Exchange", "step { session: 's' " + request + "}");
  EXPECT_EQ(retry.As<v1::ExchangeResponse>().step().SerializeAsString(), step.SerializeAsString());
  EXPECT_TRUE(server.Snapshot() == server.Snapshot("apart"));
  EXPECT_EQ(Step("dt: 0.01").descriptions_revision(), step.descriptions_revision());
  EXPECT_GT(Step("dt: 0.01 " + AddBalls(1)).descriptions_revision(), step.descriptions_revision());
}

TEST_F(BodiesTest, BadInputIsNamedAndChangesNothing) {
  server.Do("EditBodies", AddBalls(1));
  const auto edit = [&](const std::string& text, const std::string& message,
                        absl::StatusCode code = kInvalidArgument) {
    ExpectRefused("EditBodies", AddBalls(1) + text, code, message);
    ExpectRefused("Step", "dt: 0.1 " + AddBalls(1) + text, code, message);
  };
  const auto joint = [](const std::string& fields) {
    return "edits { add_joints { a { values: 1 } " + fields + " } }";
  };
  edit(joint(""), "edits[1].add_joints.kind is unspecified");
  edit(joint("kind: JOINT_KIND_HINGE"), "edits[1].add_joints row 0: axis");
  edit(joint("kind: JOINT_KIND_BALL b { values: [2, 9] }"), "edits[1].add_joints row 1", kNotFound);
  edit(joint("kind: JOINT_KIND_BALL properties { limits { values: [0, nan] } }"),
       "properties.limits row 0 is (0, nan)");
  edit("edits { update_joints { ids { values: 1 } } }", "edits[1].update_joints row 0", kNotFound);
  edit("edits { remove_joints { values: 1 } }", "edits[1].remove_joints row 0", kNotFound);
  edit("edits { impulse { ids { values: 1 } lasting: true } }", "impulse.lasting is true");
  edit(AddBalls(1, "worlds { values: 65536 }"), "worlds row 0 is 65536");
  edit(AddBalls(1, "worlds { values: -1 }"), "edits[1].add row 0: world");
  edit(AddBalls(3, "names: ['a', 'b']"), "names is 2 rows long");
  edit(AddBalls(1, "names: '" + std::string(257, 'x') + "'"), "edits[1].add row 0: ");
  edit("edits { add { shapes { instances { shape { " + kSheet +
           "} positions { values: [0,0,0] } } } } }",
       "edits[1].add row 0: ");
  const auto mesh = [&](const std::string& triangles, const std::string& message) {
    ExpectRefused(
        "RegisterShapes",
        "shapes { triangle_mesh { vertices { values: [0,0,0, 1,0,0, 0,1,0] } " + triangles + " } }",
        kInvalidArgument, message);
  };
  mesh("triangles { values: [0,1,3] }", "shapes[0].triangle_mesh: ");
  mesh("triangles { values: [0,1] }", "triangles is 2 numbers long");
  mesh("", "triangles is unset");

  const std::string step = "dt: 0.1 " + AddBalls(1);
  ExpectRefused(
      "Step",
      step + "raycasts { " + kRayAtBall + "} raycasts { " + kRayAtBall + "worlds { values: -1 } }",
      kInvalidArgument, "raycasts[1]: worlds row 0 is -1");
  ExpectRefused("Step", step + "sweeps { session: 'other' }", kInvalidArgument,
                "sweeps[0]: session");
  // The core finds this one, after the step.
  ExpectRefused("Step",
                step + "queries { shapes { points { positions { values: [0,0,0] } } } margin: -1 }",
                kInvalidArgument, "queries[0]: margin is -1");
  ExpectRefused("Raycast", kRayAtBall + "unknown: 3", kInvalidArgument, "unknown is 3");
  for (const char* method : {"GetBodies", "GetJoints", "GetContacts"}) {
    ExpectRefused(method, "ids { values: 7 }", kNotFound, "ids row 0 is 7");
  }
}

class SmallBodiesTest : public BodiesTest {
 protected:
  SmallBodiesTest()
      : BodiesTest({.max_batch_rows = 2000,
                    .max_joints = 2,
                    .max_work_per_call = 4000,
                    .max_session_bytes = 4 * kMebibyte}) {}
};

TEST_F(SmallBodiesTest, JointsHaveALimit) {
  const auto joints = [](int count) {
    return "edits { add_joints { kind: JOINT_KIND_BALL a { " + Repeat("1", count) + " } } } ";
  };
  server.Do("EditBodies", AddBalls(1) + joints(1));
  ExpectRefused("EditBodies", joints(2), kResourceExhausted, "max_joints");
  server.Do("EditBodies", "edits { remove_joints { values: 2 } }" + joints(2));
  TestServer smaller({.limits = {.max_joints = 1}});
  EXPECT_TRUE(Fails(smaller.Restore("s", server.Snapshot()), kResourceExhausted, "max_joints"));
}

TEST_F(SmallBodiesTest, AStepCountsWhatItCarries) {
  ExpectRefused("Step", "dt: 0.004 steps: 20 " + AddBalls(201), kResourceExhausted,
                "max_work_per_call");
  const std::string rays =
      "raycasts { origins { values: [0,0,0] } directions { " + Repeat("0,0,1", 1000) + " } } ";
  ExpectRefused("Step", "dt: 0.004 " + AddBalls(1) + rays + rays, kResourceExhausted,
                "max_batch_rows");
  Step("dt: 0.004 " + rays + rays);
}

TEST_F(SmallBodiesTest, UserDataAndWorldsCountAsMemory) {
  const std::string data = "user_data: '" + std::string(4096, 'x') + "'";
  ExpectRefused("EditBodies", AddBalls(700, data), kResourceExhausted, "max_session_bytes");
  server.Do("EditBodies", AddBalls(100, "kind: BODY_KIND_STATIC worlds { values: -1 }"));
  const auto in_worlds = [](int count) {
    std::string worlds = "worlds { ";
    for (int world = 1; world <= count; ++world) worlds += "values: " + std::to_string(world) + " ";
    return AddBalls(count, worlds + "}");
  };
  ExpectRefused("EditBodies", in_worlds(200), kResourceExhausted, "max_session_bytes");
  server.Do("EditBodies", in_worlds(20));
  EXPECT_LE(server.service().stats().memory_bytes, 4 * kMebibyte);
}

}  // namespace
}  // namespace splatcollide::server::testing
