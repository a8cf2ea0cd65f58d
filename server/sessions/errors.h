// Errors that name the field, the value and what is expected.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <string>
#include <string_view>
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

// A user's text in quotes, escaped and cut short, so that it is safe in a message or a log line.
std::string Quoted(std::string_view text);
bool IsUtf8(std::string_view text);

// "FIELD is VALUE; expected EXPECTED".
absl::Status Invalid(std::string_view field, std::string_view value, std::string_view expected);
// The same code, with `prefix` before the message.
absl::Status Prefixed(std::string_view prefix, const absl::Status& status);
// kResourceExhausted if `amount` exceeds the limit called `name`.
absl::Status CheckLimit(std::string_view what, uint64_t amount, std::string_view name,
                        uint64_t limit);

}  // namespace splatcollide::server
