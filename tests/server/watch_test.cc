// Watches that send only what changed.
#include <map>
#include <random>

#include "expectations.h"

namespace splatcollide::server::testing {
namespace {

const std::string kEverything =
    "session: 's' max_rate_hz: 1000 include_shapes: true include_properties: true "
    "include_joints: true include_contacts: true ";

// What a client knows of each body and joint, as text, from the updates that it has applied.
struct Mirror {
  void Apply(const v1::WatchResponse& update) {
    if (!update.partial()) *this = {};
    tick = update.tick();
    for (const auto* gone : {&update.removed_ids(), &update.removed_joint_ids()}) {
      for (const uint64_t id : gone->values()) EXPECT_EQ(rows.erase(id), 1);
    }
    const v1::BodyStates& bodies = update.bodies();
    Keep("position", bodies.ids(), bodies.positions());
    Keep("rotation", bodies.ids(), bodies.rotations());
    Keep("velocity", bodies.ids(), bodies.velocities());
    Keep("asleep", bodies.ids(), bodies.asleep());
    Keep("sequence", bodies.characters().ids(), bodies.characters().sequences());
    Keep("grounded", bodies.characters().ids(), bodies.characters().grounded());
    Keep("friction", update.descriptions().ids(), update.descriptions().properties().frictions());
    Keep("anchor", update.joints().ids(), update.joints().anchors());
    const v1::BodyShapes& shapes = update.shapes();
    const v1::Ids& shaped = shapes.has_ids() ? shapes.ids() : bodies.ids();
    for (int row = 0; row < shapes.kinds().values_size(); ++row) {
      rows[shaped.values(row)]["shape"] =
          std::to_string(shapes.kinds().values(row)) +
          shapes.shapes(static_cast<int>(shapes.shape_indices().values(row))).ShortDebugString();
    }
    if (update.has_contacts()) contacts = update.contacts().ShortDebugString();
  }

  void Keep(const char* name, const v1::Ids& ids, const auto& column) {
    for (int row = 0; row < ids.values_size(); ++row) {
      const int width = column.values_size() / ids.values_size();
      const auto first = column.values().begin() + row * width;
      rows[ids.values(row)][name] = ::testing::PrintToString(std::vector(first, first + width));
    }
  }

  uint64_t tick = 0;
  std::map<uint64_t, std::map<std::string, std::string>> rows;
  std::string contacts;
};

class WatchTest : public ::testing::Test {
 protected:
  WatchTest() {
    server.Do("OpenSession",
              "settings { gravity { z: 10 } world_bounds { "
              "min { x: -9 y: -9 z: -9 } max { x: 900 y: 9 z: 1.1 } } }");
  }

  TestServer server;
};

TEST_F(WatchTest, SendsEachChangeOnce) {
  server.Do("EditBodies", AddBalls(3, "kind: BODY_KIND_STATIC"));
  OpenCall watch(server, "Watch");
  watch.Send(kEverything + "changes_only: true");
  const auto first = watch.Receive<v1::WatchResponse>();
  EXPECT_FALSE(first.partial());
  EXPECT_TRUE(Holds(first.shapes().ids(), {1, 2, 3}));
  const auto after = [&](const std::string& edit) {
    server.Do("EditBodies", edit);
    return watch.Receive<v1::WatchResponse>();
  };

  const auto added = after(AddBalls(1, "names: 'new'"));
  EXPECT_TRUE(added.partial());
  EXPECT_TRUE(Holds(added.bodies().ids(), {4}));
  EXPECT_TRUE(Holds(added.shapes().ids(), {4}));
  EXPECT_EQ(added.descriptions().properties().names(0), "new");
  const auto renamed = after("edits { update { ids { values: 2 } properties { names: 'two' } } }");
  EXPECT_TRUE(Holds(renamed.descriptions().ids(), {2}));
  EXPECT_FALSE(renamed.has_shapes() || renamed.has_bodies() || renamed.has_joints());
  const auto moved = after("edits { update { ids { values: 3 } positions { values: [5,0,0] } } }");
  EXPECT_TRUE(Holds(moved.bodies().positions(), {5, 0, 0}));
  EXPECT_FALSE(moved.has_shapes());
  const auto joined = after("edits { add_joints { kind: JOINT_KIND_BALL a { values: 4 } } }");
  EXPECT_TRUE(Holds(joined.joints().ids(), {5}));
  const auto removed = after("edits { remove { values: [1, 4] } }");
  EXPECT_TRUE(Holds(removed.removed_ids(), {1, 4}));
  EXPECT_TRUE(Holds(removed.removed_joint_ids(), {5}));

  // Nothing but the time changes, and the watcher still learns it.
  server.Do("Step", "dt: 0.25");
  const auto quiet = watch.Receive<v1::WatchResponse>();
  EXPECT_EQ(quiet.tick(), 1);
  EXPECT_FALSE(quiet.has_bodies() || quiet.has_events() || quiet.has_contacts());
  EXPECT_EQ(after(AddBalls(1)).unchanged_until(), 0.25);
}

TEST_F(WatchTest, ASlowWatcherEndsWithTheTrueState) {
  server.Do("EditBodies", "edits { add_characters { feet { values: [-3,0,1.1] } } }" + AddBalls(5));
  OpenCall watch(server, "Watch");
  watch.pipe.SetWindow(1);
  watch.Send(kEverything + "changes_only: true");
  Mirror mirror;
  mirror.Apply(watch.Receive<v1::WatchResponse>());

  std::mt19937 random(5);
  for (int round = 1; round <= 200; ++round) {
    const std::string id = std::to_string(2 + random() % (5 + round / 4));
    const std::string ids = "ids { values: " + id + " } ";
    const std::string number = std::to_string(round);
    const std::string edits[] = {
        AddBalls(1, "velocities { values: [0,2,-1] }"),
        AddBalls(1, "kind: BODY_KIND_STATIC"),
        "edits { remove { values: " + id + " } }",
        "edits { impulse { " + ids + "linear { values: [1,0,-3] } } }",
        "edits { update { " + ids + "properties { frictions { values: " + number + " } } } }",
        "edits { update { " + ids + "shape { sphere { radius: 0.05" + number + " } } } }",
        "edits { update { " + ids + "properties { kind: BODY_KIND_STATIC } } }",
        "edits { add_joints { kind: JOINT_KIND_BALL a { values: " + id + " } } }",
        "edits { drive { ids { values: 1 } velocities { values: [0,0,0] } sequences { values: " +
            number + " } } }"};
    // An edit of what is gone fails, and is one fewer.
    server.Try("EditBodies", edits[random() % std::size(edits)]).IgnoreError();
    server.Do("Step", "dt: 0.02");
    if (round % 23 == 0) mirror.Apply(watch.Receive<v1::WatchResponse>());
  }
  while (mirror.tick < 200) mirror.Apply(watch.Receive<v1::WatchResponse>());

  OpenCall whole(server, "Watch");
  whole.Send(kEverything);
  Mirror truth;
  truth.Apply(whole.Receive<v1::WatchResponse>());
  EXPECT_GT(truth.rows.size(), 20);
  EXPECT_EQ(mirror.rows, truth.rows);
  EXPECT_EQ(mirror.contacts, truth.contacts);
}

// A slow machine only sends less.
TEST_F(WatchTest, AThousandSleepersTakeUnderTwentyKilobitsASecond) {
  constexpr size_t kFramingBytes = 14 + 66;  // gRPC and HTTP/2, then TCP, IP and Ethernet.
  server.Do("EditBodies", AddBalls(1000));
  const auto settled = server.Do("Step", "dt: 0.1 steps: 15").As<v1::StepResponse>();
  ASSERT_TRUE(Holds(settled.bodies().asleep(), std::vector<double>(1000, 1)));
  OpenCall watch(server, "Watch");
  watch.Send(kEverything + "changes_only: true");
  const double start = watch.Receive<v1::WatchResponse>().time();
  const auto began = std::chrono::steady_clock::now();
  server.Do("ControlClock", "action: CLOCK_ACTION_RUN");
  size_t bytes = 0;
  for (double time = start; time < start + 1;) {
    const auto update = watch.Receive<v1::WatchResponse>();
    bytes += update.ByteSizeLong() + kFramingBytes;
    time = update.time();
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
  const double bits_per_second = 8 * static_cast<double>(bytes) / elapsed.count();
  RecordProperty("bits_per_second", static_cast<int>(bits_per_second));
  EXPECT_LT(bits_per_second, 20'000);
}

TEST_F(WatchTest, FollowsTheContactsOfChosenBodies) {
  server.Do("Step", AddBalls(3) + "dt: 0.1");
  OpenCall watch(server, "Watch");
  watch.Send("session: 's' include_contacts: true contact_ids { values: [2, 9] }");
  const v1::Contacts contacts = watch.Receive<v1::WatchResponse>().contacts();
  EXPECT_TRUE(Holds(contacts.body_ids(), {2}));
  EXPECT_TRUE(Holds(contacts.sources(), {v1::CONTACT_SOURCE_BOUNDS}));
  server.Do("EditBodies", "edits { remove { values: 2 } }");
  EXPECT_TRUE(Holds(watch.Receive<v1::WatchResponse>().contacts().body_ids(), {}));
}

TEST_F(WatchTest, AHundredWatchersAndTheirPlayersFitOneSession) {
  std::deque<OpenCall> watches;
  std::deque<OpenCall> players;
  for (int i = 0; i < 100; ++i) {
    watches.emplace_back(server, "Watch").Send("session: 's' changes_only: true");
    watches.back().Receive<v1::WatchResponse>();
    players.emplace_back(server, "Exchange").Send("query { session: 's' }");
    ASSERT_FALSE(players.back().Receive<v1::ExchangeResponse>().has_error());
  }
  server.Do("EditBodies", AddBalls(1));
  for (OpenCall& watch : watches) {
    EXPECT_TRUE(Holds(watch.Receive<v1::WatchResponse>().bodies().ids(), {1}));
    watch.pipe.Cancel();
  }
}

}  // namespace
}  // namespace splatcollide::server::testing
