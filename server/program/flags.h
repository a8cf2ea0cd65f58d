// The command line and the environment.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <filesystem>
#include <optional>

#include "gateway/gateway.h"
#include "http/routes.h"
#include "net/address.h"
#include "sessions/options.h"

namespace splatcollide::server {

struct Config {
  // At least one is set.
  std::optional<Address> grpc_address;
  std::optional<Address> http_address;

  Options service;
  GatewayLimits gateway;
  HttpOptions http;
  uint64_t max_grpc_connections = 4096;
  uint32_t threads = 0;  // 0 takes every core.
  std::filesystem::path token_file;
  // Both or neither.
  std::filesystem::path tls_cert;
  std::filesystem::path tls_key;
  std::chrono::milliseconds drain_delay{};
  std::chrono::milliseconds drain_timeout{};
  bool check_health = false;
  int32_t parent_pid = 0;  // 0 for none.
};

// Reads SPLATCOLLIDE_* and then the flags, which win, and sets up the log. Exits after --help,
// --version or a flag that does not parse.
absl::StatusOr<Config> ReadConfig(int argc, char** argv);

}  // namespace splatcollide::server
