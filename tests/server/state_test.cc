// The state folder and expiry.
#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "expectations.h"

namespace splatcollide::server::testing {
namespace {

using std::chrono::milliseconds;
using Names = std::vector<std::string>;

constexpr const char* kFile = "om.snapshot";  // Of the session "s".

class StateTest : public ::testing::Test {
 protected:
  // Whatever ran before ends as in a crash, with no last save.
  void Start(Options options = {}) {
    server.reset();
    options.state_dir = folder.path;
    options.log = [this](Severity severity, const std::string& text) {
      if (severity == Severity::kError) errors.push_back(text);
    };
    server.emplace(options);
  }

  void StartWithSavedSession(const Options& options = {}) {
    Start(options);
    server->Do("OpenSession");
    server->Do("PushFrame", Wall(2));
    server->Do("EditBodies", AddBalls(2));
    server->Do("SaveSession");
  }

  void Overwrite(std::streamoff offset, char byte) {
    std::fstream(folder.path / kFile, std::ios::in | std::ios::out | std::ios::binary)
        .seekp(offset)
        .put(byte);
  }

  v1::ListSessionsResponse List() {
    return server->Call("ListSessions", "").As<v1::ListSessionsResponse>();
  }
  Stats stats() { return server->service().stats(); }

  TemporaryFolder folder;
  Names errors;
  std::optional<TestServer> server;
};

TEST_F(StateTest, ASaveIsASnapshotAndComesBackAtStart) {
  StartWithSavedSession();
  const std::string snapshot = server->Snapshot();
  std::ifstream file(folder.path / kFile, std::ios::binary);
  EXPECT_TRUE(std::string(std::istreambuf_iterator<char>(file), {}) == snapshot);
  server->Do("Step", "dt: 0.1");
  std::ofstream(folder.path / "om.snapshot.partial") << "half a save";
  std::ofstream(folder.path / "notes.snapshot") << "not ours";

  Start();
  EXPECT_EQ(stats().sessions, 1);
  EXPECT_TRUE(server->Snapshot() == snapshot);
  EXPECT_TRUE(server->Info().saved() && server->Info().from_snapshot());
  EXPECT_EQ(folder.Files(), (Names{"notes.snapshot", kFile}));
}

TEST_F(StateTest, ShutdownSavesOnlyWhatChangedAndKeepsTheClock) {
  StartWithSavedSession();
  Start();
  ASSERT_TRUE(Succeeds(server->service().Shutdown()));
  EXPECT_EQ(stats().saves, 0);

  Start();
  server->Do("ControlClock", "action: CLOCK_ACTION_RUN dt: 0.01");
  server->Do("EditBodies", AddBalls(1));
  ASSERT_TRUE(Succeeds(server->service().Shutdown()));
  Start();
  const v1::SessionInfo info = server->Info();
  EXPECT_EQ(info.body_count(), 3);
  EXPECT_TRUE(Eventually([&] { return server->Info().tick() > info.tick(); }));
  EXPECT_EQ(
      server->Do("ControlClock", "action: CLOCK_ACTION_PAUSE").As<v1::ControlClockResponse>().dt(),
      0.01);
}

TEST_F(StateTest, ChangedSessionsAreSavedPeriodically) {
  Start({.save_interval = milliseconds(10)});
  server->Do("OpenSession", "settings { tolerance: 0.25 }");
  ASSERT_TRUE(Eventually([&] { return stats().saves == 1; }));
  std::this_thread::sleep_for(milliseconds(50));
  EXPECT_EQ(stats().saves, 1);
  Start();
  EXPECT_EQ(server->Info().settings().tolerance(), 0.25);
}

TEST_F(StateTest, AnyNameIsSafeAndDistinct) {
  Names names = {
      "../../x", "/", ".", "A", "a", std::string("a\0", 2), "é<b>", std::string(128, '/')};
  Start();
  for (const std::string& name : names) {
    v1::SaveSessionRequest request;  // OpenSession reads the name from the same field.
    request.set_session(name);
    ASSERT_TRUE(Succeeds(server->Run("OpenSession", {request.SerializeAsString()}).status));
    ASSERT_TRUE(Succeeds(server->Run("SaveSession", {request.SerializeAsString()}).status));
  }
  EXPECT_EQ(folder.Files().size(), names.size());
  Start();
  Names listed;
  const auto reply = List();
  for (const v1::SessionInfo& info : reply.sessions()) listed.push_back(info.name());
  std::sort(names.begin(), names.end());
  EXPECT_EQ(listed, names);
}

TEST_F(StateTest, ADamagedFileIsSetAsideAndReported) {
  for (int round = 0; round < 2; ++round) {
    StartWithSavedSession();
    Overwrite(28, 'x');
    Start();
    EXPECT_EQ(stats().damaged_files, 1);
    EXPECT_TRUE(Fails(server->Try("DescribeSession"), kNotFound));
  }
  EXPECT_EQ(folder.Files(), (Names{"om.snapshot.damaged", "om.snapshot.damaged-2"}));
  ASSERT_EQ(errors.size(), 2);
  EXPECT_NE(errors[0].find("om.snapshot.damaged"), std::string::npos);
}

TEST_F(StateTest, AFileFromANewerServerIsNeverOverwritten) {
  StartWithSavedSession();
  Overwrite(8, 99);
  Start();
  EXPECT_TRUE(Fails(server->Try("OpenSession"), kFailedPrecondition, "newer"));
  EXPECT_EQ(folder.Files(), Names{kFile});
  EXPECT_EQ(errors.size(), 1);
}

TEST_F(StateTest, AFullDiskKeepsTheEarlierFile) {
  StartWithSavedSession();
  const std::string saved = server->Snapshot();
  server->Do("Step", "dt: 0.1");

  rlimit original{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &original), 0);
  const rlimit tiny{100, original.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  const absl::Status on_request = server->Try("SaveSession");
  const absl::Status at_shutdown = server->service().Shutdown();
  setrlimit(RLIMIT_FSIZE, &original);

  EXPECT_TRUE(Fails(on_request, kResourceExhausted, "was not saved"));
  EXPECT_TRUE(Fails(at_shutdown, kResourceExhausted));
  EXPECT_EQ(stats().save_failures, 2);
  EXPECT_EQ(folder.Files(), Names{kFile});
  Start();
  EXPECT_TRUE(server->Snapshot() == saved);
}

TEST_F(StateTest, AFolderServesOneServer) {
  Start();
  EXPECT_TRUE(Fails(Service::Create({.state_dir = folder.path}).status(), kFailedPrecondition,
                    "another server"));
  EXPECT_TRUE(Succeeds(Service::Create({.state_dir = folder.path / "new/nested/"}).status()));
  std::ofstream(folder.path / "file") << "text";
  EXPECT_FALSE(Service::Create({.state_dir = folder.path / "file"}).ok());
}

TEST_F(StateTest, ClosingDeletesTheSavedCopyUnlessAskedNotTo) {
  StartWithSavedSession();
  server->Do("CloseSession", "keep_saved: true");
  EXPECT_FALSE(List().sessions(0).loaded());
  EXPECT_EQ(server->Info().body_count(), 2);
  server->Do("CloseSession", "keep_saved: true");
  server->Do("CloseSession");
  EXPECT_EQ(folder.Files(), Names{});
  EXPECT_TRUE(Fails(server->Try("CloseSession"), kNotFound));
}

TEST_F(StateTest, AnExpiredSessionLoadsOnDemandWithItsLastChanges) {
  StartWithSavedSession({.idle_timeout = milliseconds(30)});
  server->Do("Step", "dt: 0.1");
  ASSERT_TRUE(Eventually([&] { return stats().sessions == 0; }));
  EXPECT_TRUE(List().sessions(0).saved());
  const auto opened = server->Do("OpenSession").As<v1::OpenSessionResponse>();
  EXPECT_FALSE(opened.created());
  EXPECT_EQ(opened.info().tick(), 1);
}

TEST_F(StateTest, SavedSessionsLeaveRoomForNewOnesAtStart) {
  Start();
  for (const char* name : {"session: 'a'", "session: 'b'", "session: 'c'"}) {
    ASSERT_TRUE(Succeeds(server->Call("OpenSession", name).status));
  }
  ASSERT_TRUE(Succeeds(server->service().Shutdown()));
  Start({.limits = {.max_sessions = 2}});
  EXPECT_EQ(List().sessions_size(), 3);
  EXPECT_TRUE(Succeeds(server->Try("OpenSession")));
}

TEST(ExpiryTest, AnOpenStreamKeepsASessionAndARunningClockDoesNot) {
  TestServer server({.idle_timeout = milliseconds(500)});
  server.Do("OpenSession");
  {
    OpenCall watch(server, "Watch");
    watch.Send("session: 's'");
    watch.Receive<v1::WatchResponse>();
    EXPECT_TRUE(Fails(server.Try("SaveSession"), kFailedPrecondition, "--state_dir"));
    std::this_thread::sleep_for(milliseconds(800));
    server.Do("ControlClock", "action: CLOCK_ACTION_RUN");
  }
  EXPECT_TRUE(Eventually([&] { return server.service().stats().sessions_expired == 1; }));
  EXPECT_TRUE(Fails(server.Try("DescribeSession"), kNotFound));
}

}  // namespace
}  // namespace splatcollide::server::testing
