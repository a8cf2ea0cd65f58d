// A Service called in process, with requests written in protobuf's text format.
#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <limits>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "service/service.h"
#include "splatcollide/v1/service.pb.h"

namespace splatcollide::server::testing {

// Both ends of one call's messages.
class Pipe : public MessageStream {
 public:
  absl::StatusOr<bool> Read(google::protobuf::Message& request) override;
  bool Write(const google::protobuf::Message& response) override;
  void Cancel() override;

  void Send(std::string request);
  void FinishSending();
  // Writes block while this many replies are unread.
  void SetWindow(size_t replies);
  // Waits for a reply. False if the call has ended instead.
  bool Receive(google::protobuf::Message& response);
  std::vector<std::string> TakeReplies();
  // Waits until the server has dealt with every request and asks for the next.
  void WaitUntilRead();
  void MarkEnded();
  bool cancelled();

 private:
  template <typename Change>
  void Update(Change change);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> requests_;
  std::deque<std::string> replies_;
  size_t window_ = std::numeric_limits<size_t>::max();
  bool reading_ = false;
  bool finished_ = false;
  bool cancelled_ = false;
  bool ended_ = false;
};

// Throws if `text` is not a request of `method`.
std::string Encode(const std::string& method, const std::string& text);

struct Outcome {
  // Throws unless the call succeeded.
  void Parse(google::protobuf::Message& response, size_t index = 0) const;
  template <typename Response>
  [[nodiscard]] Response As(size_t index = 0) const {
    Response response;
    Parse(response, index);
    return response;
  }

  absl::Status status;
  std::vector<std::string> replies;
};

class TestServer {
 public:
  explicit TestServer(Options options = {});  // Throws if it cannot start.

  Service& service() { return *service_; }
  // Sends encoded requests and waits for the end of the call.
  Outcome Run(const std::string& method, const std::vector<std::string>& requests,
              const CallContext& context = {});
  Outcome Call(const std::string& method, const std::string& text, const CallContext& context = {});
  // As Call, for the session "s". The first throws unless the call succeeds.
  Outcome Do(const std::string& method, const std::string& text = "");
  absl::Status Try(const std::string& method, const std::string& text = "",
                   const CallContext& context = {});

  v1::SessionInfo Info(const std::string& session = "s");
  std::string Snapshot(const std::string& session = "s");
  absl::Status Restore(const std::string& session, const std::string& snapshot,
                       bool replace = false);

 private:
  std::unique_ptr<Service> service_;
};

// A call that runs on a thread of its own. Destruction cancels it.
class OpenCall {
 public:
  OpenCall(TestServer& server, std::string method, CallContext context = {});
  ~OpenCall();

  void Send(const std::string& text) { pipe.Send(Encode(method_, text)); }
  template <typename Response>
  Response Receive() {
    Response response;
    if (!pipe.Receive(response)) throw std::runtime_error("ended with " + Wait().ToString());
    return response;
  }
  absl::Status Wait();

  Pipe pipe;

 private:
  std::string method_;
  absl::Status status_;
  std::thread thread_;
};

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();

  [[nodiscard]] std::vector<std::string> Files() const;  // Their names, sorted.

  std::filesystem::path path;
};

// The field `frame`: a wall at depth z before a camera at the origin, whose view is 90 degrees
// wide.
std::string Wall(float z, int width = 32, int height = 24, const std::string& more_fields = "");
// The field `edits`: balls of radius 0.1 in a row along x, 0.5 apart, at z = 1.
std::string AddBalls(int count, const std::string& properties = "");
// "values: [...]" with `count` copies of `row`.
std::string Repeat(const std::string& row, int count);
// Whether `condition` comes true within a time that only a hang would exceed.
bool Eventually(const std::function<bool()>& condition);

}  // namespace splatcollide::server::testing
