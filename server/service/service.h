// CollisionService, apart from any transport.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sessions/options.h"

namespace google::protobuf {
class Message;
class MethodDescriptor;
class ServiceDescriptor;
}  // namespace google::protobuf

namespace splatcollide::server {

// What a caller may do. The default is everything.
struct Grant {
  std::string session_prefix;
  bool read_only = false;
  // If not 0, it may change only the bodies of this owner, and their joints.
  uint64_t player = 0;

  [[nodiscard]] bool MayWrite() const { return !read_only && player == 0; }
  [[nodiscard]] bool MayEdit(uint64_t owner) const {
    return !read_only && (player == 0 || player == owner);
  }
};

struct CallContext {
  // True once the caller has gone or its deadline has passed. Asked often, from any thread.
  std::function<bool()> cancelled;
  std::optional<std::string> session_header;   // x-splatcollide-session, still percent-encoded.
  std::optional<std::string> instance_header;  // x-splatcollide-instance.
  Grant grant;
};

// The messages of one call of any kind: a unary call reads once and writes once. Both block. One
// Read and one Write may be under way together, on any threads, until Service::Call returns.
class MessageStream {
 public:
  virtual ~MessageStream() = default;

  // Replaces the contents of `request`, which has the method's input type. False once the caller
  // has finished or gone. An error ends the call with that status.
  virtual absl::StatusOr<bool> Read(google::protobuf::Message& request) = 0;
  // False once the caller has gone.
  virtual bool Write(const google::protobuf::Message& response) = 0;
  // Breaks the call off, so that a blocked Read or Write returns. Called from any thread.
  virtual void Cancel() = 0;
};

// Parses binary protobuf, first refusing bytes that would swell to far more than their own size.
absl::Status ParseRequest(std::string_view bytes, const Limits& limits,
                          google::protobuf::Message& request);

class Sessions;

// Safe to use from any number of threads.
class Service {
 public:
  // Takes the state folder, if there is one, and loads its sessions.
  static absl::StatusOr<std::unique_ptr<Service>> Create(Options options);
  static const google::protobuf::ServiceDescriptor& Descriptor();

  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  // Every call must have returned. Saves nothing.
  ~Service();

  // Runs one call of a method of Descriptor() to its end, on the caller's thread.
  absl::Status Call(const google::protobuf::MethodDescriptor& method, const CallContext& context,
                    MessageStream& stream);

  [[nodiscard]] Stats stats() const;

  // From now on new calls are kUnavailable, and so is each stream at its next message; watches end
  // at once, and clocks stop. Unary calls under way have until `deadline`.
  void Drain(std::chrono::steady_clock::time_point deadline =
                 std::chrono::steady_clock::time_point::max());
  // Saves the changed sessions that no call is changing.
  void SaveIdleSessions();
  // Stops the clocks and saves every changed session. Call it once the calls have returned.
  absl::Status Shutdown();

 private:
  explicit Service(std::unique_ptr<Sessions> sessions);

  std::unique_ptr<Sessions> sessions_;
};

}  // namespace splatcollide::server
