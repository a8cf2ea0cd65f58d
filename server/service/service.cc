#include "service/service.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <vector>

#include "service/columns.h"
#include "service/handlers.h"
#include "splatcollide/cancel.h"

namespace splatcollide::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::MethodDescriptor;

// A kRead handler may ask for more itself, and a kPlay handler checks who owns what it changes.
enum class Access : uint8_t { kRead, kPlay, kWrite };
// Whether the request's session is found before the handler runs.
enum class Binding : uint8_t { kSession, kSessionIfNamed, kNone };

// The three forms of handler, with their message types erased. One is set.
struct Handler {
  std::function<absl::Status(Call&, const Message&, Message&)> unary;
  std::function<absl::Status(Call&, const Message&, MessageStream&)> server_stream;
  std::function<absl::Status(Call&, MessageStream&)> client_stream;
};

template <typename Request, typename Response>
Handler Erase(absl::Status (*handler)(Call&, const Request&, Response&)) {
  return {.unary = [handler](Call& call, const Message& request, Message& response) {
    return handler(call, static_cast<const Request&>(request), static_cast<Response&>(response));
  }};
}

template <typename Request>
Handler Erase(absl::Status (*handler)(Call&, const Request&, MessageStream&)) {
  return {.server_stream = [handler](Call& call, const Message& request, MessageStream& stream) {
    return handler(call, static_cast<const Request&>(request), stream);
  }};
}

Handler Erase(absl::Status (*handler)(Call&, MessageStream&)) { return {.client_stream = handler}; }

struct Method {
  const char* name = nullptr;
  Handler handler;
  Access access = Access::kWrite;
  Binding binding = Binding::kSession;

  // From the descriptor. Fields of these names mean the same in every request that has them.
  const Message* request_prototype = nullptr;
  const Message* response_prototype = nullptr;
  const FieldDescriptor* session = nullptr;
  const FieldDescriptor* request_id = nullptr;
  const FieldDescriptor* form = nullptr;
};

absl::Status Exchange(Call& call, MessageStream& stream);

// In the order of the descriptor's methods.
std::vector<Method> DescribeMethods() {
  using enum Access;
  const Method table[] = {
      {"OpenSession", Erase(rpc::OpenSession), kRead, Binding::kNone},
      {"ConfigureSession", Erase(rpc::ConfigureSession), kWrite},
      {"DescribeSession", Erase(rpc::DescribeSession), kRead},
      {"ListSessions", Erase(rpc::ListSessions), kRead, Binding::kNone},
      {"CloseSession", Erase(rpc::CloseSession), kWrite, Binding::kNone},
      {"SaveSession", Erase(rpc::SaveSession), kWrite},
      {"SnapshotSession", Erase(rpc::SnapshotSession), kRead},
      {"RestoreSession", Erase(rpc::RestoreSession), kWrite, Binding::kNone},
      {"ForkSession", Erase(rpc::ForkSession), kWrite, Binding::kNone},
      {"PushFrame", Erase(rpc::PushFrame), kWrite},
      {"StreamFrames", Erase(rpc::StreamFrames), kWrite, Binding::kNone},
      {"GetFrame", Erase(rpc::GetFrame), kRead},
      {"RegisterShapes", Erase(rpc::RegisterShapes), kPlay},
      {"ReleaseShapes", Erase(rpc::ReleaseShapes), kPlay},
      {"Query", Erase(rpc::Query), kRead},
      {"Raycast", Erase(rpc::Raycast), kRead},
      {"Sweep", Erase(rpc::Sweep), kRead},
      {"OverlapBoxes", Erase(rpc::OverlapBoxes), kRead, Binding::kNone},
      {"CollideShapes", Erase(rpc::CollideShapes), kRead, Binding::kSessionIfNamed},
      {"EditBodies", Erase(rpc::EditBodies), kPlay},
      {"GetBodies", Erase(rpc::GetBodies), kRead},
      {"GetJoints", Erase(rpc::GetJoints), kRead},
      {"GetContacts", Erase(rpc::GetContacts), kRead},
      {"Step", Erase(rpc::Step), kWrite},
      {"Simulate", Erase(rpc::Simulate), kRead, Binding::kSessionIfNamed},
      {"MoveCharacters", Erase(rpc::MoveCharacters), kRead},
      {"ControlClock", Erase(rpc::ControlClock), kWrite},
      {"Watch", Erase(rpc::Watch), kRead},
      {"ClearMemory", Erase(rpc::ClearMemory), kWrite},
      {"ExportMesh", Erase(rpc::ExportMesh), kRead},
      {"GetSurfaceChanges", Erase(rpc::GetSurfaceChanges), kRead},
      {"EstimateGround", Erase(rpc::EstimateGround), kRead},
      {"FindStandingPoints", Erase(rpc::FindStandingPoints), kRead},
      {"Exchange", Erase(Exchange), kRead, Binding::kNone},
  };
  const auto& service = Service::Descriptor();
  auto& factory = *google::protobuf::MessageFactory::generated_factory();
  std::vector<Method> methods(static_cast<size_t>(service.method_count()));
  for (Method method : table) {
    const MethodDescriptor& descriptor = *service.FindMethodByName(method.name);
    const auto& input = *descriptor.input_type();
    method.request_prototype = factory.GetPrototype(&input);
    method.response_prototype = factory.GetPrototype(descriptor.output_type());
    method.session = input.FindFieldByName("session");
    method.request_id = input.FindFieldByName("request_id");
    method.form = input.FindFieldByName("form");
    methods[static_cast<size_t>(descriptor.index())] = std::move(method);
  }
  return methods;
}

const std::vector<Method>& Methods() {
  static const auto* const methods = new std::vector<Method>(DescribeMethods());
  return *methods;
}

absl::Status CheckAccess(const Call& call, const Method& method) {
  if (method.access == Access::kPlay) return call.CheckMayPlay();
  return method.access == Access::kWrite ? call.CheckMayWrite() : absl::OkStatus();
}

absl::Status Prepare(Call& call, const Method& method, const Message& request) {
  const auto& fields = *request.GetReflection();
  if (method.binding != Binding::kNone) {
    const std::string name = fields.GetString(request, method.session);
    if (method.binding == Binding::kSession || !name.empty()) RETURN_IF_ERROR(call.Attach(name));
  }
  if (method.form != nullptr) {
    RETURN_IF_ERROR(
        CheckEnum("form", fields.GetEnumValue(request, method.form), 0, v1::ArrayForm_MAX));
  }
  return call.Reserve(request.ByteSizeLong());
}

absl::Status RunUnary(Call& call, const Method& method, Message& request, Message& response) {
  RETURN_IF_ERROR(Prepare(call, method, request));
  const auto& fields = *request.GetReflection();
  const std::string id =
      method.request_id == nullptr ? "" : fields.GetString(request, method.request_id);
  // A reader has nothing to apply twice, and must not push writers' ids out. A call that makes its
  // session sees to its own retries.
  if (id.empty() || call.grant().read_only || !call.has_session()) {
    return method.handler.unary(call, request, response);
  }

  // A call on a stream may leave its session out, and then be retried off the stream.
  fields.ClearField(&request, method.session);
  const std::hash<std::string> hash;
  ASSIGN_OR_RETURN(
      const RetryCache::Reply first_reply,
      call.session()
          .retries(call.grant().player)
          .ApplyOnce(
              id, hash(request.SerializeAsString()) ^ hash(method.name), call.cancelled(),
              [&]() -> absl::StatusOr<std::string> {
                RETURN_IF_ERROR(method.handler.unary(call, request, response));
                return response.SerializeAsString();
              },
              [&] { return call.took_effect(); }));
  if (first_reply != nullptr && !response.ParseFromString(*first_reply)) {
    return absl::InternalError("the first reply to this request cannot be read");
  }
  return absl::OkStatus();
}

// Each call of the oneof runs as the method that takes its type, and is answered under its name.
absl::Status RunExchanged(Call& call, v1::ExchangeRequest& request,
                          v1::ExchangeResponse& response) {
  const FieldDescriptor* field = request.GetDescriptor()->FindFieldByNumber(request.call_case());
  if (field == nullptr) return Invalid("call", "unset", "one of the calls that Exchange carries");
  const Method& method = *std::find_if(Methods().begin(), Methods().end(), [&](const Method& m) {
    return m.request_prototype->GetDescriptor() == field->message_type();
  });
  RETURN_IF_ERROR(CheckAccess(call, method));
  const FieldDescriptor* result = response.GetDescriptor()->FindFieldByName(field->name());
  return RunUnary(call, method, *request.GetReflection()->MutableMessage(&request, field),
                  *response.GetReflection()->MutableMessage(&response, result));
}

absl::Status Exchange(Call& call, MessageStream& stream) {
  while (true) {
    v1::ExchangeRequest request;
    ASSIGN_OR_RETURN(const bool more, stream.Read(request));
    if (!more) return absl::OkStatus();
    RETURN_IF_ERROR(call.CheckRunning());
    v1::ExchangeResponse response;
    const absl::Status status =
        call.Explain(CatchExhaustion([&] { return RunExchanged(call, request, response); }));
    if (!status.ok()) {
      response.mutable_error()->set_code(status.raw_code());
      response.mutable_error()->set_message(std::string(status.message()));
    }
    RETURN_IF_ERROR(Send(stream, response));
    call.Release();
  }
}

absl::Status Run(Call& call, const Method& method, MessageStream& stream) {
  if (method.handler.client_stream) return method.handler.client_stream(call, stream);
  const std::unique_ptr<Message> request(method.request_prototype->New());
  ASSIGN_OR_RETURN(const bool arrived, stream.Read(*request));
  if (!arrived) return Invalid("the request", "missing", "one message");
  if (method.handler.server_stream) {
    RETURN_IF_ERROR(Prepare(call, method, *request));
    return method.handler.server_stream(call, *request, stream);
  }
  const std::unique_ptr<Message> response(method.response_prototype->New());
  RETURN_IF_ERROR(RunUnary(call, method, *request, *response));
  return Send(stream, *response);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Service::Create(Options options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Sessions> sessions, Sessions::Create(std::move(options)));
  return std::unique_ptr<Service>(new Service(std::move(sessions)));
}

const google::protobuf::ServiceDescriptor& Service::Descriptor() {
  return *v1::ExchangeRequest::descriptor()->file()->service(0);
}

Service::Service(std::unique_ptr<Sessions> sessions) : sessions_(std::move(sessions)) {}

Service::~Service() = default;

absl::Status Service::Call(const MethodDescriptor& method, const CallContext& context,
                           MessageStream& stream) {
  const Method& entry = Methods().at(static_cast<size_t>(method.index()));
  if (entry.name == nullptr) return absl::UnimplementedError(method.name() + " has no handler");
  server::Call call(*sessions_, context);
  RETURN_IF_ERROR(call.CheckRunning());
  RETURN_IF_ERROR(CheckAccess(call, entry));

  std::atomic<uint64_t>& streams = call.host().streams;
  const bool is_stream = method.client_streaming() || method.server_streaming();
  if (is_stream) {
    RETURN_IF_ERROR(CountOneMore(streams, "the number of open streams", "max_streams",
                                 call.limits().max_streams));
  }
  const absl::Cleanup uncount = [&] {
    if (is_stream) --streams;
  };
  return call.Explain(CatchExhaustion(
      [&] { return RunCancellable(call.cancelled(), [&] { return Run(call, entry, stream); }); }));
}

Stats Service::stats() const {
  const Host& host = sessions_->host();
  Stats stats{.streams = host.streams,
              .memory_bytes = host.memory.used(),
              .frames_taken = host.frames_taken,
              .frames_dropped = host.frames_dropped,
              .sessions_expired = host.sessions_expired,
              .saves = host.saves,
              .save_failures = host.save_failures,
              .load_failures = host.load_failures,
              .damaged_files = host.damaged_files};
  for (const auto& session : sessions_->InMemory()) {
    const absl::StatusOr<SessionView> view = session->View();
    if (!view.ok()) continue;
    ++stats.sessions;
    stats.bodies += view->body_count;
    stats.max_frame_age_seconds = std::max(stats.max_frame_age_seconds, view->FrameAgeSeconds());
  }
  return stats;
}

void Service::Drain(SteadyClock::time_point deadline) {
  sessions_->host().drain_deadline = deadline;
  sessions_->host().draining = true;
  sessions_->StopClocks();
}

void Service::SaveIdleSessions() { sessions_->SaveIdle(); }

absl::Status Service::Shutdown() {
  Drain();
  return sessions_->Shutdown();
}

}  // namespace splatcollide::server
