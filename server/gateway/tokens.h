// Bearer tokens.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <filesystem>
#include <string_view>
#include <vector>

#include "service/service.h"

namespace splatcollide::server {

class Tokens {
 public:
  static constexpr size_t kMaxFileBytes = size_t{1} << 20U;
  static constexpr size_t kMaxTokens = 1000;

  // Reads lines of the form `TOKEN [prefix=PREFIX] [read-only|play]`. Errors give the line's number
  // and never its text, any word of which may be a secret.
  static absl::StatusOr<Tokens> Parse(std::string_view text);
  static absl::StatusOr<Tokens> Load(const std::filesystem::path& path);

  // What the value of an Authorization header allows. The time taken says nothing about the tokens.
  [[nodiscard]] absl::StatusOr<Grant> Authenticate(std::string_view authorization) const;

  [[nodiscard]] size_t size() const { return entries_.size(); }

 private:
  // Digests all have one length, so comparing them hides even the length of a token.
  using Digest = std::array<unsigned char, 32>;
  struct Entry {
    Digest digest;
    Grant grant;
  };

  static Digest DigestOf(std::string_view token);
  static uint64_t PlayerOf(std::string_view token);
  absl::Status AddLine(std::string_view line);

  std::vector<Entry> entries_;
};

}  // namespace splatcollide::server
