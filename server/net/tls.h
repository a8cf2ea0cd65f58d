// The server's certificate, for both ports.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <memory>
#include <string>

namespace boost::asio::ssl {
class context;
}

namespace splatcollide::server {

// A certificate chain with its key, checked to belong together.
struct TlsIdentity {
  static absl::StatusOr<TlsIdentity> Load(const std::filesystem::path& certificate_file,
                                          const std::filesystem::path& key_file);

  std::string certificate_pem;
  std::string key_pem;
  std::shared_ptr<boost::asio::ssl::context> context;
};

}  // namespace splatcollide::server
