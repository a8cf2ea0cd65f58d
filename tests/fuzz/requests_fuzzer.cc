// Any sequence of calls against one server. A call that names no session gets "s", which starts
// with a wall at z = 2 and with memory off: memory costs more than all else together, so only the
// scripts that ask for it have it.
#include <cmath>

#include "fuzz.h"
#include "script.h"
#include "test_server.h"

namespace splatcollide::fuzz {
namespace {

using server::testing::Outcome;
using server::testing::TestServer;

constexpr server::Limits kLimits{.max_bodies = 64,
                                 .max_joints = 16,
                                 .max_shapes = 8,
                                 .max_work_per_call = 20'000,
                                 .max_sessions = 3,
                                 .max_session_bytes = 8 * server::kMebibyte,
                                 .max_total_bytes = 32 * server::kMebibyte};

constexpr double kCallSeconds = 0.05;

void RequireNoNan(const Message& message) {
  if (const auto* column = dynamic_cast<const v1::Floats*>(&message)) {
    Input packed(reinterpret_cast<const uint8_t*>(column->packed().data()),
                 column->packed().size());
    while (!packed.empty()) Require(!std::isnan(packed.Take<float>()), "replies hold no NaN");
    for (const float number : column->values()) Require(!std::isnan(number), "replies hold no NaN");
    return;
  }
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) RequireNoNan(reflection.GetMessage(message, field));
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i) {
      RequireNoNan(reflection.GetRepeatedMessage(message, field, i));
    }
  }
}

std::string Encode(Message& request) {
  const FieldDescriptor* session = request.GetDescriptor()->FindFieldByName("session");
  if (session != nullptr && request.GetReflection()->GetString(request, session).empty()) {
    request.GetReflection()->SetString(&request, session, "s");
  }
  // A running clock would make findings depend on timing.
  auto* clock = dynamic_cast<v1::ControlClockRequest*>(&request);
  if (clock != nullptr && clock->action() == v1::CLOCK_ACTION_RUN) clock->set_dt(1);
  return request.SerializeAsString();
}

// Empty if the session is gone or changes by itself.
std::string StateOf(TestServer& server) {
  const Outcome described = server.Call("DescribeSession", "session: 's'");
  if (!described.status.ok() ||
      described.As<v1::DescribeSessionResponse>().info().clock_running()) {
    return "";
  }
  return server.Snapshot();
}

// A change by one of these would still be found, by the next call that fails.
bool OnlyReads(const std::string& method) {
  return std::ranges::any_of(
      std::array{"Collide", "Describe", "Estimate", "Export", "Get", "List", "Overlap", "Query",
                 "Raycast", "Simulate", "Snapshot", "Sweep", "Watch"},
      [&](const char* start) { return method.starts_with(start); });
}

void MakeCall(TestServer& server, const google::protobuf::MethodDescriptor& method,
              const std::vector<std::string>& requests, std::string& state) {
  int polls = 0;
  const server::CallContext context{
      .cancelled = method.name() == "Watch" ? [&] { return ++polls > 2; } : Deadline(kCallSeconds)};
  const Outcome outcome = server.Run(method.name(), requests, context);
  Require(!absl::IsInternal(outcome.status) && !absl::IsUnknown(outcome.status),
          "errors are the caller's: " + outcome.status.ToString());
  for (const std::string& bytes : outcome.replies) {
    const std::unique_ptr<Message> reply = NewMessage(method.output_type());
    Require(reply->ParseFromString(bytes), "replies are well formed");
    RequireNoNan(*reply);
  }
  if (outcome.status.ok() && OnlyReads(method.name())) return;
  const std::string before = std::exchange(state, StateOf(server));
  Require(
      outcome.status.ok() || requests.size() > 1 || method.name() == "Exchange" || state == before,
      "a call that fails changes nothing");
}

void Run(const std::vector<ScriptLine>& script) {
  static const std::string wall =
      server::testing::Encode("PushFrame", "session: 's' " + server::testing::Wall(2, 12, 10));
  const google::protobuf::LogSilencer quiet;
  TestServer server({.limits = kLimits});
  server.Do("OpenSession", "settings { gravity { z: 10 } voxel_size: 0.2 memory: false }");
  Require(server.Run("PushFrame", {wall}).status.ok(), "the wall is taken");

  std::string state = StateOf(server);
  std::vector<std::string> requests;
  for (size_t i = 0; i < script.size(); ++i) {
    const ScriptLine& line = script[i];
    Require(line.request != nullptr, "the script is well formed");
    // An empty chunk stands for the session's own snapshot.
    auto* restore = dynamic_cast<v1::RestoreSessionRequest*>(line.request.get());
    if (restore != nullptr && restore->chunk().empty()) restore->set_chunk(state);
    requests.push_back(Encode(*line.request));
    const bool continues = i + 1 < script.size() && script[i + 1].method == line.method;
    if (continues && line.method->client_streaming()) continue;
    MakeCall(server, *line.method, std::exchange(requests, {}), state);
  }

  if (state.empty()) return;
  const absl::Status restored = TestServer({.limits = kLimits}).Restore("copy", state);
  Require(restored.ok(), "its snapshot opens within the same limits: " + restored.ToString());
}

}  // namespace
}  // namespace splatcollide::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  splatcollide::fuzz::Run(splatcollide::fuzz::ParseScript(data, size));
  return 0;
}
