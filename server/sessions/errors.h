// Errors that name the field, the value and what is expected.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include <cstdint>
#include <string>
#include <utility>

#define RETURN_IF_ERROR(expression)                           \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

#define SPLATCOLLIDE_JOIN_NOW(a, b) a##b
#define SPLATCOLLIDE_JOIN(a, b) SPLATCOLLIDE_JOIN_NOW(a, b)
#define SPLATCOLLIDE_ASSIGN_THROUGH(result, target, expression) \
  auto result = (expression);                                   \
  if (!result.ok()) return std::move(result).status();          \
  target = *std::move(result)
// Several statements, so it needs braces around it after an `if`.
#define ASSIGN_OR_RETURN(target, expression) \
  SPLATCOLLIDE_ASSIGN_THROUGH(SPLATCOLLIDE_JOIN(result_, __LINE__), target, expression)

namespace splatcollide::server {

bool IsUtf8(absl::string_view text);
// A user's text in quotes, escaped and cut short, so that it is safe in a message or a log line.
std::string Quoted(absl::string_view text);
// 1 to 128 bytes of UTF-8.
absl::Status CheckSessionName(absl::string_view name, absl::string_view field = "session");

// "FIELD is VALUE; expected EXPECTED".
absl::Status Invalid(absl::string_view field, absl::string_view value, absl::string_view expected);
// The same code, with `prefix` before the message.
absl::Status Prefixed(absl::string_view prefix, const absl::Status& status);
// kResourceExhausted if `amount` exceeds the limit called `name`.
absl::Status CheckLimit(absl::string_view what, uint64_t amount, absl::string_view name,
                        uint64_t limit);
// Turns a failure to get memory or a thread into kResourceExhausted.
absl::Status CatchExhaustion(absl::FunctionRef<absl::Status()> work);

}  // namespace splatcollide::server
