// gRPC's health and reflection services. The library's own cannot ask for a token or bound their
// streams, and its health service has no descriptor for tools such as grpcurl to find.
#pragma once

#include <absl/status/status.h>

#include <array>
#include <atomic>

#include "gateway/gateway.h"

namespace splatcollide::server {

// Open to all, and outside max_calls, so that a busy server still answers its probes.
class Health {
 public:
  explicit Health(const Gateway& gateway) : gateway_(gateway) {}

  static const google::protobuf::ServiceDescriptor& Descriptor();
  absl::Status Call(const google::protobuf::MethodDescriptor& method, const Caller& caller,
                    MessageStream& stream);

 private:
  const Gateway& gateway_;
  std::atomic<int> calls_ = 0;
};

// The two versions differ only in name.
inline constexpr std::array kReflectionServiceNames = {"grpc.reflection.v1.ServerReflection",
                                                       "grpc.reflection.v1alpha.ServerReflection"};

const google::protobuf::ServiceDescriptor& ReflectionDescriptor();
absl::Status Reflect(Gateway& gateway, const Caller& caller, MessageStream& stream);

}  // namespace splatcollide::server
