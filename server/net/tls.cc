#include "net/tls.h"

#include <absl/strings/str_cat.h>

#include <boost/asio/ssl/context.hpp>
#include <fstream>
#include <sstream>

namespace splatcollide::server {
namespace {

using Context = boost::asio::ssl::context;

// `error` is a code of OpenSSL's, which may wrap one of the system's.
absl::Status Unusable(const char* flag, const std::filesystem::path& file, unsigned error,
                      const char* expected) {
  const std::string source = absl::StrCat(flag, "=", file.string());
  if (ERR_SYSTEM_ERROR(error)) return absl::ErrnoToStatus(ERR_GET_REASON(error), source);
  const char* reason = ERR_reason_error_string(error);
  return absl::InvalidArgumentError(
      absl::StrCat(source, ": ", reason != nullptr ? reason : "unusable", "; expected ", expected));
}

std::string Contents(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

}  // namespace

absl::StatusOr<TlsIdentity> TlsIdentity::Load(const std::filesystem::path& certificate_file,
                                              const std::filesystem::path& key_file) {
  const auto context = std::make_shared<Context>(Context::tls_server);
  context->set_options(Context::no_sslv3 | Context::no_tlsv1 | Context::no_tlsv1_1 |
                       SSL_OP_NO_RENEGOTIATION);
  // A server has no one to ask for a pass phrase.
  context->set_password_callback([](size_t, Context::password_purpose) { return std::string(); });

  boost::system::error_code error;
  context->use_certificate_chain_file(certificate_file, error);
  if (error) {
    return Unusable("--tls_cert", certificate_file, error.value(), "a certificate chain in PEM");
  }
  context->use_private_key_file(key_file, Context::pem, error);
  // Loading compares the two only if they are of one algorithm.
  if (error || SSL_CTX_check_private_key(context->native_handle()) != 1) {
    return Unusable("--tls_key", key_file, error ? error.value() : ERR_get_error(),
                    "the certificate's key, in PEM and unencrypted");
  }
  return TlsIdentity{Contents(certificate_file), Contents(key_file), context};
}

}  // namespace splatcollide::server
