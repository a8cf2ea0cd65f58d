#include "gateway/tokens.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <string>

#include "sessions/errors.h"

namespace splatcollide::server {

Tokens::Digest Tokens::DigestOf(std::string_view token) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

// Snapshots hold the result, so it must stay as it is, and it is no part of the token's digest.
uint64_t Tokens::PlayerOf(std::string_view token) {
  const Digest digest = DigestOf(std::string("splatcollide player\n").append(token));
  uint64_t player = 0;
  std::memcpy(&player, digest.data(), sizeof(player));
  return std::max<uint64_t>(player, 1);
}

absl::Status Tokens::AddLine(std::string_view line) {
  const std::vector<std::string> words =
      absl::StrSplit(std::string(line), absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
  if (words.empty() || words[0][0] == '#') return absl::OkStatus();
  if (!std::ranges::all_of(words[0], absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("a token must be printable ASCII");
  }
  if (words[0] == "read-only" || words[0] == "play" || words[0].starts_with("prefix=")) {
    return absl::InvalidArgumentError("the token must come before its options");
  }

  Entry entry{.digest = DigestOf(words[0])};
  for (size_t i = 1; i < words.size() && words[i][0] != '#'; ++i) {
    if (words[i] == "read-only") {
      entry.grant.read_only = true;
    } else if (words[i] == "play") {
      entry.grant.player = PlayerOf(words[0]);
    } else if (words[i].starts_with("prefix=") && entry.grant.session_prefix.empty()) {
      std::string& prefix = entry.grant.session_prefix;
      if (!absl::CUnescape(absl::StripPrefix(words[i], "prefix="), &prefix) || prefix.empty()) {
        return absl::InvalidArgumentError(
            R"(prefix= needs the start of session names, with \040 for a space and \\ for \)");
      }
    } else {
      return absl::InvalidArgumentError(absl::StrCat(
          "word ", i + 1, " is unexpected; write TOKEN [prefix=PREFIX] [read-only|play]"));
    }
  }
  if (entry.grant.read_only && entry.grant.player != 0) {
    return absl::InvalidArgumentError("a token is either read-only or for play, not both");
  }
  if (std::ranges::find(entries_, entry.digest, &Entry::digest) != entries_.end()) {
    return absl::InvalidArgumentError("an earlier line has the same token");
  }
  if (entries_.size() == kMaxTokens) {
    return absl::InvalidArgumentError(absl::StrCat("more than ", kMaxTokens, " tokens"));
  }
  entries_.push_back(std::move(entry));
  return absl::OkStatus();
}

absl::StatusOr<Tokens> Tokens::Parse(std::string_view text) {
  if (text.size() > kMaxFileBytes) {
    return absl::InvalidArgumentError(absl::StrCat("larger than ", kMaxFileBytes, " bytes"));
  }
  Tokens tokens;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    RETURN_IF_ERROR(Prefixed(absl::StrCat("line ", number, ": "), tokens.AddLine(line)));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  if (tokens.entries_.empty()) return absl::InvalidArgumentError("no token; expected one a line");
  return tokens;
}

absl::StatusOr<Tokens> Tokens::Load(const std::filesystem::path& path) {
  const std::string source = "--token_file=" + path.string();
  std::ifstream file(path, std::ios::binary);
  std::string text(kMaxFileBytes + 1, '\0');
  if (file) file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) return absl::ErrnoToStatus(errno, source);
  text.resize(file.gcount());
  absl::StatusOr<Tokens> tokens = Parse(text);
  if (tokens.ok()) return tokens;
  return Prefixed(source + ": ", tokens.status());
}

absl::StatusOr<Grant> Tokens::Authenticate(std::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  const absl::string_view header(authorization.data(), authorization.size());
  if (!absl::StartsWithIgnoreCase(header, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs a token; send the header \"authorization: Bearer TOKEN\"");
  }
  const absl::string_view token = absl::StripAsciiWhitespace(header.substr(kScheme.size()));
  const Digest digest = DigestOf({token.data(), token.size()});
  const Entry* match = nullptr;
  for (const Entry& entry : entries_) {
    if (CRYPTO_memcmp(entry.digest.data(), digest.data(), digest.size()) == 0) match = &entry;
  }
  if (match == nullptr) return absl::UnauthenticatedError("this server does not accept the token");
  return match->grant;
}

}  // namespace splatcollide::server
