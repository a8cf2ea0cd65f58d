#include "gateway/log.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <memory>

#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

struct Log {
  Log() { SetPattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v"); }
  void SetPattern(const char* pattern) {
    logger.set_pattern(pattern, spdlog::pattern_time_type::utc);
  }

  spdlog::logger logger{"server", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  bool json = false;
};

// Never destroyed, because gRPC's threads may log while the process exits.
Log& TheLog() {
  static Log& log = *new Log;
  return log;
}

void Write(spdlog::level::level_enum level, std::string_view message) {
  Log& log = TheLog();
  if (!log.logger.should_log(level)) return;
  std::string line = log.json ? JsonString(message) : std::string(message);
  std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
  log.logger.log(level, spdlog::string_view_t(line));
}

}  // namespace

absl::Status ConfigureLog(const std::string& format, const std::string& level) {
  if (format != "text" && format != "json") {
    return Invalid("--log_format", Quoted(format), "text or json");
  }
  if (level != "debug" && level != "info" && level != "warning" && level != "error") {
    return Invalid("--log_level", Quoted(level), "debug, info, warning or error");
  }
  Log& log = TheLog();
  log.logger.set_level(spdlog::level::from_str(level));
  log.json = format == "json";
  if (log.json) log.SetPattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})");
  return absl::OkStatus();
}

bool DebugLogEnabled() { return TheLog().logger.should_log(spdlog::level::debug); }

void LogDebug(std::string_view message) { Write(spdlog::level::debug, message); }
void LogInfo(std::string_view message) { Write(spdlog::level::info, message); }
void LogWarning(std::string_view message) { Write(spdlog::level::warn, message); }
void LogError(std::string_view message) { Write(spdlog::level::err, message); }

std::string JsonString(std::string_view text) {
  const bool utf8 = IsUtf8({text.data(), text.size()});
  std::string json = "\"";
  for (const char byte : text) {
    if (!utf8 && !absl::ascii_isascii(byte)) {
      json += "\\ufffd";
    } else if (absl::ascii_iscntrl(byte)) {
      absl::StrAppendFormat(&json, "\\u%04x", byte);
    } else {
      if (byte == '"' || byte == '\\') json += '\\';
      json += byte;
    }
  }
  return json + '"';
}

}  // namespace splatcollide::server
