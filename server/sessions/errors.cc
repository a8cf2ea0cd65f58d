#include "sessions/errors.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/stubs/common.h>

namespace splatcollide::server {
namespace {

// Debian's Abseil has a string_view of its own.
absl::string_view View(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::string Quoted(std::string_view text) {
  constexpr size_t kMaxBytes = 128;
  const std::string_view shown = text.substr(0, kMaxBytes);
  return absl::StrCat(
      "\"", IsUtf8(shown) ? absl::Utf8SafeCHexEscape(View(shown)) : absl::CHexEscape(View(shown)),
      shown.size() < text.size() ? "\"..." : "\"");
}

bool IsUtf8(std::string_view text) {
  return google::protobuf::internal::IsStructurallyValidUTF8(text.data(),
                                                             static_cast<int>(text.size()));
}

absl::Status Invalid(std::string_view field, std::string_view value, std::string_view expected) {
  return absl::InvalidArgumentError(
      absl::StrCat(View(field), " is ", View(value), "; expected ", View(expected)));
}

absl::Status Prefixed(std::string_view prefix, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(View(prefix), status.message())};
}

absl::Status CheckLimit(std::string_view what, uint64_t amount, std::string_view name,
                        uint64_t limit) {
  if (amount <= limit) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      View(what), " would be ", amount, "; the server's ", View(name), " is ", limit));
}

}  // namespace splatcollide::server
