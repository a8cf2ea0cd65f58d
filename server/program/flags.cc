#include "program/flags.h"

#include <absl/flags/flag.h>
#include <absl/flags/parse.h>
#include <absl/flags/reflection.h>
#include <absl/flags/usage_config.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <absl/time/time.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "gateway/log.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

// Far above any real limit, and low enough that no product of a limit overflows.
constexpr uint64_t kLargestLimit = uint64_t{1} << 50U;
constexpr std::pair<const char*, unsigned> kByteUnits[] = {{"GiB", 30}, {"MiB", 20}, {"KiB", 10}};

struct Count {
  uint64_t value;
};

bool AbslParseFlag(absl::string_view text, Count* count, std::string* error) {
  *error = "expected a whole number from 1 to 2^50";
  return absl::SimpleAtoi(text, &count->value) && count->value > 0 && count->value <= kLargestLimit;
}

std::string AbslUnparseFlag(Count count) { return absl::StrCat(count.value); }

struct Bytes {
  uint64_t value;
};

bool AbslParseFlag(absl::string_view text, Bytes* bytes, std::string* error) {
  *error = "expected a positive size such as 1048576, 512MiB or 4GiB";
  unsigned shift = 0;
  for (const auto& [unit, unit_shift] : kByteUnits) {
    if (shift == 0 && absl::ConsumeSuffix(&text, unit)) shift = unit_shift;
  }
  uint64_t number = 0;
  if (!absl::SimpleAtoi(text, &number) || number > kLargestLimit >> shift) return false;
  bytes->value = number << shift;
  return number > 0;
}

std::string AbslUnparseFlag(Bytes bytes) {
  for (const auto& [unit, shift] : kByteUnits) {
    if (bytes.value % (uint64_t{1} << shift) == 0) return absl::StrCat(bytes.value >> shift, unit);
  }
  return absl::StrCat(bytes.value);
}

struct Time {
  std::chrono::milliseconds value;
};

bool AbslParseFlag(absl::string_view text, Time* time, std::string* error) {
  *error = "expected 0 or a time of up to a year, such as 250ms, 30s, 5m or 1h";
  absl::Duration duration;
  if (!absl::ParseDuration(text, &duration) || duration < absl::ZeroDuration() ||
      duration > absl::Hours(24 * 366)) {
    return false;
  }
  time->value = absl::ToChronoMilliseconds(absl::Ceil(duration, absl::Milliseconds(1)));
  return true;
}

std::string AbslUnparseFlag(Time time) {
  return absl::FormatDuration(absl::FromChrono(time.value));
}

}  // namespace
}  // namespace splatcollide::server

namespace sc = splatcollide::server;

ABSL_FLAG(std::string, grpc, "127.0.0.1:50051", "HOST:PORT or unix:PATH for gRPC; empty for none");
ABSL_FLAG(std::string, http, "127.0.0.1:8080",
          "HOST:PORT or unix:PATH for Connect, the viewer, health and metrics; empty for none");
ABSL_FLAG(uint32_t, threads, 0, "The most threads that one large call uses; 0 for every core");
ABSL_FLAG(std::string, log_format, "text", "text or json");
ABSL_FLAG(std::string, log_level, "info", "debug (a line for each call), info, warning or error");
ABSL_FLAG(bool, check_health, false, "Ask a running server if it is well, and exit 0 if so");
ABSL_FLAG(int32_t, parent_pid, 0, "Stop once this process is no longer the parent; 0 for never");

ABSL_FLAG(std::string, state_dir, "", "The folder in which sessions are saved; empty saves none");
ABSL_FLAG(sc::Time, save_interval, {sc::Options().save_interval},
          "How often changed sessions are saved; 0 for never");
ABSL_FLAG(sc::Time, idle_timeout, {sc::Options().idle_timeout},
          "How long an unused session stays in memory; 0 for ever");
ABSL_FLAG(sc::Time, drain_delay, {}, "How long to keep serving after SIGTERM fails readiness");
ABSL_FLAG(sc::Time, drain_timeout, {std::chrono::seconds(5)},
          "How long calls under way may then take to finish");

ABSL_FLAG(std::string, token_file, "",
          "Lines of TOKEN [prefix=PREFIX] [read-only]; SIGHUP reads it again");
ABSL_FLAG(std::string, tls_cert, "", "A PEM certificate chain; turns on TLS for both ports");
ABSL_FLAG(std::string, tls_key, "", "The certificate's PEM key");
ABSL_FLAG(
    std::vector<std::string>, allowed_origins, {},
    "Web origins that may call, such as http://localhost:5173, with commas between; * for all");
ABSL_FLAG(std::vector<std::string>, allowed_hosts, {},
          "Names to accept in the Host header beside localhost, with commas between; * for all");
ABSL_FLAG(std::string, viewer_dir, "", "The viewer's files; by default found beside the program");
ABSL_FLAG(std::string, viewer_splats, "", "A splat file for the viewer to draw");
ABSL_FLAG(std::string, viewer_splats_session, "", "The session that those splats belong to");
ABSL_FLAG(sc::Time, http_timeout, {sc::HttpOptions().timeout},
          "How long an HTTP client may be idle or stalled");

ABSL_FLAG(sc::Count, max_frame_pixels, {sc::Limits().max_frame_pixels}, "Pixels in a frame");
ABSL_FLAG(sc::Count, max_batch_rows, {sc::Limits().max_batch_rows}, "Rows in a batch");
ABSL_FLAG(sc::Count, max_bodies, {sc::Limits().max_bodies}, "Bodies in a session");
ABSL_FLAG(sc::Count, max_joints, {sc::Limits().max_joints}, "Joints in a session");
ABSL_FLAG(sc::Count, max_shapes, {sc::Limits().max_shapes}, "Registered shapes in a session");
ABSL_FLAG(sc::Count, max_hull_points, {sc::Limits().max_hull_points}, "Hull points in a request");
ABSL_FLAG(sc::Count, max_work_per_call, {sc::Limits().max_work_per_call},
          "Bodies' parts times substeps, or convex parts tested, in a call");
ABSL_FLAG(sc::Count, max_sessions, {sc::Limits().max_sessions}, "Sessions in memory");
ABSL_FLAG(sc::Count, max_streams, {sc::Limits().max_streams}, "Open streams");
ABSL_FLAG(sc::Count, max_calls_per_session, {sc::Limits().max_calls_per_session},
          "Calls and streams under way in a session");
ABSL_FLAG(sc::Count, max_calls, {sc::GatewayLimits().max_calls}, "Calls and streams under way");
ABSL_FLAG(sc::Count, max_grpc_connections, {sc::Config().max_grpc_connections}, "gRPC connections");
ABSL_FLAG(sc::Count, max_http_connections, {sc::HttpOptions().max_connections}, "HTTP connections");
ABSL_FLAG(sc::Bytes, max_session_bytes, {sc::Limits().max_session_bytes}, "Memory of a session");
ABSL_FLAG(sc::Bytes, max_total_bytes, {sc::Limits().max_total_bytes}, "Memory of all sessions");
ABSL_FLAG(sc::Bytes, max_buffered_bytes, {sc::GatewayLimits().max_buffered_bytes},
          "Requests of over 1 MiB being handled, together");
ABSL_FLAG(sc::Bytes, max_json_bytes, {sc::HttpOptions().max_json_bytes}, "A request in JSON");

namespace splatcollide::server {
namespace {

// Ours, without those of the libraries, in order of name.
std::vector<absl::CommandLineFlag*> OwnFlags() {
  const std::string file = absl::GetFlagReflectionHandle(FLAGS_grpc).Filename();
  std::vector<absl::CommandLineFlag*> flags;
  for (const auto& [name, flag] : absl::GetAllFlags()) {
    if (flag->Filename() == file) flags.push_back(flag);
  }
  std::ranges::sort(flags, {}, &absl::CommandLineFlag::Name);
  return flags;
}

// Abseil's own help would exit with an error, under the name of this source file.
[[noreturn]] void ExitWithHelp() {
  std::cout
      << "usage: splatcollide-server [--FLAG=VALUE]...\n\n"
         "Collision queries and physics against streamed depth. Each flag can also be set as\n"
         "an environment variable: SPLATCOLLIDE_STATE_DIR for --state_dir, and so on.\n\n";
  for (const absl::CommandLineFlag* flag : OwnFlags()) {
    std::cout << "  --" << flag->Name() << "=" << flag->DefaultValue() << "\n      " << flag->Help()
              << "\n";
  }
  std::exit(EXIT_SUCCESS);
}

absl::Status ReadEnvironment() {
  for (absl::CommandLineFlag* flag : OwnFlags()) {
    const std::string name = "SPLATCOLLIDE_" + absl::AsciiStrToUpper(flag->Name());
    const char* value = std::getenv(name.c_str());
    if (std::string error; value != nullptr && !flag->ParseFrom(value, &error)) {
      return absl::InvalidArgumentError(absl::StrCat(name, ": ", error));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Address>> OptionalAddress(const char* flag, const std::string& text) {
  if (text.empty()) return std::optional<Address>();
  const absl::StatusOr<Address> address = Address::Parse(text);
  if (address.ok()) return std::optional(*address);
  return Prefixed(absl::StrCat(flag, "=", text, ": "), address.status());
}

// Where an installation has it, or else where a checkout builds it.
std::filesystem::path DefaultViewerDir() {
  std::error_code error;
  const std::filesystem::path bin =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  std::filesystem::path installed = bin / "../share/splatcollide/viewer";
  if (std::filesystem::is_directory(installed, error)) return installed;
  return bin / "../../../client/typescript/dist/viewer";
}

std::vector<std::string> Normalised(std::vector<std::string> names) {
  for (std::string& name : names) {
    name = absl::AsciiStrToLower(absl::StripSuffix(absl::StripAsciiWhitespace(name), "/"));
  }
  return names;
}

absl::StatusOr<HttpOptions> ReadHttpOptions() {
  HttpOptions http{.max_connections = absl::GetFlag(FLAGS_max_http_connections).value,
                   .max_json_bytes = absl::GetFlag(FLAGS_max_json_bytes).value,
                   .timeout = absl::GetFlag(FLAGS_http_timeout).value,
                   .allowed_origins = Normalised(absl::GetFlag(FLAGS_allowed_origins)),
                   .allowed_hosts = Normalised(absl::GetFlag(FLAGS_allowed_hosts)),
                   .viewer_dir = absl::GetFlag(FLAGS_viewer_dir),
                   .viewer_splats = absl::GetFlag(FLAGS_viewer_splats),
                   .viewer_splats_session = absl::GetFlag(FLAGS_viewer_splats_session)};
  if (http.timeout.count() == 0) return Invalid("--http_timeout", "0", "a positive time");
  for (const std::string& origin : http.allowed_origins) {
    const size_t scheme_end = origin.find("://");
    if (origin != "*" && (scheme_end == std::string::npos ||
                          origin.find_first_of("/*", scheme_end + 3) != std::string::npos)) {
      return Invalid("an entry of --allowed_origins", Quoted(origin), "SCHEME://HOST[:PORT] or *");
    }
  }
  for (const std::string& host : http.allowed_hosts) {
    if (host != "*" && host.find_first_of(":/*") != std::string::npos) {
      return Invalid("an entry of --allowed_hosts", Quoted(host), "a name without a port, or *");
    }
  }
  std::error_code error;
  if (http.viewer_dir.empty()) {
    http.viewer_dir = DefaultViewerDir();
  } else if (!std::filesystem::is_directory(http.viewer_dir, error)) {
    return Invalid("--viewer_dir", http.viewer_dir.string(), "a folder");
  }
  if (!http.viewer_splats.empty() && !std::filesystem::is_regular_file(http.viewer_splats, error)) {
    return Invalid("--viewer_splats", http.viewer_splats.string(), "a file");
  }
  if (!http.viewer_splats_session.empty()) {
    RETURN_IF_ERROR(
        Prefixed("--viewer_splats_session: ", CheckSessionName(http.viewer_splats_session)));
  }
  return http;
}

Options ReadServiceOptions() {
  return {.limits = {.max_frame_pixels = absl::GetFlag(FLAGS_max_frame_pixels).value,
                     .max_batch_rows = absl::GetFlag(FLAGS_max_batch_rows).value,
                     .max_bodies = absl::GetFlag(FLAGS_max_bodies).value,
                     .max_joints = absl::GetFlag(FLAGS_max_joints).value,
                     .max_shapes = absl::GetFlag(FLAGS_max_shapes).value,
                     .max_hull_points = absl::GetFlag(FLAGS_max_hull_points).value,
                     .max_work_per_call = absl::GetFlag(FLAGS_max_work_per_call).value,
                     .max_sessions = absl::GetFlag(FLAGS_max_sessions).value,
                     .max_streams = absl::GetFlag(FLAGS_max_streams).value,
                     .max_calls_per_session = absl::GetFlag(FLAGS_max_calls_per_session).value,
                     .max_session_bytes = absl::GetFlag(FLAGS_max_session_bytes).value,
                     .max_total_bytes = absl::GetFlag(FLAGS_max_total_bytes).value},
          .state_dir = absl::GetFlag(FLAGS_state_dir),
          .save_interval = absl::GetFlag(FLAGS_save_interval).value,
          .idle_timeout = absl::GetFlag(FLAGS_idle_timeout).value};
}

}  // namespace

absl::StatusOr<Config> ReadConfig(int argc, char** argv) {
  absl::FlagsUsageConfig usage;
  usage.version_string = [] { return "splatcollide-server " SPLATCOLLIDE_VERSION "\n"; };
  absl::SetFlagsUsageConfig(usage);
  if (std::any_of(argv, argv + argc, [](std::string_view argument) {
        return argument == "--help" || argument == "-h";
      })) {
    ExitWithHelp();
  }
  RETURN_IF_ERROR(ReadEnvironment());
  const std::vector<char*> others = absl::ParseCommandLine(argc, argv);
  RETURN_IF_ERROR(ConfigureLog(absl::GetFlag(FLAGS_log_format), absl::GetFlag(FLAGS_log_level)));
  if (others.size() > 1) return Invalid("an argument", Quoted(others[1]), "--FLAG=VALUE");

  Config config{.service = ReadServiceOptions(),
                .gateway = {.max_calls = absl::GetFlag(FLAGS_max_calls).value,
                            .max_buffered_bytes = absl::GetFlag(FLAGS_max_buffered_bytes).value},
                .max_grpc_connections = absl::GetFlag(FLAGS_max_grpc_connections).value,
                .threads = absl::GetFlag(FLAGS_threads),
                .token_file = absl::GetFlag(FLAGS_token_file),
                .tls_cert = absl::GetFlag(FLAGS_tls_cert),
                .tls_key = absl::GetFlag(FLAGS_tls_key),
                .drain_delay = absl::GetFlag(FLAGS_drain_delay).value,
                .drain_timeout = absl::GetFlag(FLAGS_drain_timeout).value,
                .check_health = absl::GetFlag(FLAGS_check_health),
                .parent_pid = absl::GetFlag(FLAGS_parent_pid)};
  ASSIGN_OR_RETURN(config.grpc_address, OptionalAddress("--grpc", absl::GetFlag(FLAGS_grpc)));
  ASSIGN_OR_RETURN(config.http_address, OptionalAddress("--http", absl::GetFlag(FLAGS_http)));
  ASSIGN_OR_RETURN(config.http, ReadHttpOptions());
  if (!config.grpc_address && !config.http_address) {
    return absl::InvalidArgumentError("--grpc and --http are both empty; expected at least one");
  }
  if (config.tls_cert.empty() != config.tls_key.empty()) {
    return absl::InvalidArgumentError("--tls_cert and --tls_key go together; only one is set");
  }
  return config;
}

}  // namespace splatcollide::server
