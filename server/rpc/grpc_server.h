// The gRPC listener.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>

#include "gateway/gateway.h"
#include "net/address.h"
#include "net/tls.h"

namespace splatcollide::server {

// Sends what the gRPC and protobuf libraries report to our log, in its format.
void CaptureLibraryLogs();

// Serves the service, health and reflection.
class GrpcServer {
 public:
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(Address address,
                                                           const std::optional<TlsIdentity>& tls,
                                                           uint64_t max_connections,
                                                           Gateway& gateway);
  // Cancels the calls that remain, and returns when they have.
  ~GrpcServer();

  // With the real port.
  [[nodiscard]] const Address& address() const { return address_; }

 private:
  struct State;

  GrpcServer(const Address& address, std::unique_ptr<State> state);

  Address address_;
  std::unique_ptr<State> state_;
};

}  // namespace splatcollide::server
