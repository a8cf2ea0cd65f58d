#include "test_server.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace splatcollide::server::testing {
namespace {

const google::protobuf::MethodDescriptor& FindMethod(const std::string& name) {
  const auto* method = Service::Descriptor().FindMethodByName(name);
  if (method == nullptr) throw std::invalid_argument("no method " + name);
  return *method;
}

void Require(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

}  // namespace

template <typename Change>
void Pipe::Update(Change change) {
  const std::lock_guard lock(mutex_);
  change();
  changed_.notify_all();
}

absl::StatusOr<bool> Pipe::Read(google::protobuf::Message& request) {
  std::unique_lock lock(mutex_);
  reading_ = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return !requests_.empty() || finished_ || cancelled_; });
  if (requests_.empty() || cancelled_) return false;
  reading_ = false;
  absl::Status status = ParseRequest(requests_.front(), Limits(), request);
  requests_.pop_front();
  if (!status.ok()) return status;
  return true;
}

bool Pipe::Write(const google::protobuf::Message& response) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return replies_.size() < window_ || cancelled_; });
  if (cancelled_) return false;
  replies_.push_back(response.SerializeAsString());
  changed_.notify_all();
  return true;
}

void Pipe::Cancel() {
  Update([&] { cancelled_ = true; });
}

void Pipe::Send(std::string request) {
  Update([&] { requests_.push_back(std::move(request)); });
}

void Pipe::FinishSending() {
  Update([&] { finished_ = true; });
}

void Pipe::SetWindow(size_t replies) {
  Update([&] { window_ = replies; });
}

void Pipe::MarkEnded() {
  Update([&] { ended_ = true; });
}

bool Pipe::Receive(google::protobuf::Message& response) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !replies_.empty() || ended_; });
  if (replies_.empty()) return false;
  const bool parsed = response.ParseFromString(replies_.front());
  replies_.pop_front();
  changed_.notify_all();
  return parsed;
}

std::vector<std::string> Pipe::TakeReplies() {
  std::deque<std::string> replies;
  Update([&] { replies.swap(replies_); });
  return {replies.begin(), replies.end()};
}

void Pipe::WaitUntilRead() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return (reading_ && requests_.empty()) || ended_; });
}

bool Pipe::cancelled() {
  const std::lock_guard lock(mutex_);
  return cancelled_;
}

std::string Encode(const std::string& method, const std::string& text) {
  const std::unique_ptr<google::protobuf::Message> request(
      google::protobuf::MessageFactory::generated_factory()
          ->GetPrototype(FindMethod(method).input_type())
          ->New());
  if (!google::protobuf::TextFormat::ParseFromString(text, request.get())) {
    throw std::invalid_argument("not a request of " + method + ": " + text.substr(0, 300));
  }
  return request->SerializeAsString();
}

void Outcome::Parse(google::protobuf::Message& response, size_t index) const {
  Require(status);
  if (!response.ParseFromString(replies.at(index))) throw std::runtime_error("a malformed reply");
}

TestServer::TestServer(Options options) {
  auto service = Service::Create(std::move(options));
  Require(service.status());
  service_ = *std::move(service);
}

Outcome TestServer::Run(const std::string& method, const std::vector<std::string>& requests,
                        const CallContext& context) {
  Pipe pipe;
  for (const std::string& request : requests) pipe.Send(request);
  pipe.FinishSending();
  const absl::Status status = service_->Call(FindMethod(method), context, pipe);
  return {status, pipe.TakeReplies()};
}

Outcome TestServer::Call(const std::string& method, const std::string& text,
                         const CallContext& context) {
  return Run(method, {Encode(method, text)}, context);
}

Outcome TestServer::Do(const std::string& method, const std::string& text) {
  Outcome outcome = Call(method, "session: 's' " + text);
  Require(outcome.status);
  return outcome;
}

absl::Status TestServer::Try(const std::string& method, const std::string& text,
                             const CallContext& context) {
  const bool has_session = FindMethod(method).input_type()->FindFieldByName("session") != nullptr;
  return Call(method, (has_session ? "session: 's' " : "") + text, context).status;
}

v1::SessionInfo TestServer::Info(const std::string& session) {
  return Call("DescribeSession", "session: '" + session + "'")
      .As<v1::DescribeSessionResponse>()
      .info();
}

std::string TestServer::Snapshot(const std::string& session) {
  const Outcome outcome = Call("SnapshotSession", "session: '" + session + "'");
  Require(outcome.status);
  std::string bytes;
  for (size_t i = 0; i < outcome.replies.size(); ++i) {
    bytes += outcome.As<v1::SnapshotSessionResponse>(i).chunk();
  }
  return bytes;
}

absl::Status TestServer::Restore(const std::string& session, const std::string& snapshot,
                                 bool replace) {
  v1::RestoreSessionRequest first;
  first.set_session(session);
  first.set_replace(replace);
  first.set_chunk(snapshot.substr(0, snapshot.size() / 2));
  v1::RestoreSessionRequest second;
  second.set_chunk(snapshot.substr(snapshot.size() / 2));
  return Run("RestoreSession", {first.SerializeAsString(), second.SerializeAsString()}).status;
}

OpenCall::OpenCall(TestServer& server, std::string method, CallContext context)
    : method_(std::move(method)) {
  context.cancelled = [this, also = context.cancelled] {
    return pipe.cancelled() || (also && also());
  };
  thread_ = std::thread([this, &server, context = std::move(context)] {
    status_ = server.service().Call(FindMethod(method_), context, pipe);
    pipe.MarkEnded();
  });
}

OpenCall::~OpenCall() {
  pipe.Cancel();
  Wait().IgnoreError();
}

absl::Status OpenCall::Wait() {
  if (thread_.joinable()) thread_.join();
  return status_;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "splatcollide-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::vector<std::string> TemporaryFolder::Files() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    names.push_back(entry.path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string Repeat(const std::string& row, int count) {
  return absl::StrCat("values: [", absl::StrJoin(std::vector(static_cast<size_t>(count), row), ","),
                      "]");
}

std::string Wall(float z, int width, int height, const std::string& more_fields) {
  const double half = width / 2.0;
  return absl::StrCat("frame { width: ", width, " height: ", height, " depth { ",
                      Repeat(absl::StrCat(z), width * height), " } camera { gsplat { intrinsics: [",
                      half, ", 0, ", half, ", 0, ", half, ", ", height / 2.0,
                      ", 0, 0, 1] world_to_camera: [1,0,0,0, 0,1,0,0, 0,0,1,0] } } ", more_fields,
                      " } ");
}

std::string AddBalls(int count, const std::string& properties) {
  std::vector<std::string> centers;
  for (int i = 0; i < count; ++i) centers.push_back(absl::StrCat(i * 0.5, ", 0, 1"));
  return absl::StrCat("edits { add { shapes { spheres { centers { values: [",
                      absl::StrJoin(centers, ", "), "] } radii { values: 0.1 } } } properties { ",
                      properties, " } } } ");
}

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace splatcollide::server::testing
