// What the HTTP port answers, and to whom.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gateway/gateway.h"
#include "net/address.h"
#include "net/socket.h"

namespace splatcollide::server {

struct HttpOptions {
  uint64_t max_connections = 1024;
  uint64_t max_json_bytes = 32 * kMebibyte;
  std::chrono::milliseconds timeout = std::chrono::minutes(1);
  std::vector<std::string> allowed_origins;  // In lower case; "*" allows all.
  std::vector<std::string> allowed_hosts;    // In lower case and without ports; "*" allows all.
  std::filesystem::path viewer_dir;
  std::filesystem::path viewer_splats;  // Empty for none.
  std::string viewer_splats_session;    // Empty leaves it to the viewer.
};

struct Site {
  Gateway& gateway;
  HttpOptions options;
  Address address;
  std::optional<TlsIdentity> tls;
};

// Returns at once, and answers requests until the connection ends. The site must last until the
// socket has been dropped.
void ServeConnection(const Site& site, const std::shared_ptr<Socket>& socket);

}  // namespace splatcollide::server
