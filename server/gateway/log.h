// The server's log, on standard error.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>

namespace splatcollide::server {

// `format` is text or json; `level` is debug, info, warning or error.
absl::Status ConfigureLog(const std::string& format, const std::string& level);

[[nodiscard]] bool DebugLogEnabled();

// Each message becomes exactly one line, whatever it holds.
void LogDebug(std::string_view message);
void LogInfo(std::string_view message);
void LogWarning(std::string_view message);
void LogError(std::string_view message);

// `text` as a JSON string, quotes included. If it is not UTF-8, only its ASCII survives.
std::string JsonString(std::string_view text);

}  // namespace splatcollide::server
