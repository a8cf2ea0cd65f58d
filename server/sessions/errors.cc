#include "sessions/errors.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <boost/locale/utf.hpp>
#include <new>
#include <system_error>

namespace splatcollide::server {

bool IsUtf8(absl::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* next = text.begin(); next != text.end();) {
    const utf::code_point point = utf::utf_traits<char>::decode(next, text.end());
    if (point == utf::illegal || point == utf::incomplete) return false;
  }
  return true;
}

std::string Quoted(absl::string_view text) {
  constexpr size_t kMaxBytes = 128;
  const absl::string_view shown = text.substr(0, kMaxBytes);
  return absl::StrCat("\"",
                      IsUtf8(shown) ? absl::Utf8SafeCHexEscape(shown) : absl::CHexEscape(shown),
                      shown.size() < text.size() ? "\"..." : "\"");
}

absl::Status CheckSessionName(absl::string_view name, absl::string_view field) {
  constexpr size_t kMaxBytes = 128;
  if (!name.empty() && name.size() <= kMaxBytes && IsUtf8(name)) return absl::OkStatus();
  return Invalid(field, absl::StrCat(Quoted(name), " (", name.size(), " bytes)"),
                 "a name of 1 to 128 bytes of UTF-8");
}

absl::Status Invalid(absl::string_view field, absl::string_view value, absl::string_view expected) {
  return absl::InvalidArgumentError(absl::StrCat(field, " is ", value, "; expected ", expected));
}

absl::Status Prefixed(absl::string_view prefix, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(prefix, status.message())};
}

absl::Status CheckLimit(absl::string_view what, uint64_t amount, absl::string_view name,
                        uint64_t limit) {
  if (amount <= limit) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat(what, " would be ", amount, "; the server's ", name, " is ", limit));
}

absl::Status CatchExhaustion(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the server is out of memory");
  } catch (const std::system_error& error) {
    return absl::ResourceExhaustedError(absl::StrCat("the system refused: ", error.what()));
  }
}

}  // namespace splatcollide::server
