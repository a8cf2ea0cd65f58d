#include "scan/flags.h"

#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "scan/files.h"
#include "scan/splat_file.h"

ABSL_FLAG(std::string, grpc, "127.0.0.1:50051", "The server's address.");
ABSL_FLAG(std::string, session, "", "The session to fill; by default the file's stem.");
ABSL_FLAG(std::string, up, "",
          "Up, as x, y, z, -x, -y, -z or a vector such as 0,-1,0.2; by default it is estimated.");
ABSL_FLAG(std::string, from, "auto", "The side to scan from: inside, outside or auto.");
ABSL_FLAG(std::string, cameras, "",
          "A 3DGS cameras.json or nerfstudio transforms.json to take the views from.");
ABSL_FLAG(std::string, dataparser_transforms, "",
          "nerfstudio's dataparser_transforms.json, which moves --cameras into the splats' frame.");
ABSL_FLAG(float, radius, 0,
          "Leave out splats this far from the middle, in scene units; 0 finds the background.");
ABSL_FLAG(std::string, start, "",
          "Where to start walking, as X,Y,Z on or above the floor; by default it is chosen.");
ABSL_FLAG(float, reach, 0, "Walk no further than this from the start, in scene units; 0 walks on.");
ABSL_FLAG(std::string, report, "", "Draw the floor, its gaps and the views in this PNG file.");
ABSL_FLAG(std::optional<int>, max_views, std::nullopt,
          "The most views to render; by default 3000 of a place, and otherwise 200.");
ABSL_FLAG(std::optional<int>, resolution, std::nullopt,
          "Pixels along the longer side of a view; by default 400 in a place, and otherwise 640.");
ABSL_FLAG(float, units_per_meter, 0, "Scene units in one metre; 0 keeps the session's.");
ABSL_FLAG(float, voxel_size, 0,
          "The spacing of the surface, in scene units; 0 suits the scene and the memory.");
ABSL_FLAG(bool, replace, false, "Forget the session's surface first, instead of adding to it.");
ABSL_FLAG(int, lod, -1, "A streamed SOG's level of detail, where 0 is the finest; -1 chooses one.");
ABSL_FLAG(std::string, write_ply, "", "Write the splats to this plain PLY file, and scan nothing.");
ABSL_FLAG(std::string, token_file, "", "A file that holds the token; or set SPLATCOLLIDE_TOKEN.");
ABSL_FLAG(bool, tls, false, "Use TLS, trusting the system's authorities.");
ABSL_FLAG(std::string, tls_ca, "", "Use TLS, trusting this PEM certificate.");
ABSL_FLAG(int, threads, 0, "Threads to render with; 0 uses every core.");
ABSL_FLAG(bool, quiet, false, "Print only warnings, errors and the guess at up.");

namespace splatcollide::scan {
namespace {

constexpr char kUsage[] = "splatcollide-scan FILE --grpc=ADDR --session=NAME [--up=z]";

template <typename Flag, typename T>
absl::Status CheckRange(const absl::Flag<Flag>& flag, T low, T high) {
  const T value = std::optional<T>(absl::GetFlag(flag)).value_or(low);
  if (value >= low && value <= high) return absl::OkStatus();
  return Invalid("--", flag.Name(), " is ", value, "; expected ", low, " to ", high);
}

std::optional<glm::vec3> ParseVector(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ',');
  glm::vec3 vector(0);
  bool valid = parts.size() == 3;
  for (int i = 0; valid && i < 3; ++i) {
    valid = absl::SimpleAtof(parts[i], &vector[i]) && std::abs(vector[i]) <= 1e9F;
  }
  return valid ? std::optional(vector) : std::nullopt;
}

absl::StatusOr<glm::vec3> ParseUp(const std::string& text) {
  const std::string lower = absl::AsciiStrToLower(text);
  absl::string_view axis = lower;
  const bool negative = absl::ConsumePrefix(&axis, "-");
  if (!negative) absl::ConsumePrefix(&axis, "+");
  glm::vec3 up(0);
  if (axis == "x" || axis == "y" || axis == "z") {
    up[axis[0] - 'x'] = negative ? -1 : 1;
    return up;
  }
  up = ParseVector(text).value_or(up);
  if (std::isnormal(glm::length(up))) return glm::normalize(up);
  return Invalid("--up is ", Quote(text), "; expected x, y, z, -x, -y, -z or a vector like 0,-1,0");
}

// The first word of the first line that is no comment, so that a server's token file serves too.
absl::StatusOr<std::string> ReadToken(const std::string& path) {
  if (path.empty()) {
    const char* token = std::getenv("SPLATCOLLIDE_TOKEN");
    return token == nullptr ? "" : token;
  }
  const auto text = ReadTextFile(path);
  if (!text.ok()) return AboutFile(path, text.status());
  std::istringstream lines(*text);
  for (std::string word, rest; lines >> word; std::getline(lines, rest)) {
    if (word[0] != '#') return word;
  }
  return Invalid(path, ": the file holds no token");
}

absl::StatusOr<client::ConnectOptions> ParseConnection() {
  const auto token = ReadToken(absl::GetFlag(FLAGS_token_file));
  if (!token.ok()) return token.status();
  client::ConnectOptions options{.token = *token};
  options.timeout = std::chrono::minutes(5);  // Finding a place to stand meshes the whole scene.
  if (absl::GetFlag(FLAGS_tls)) options.tls.emplace();
  if (const std::string path = absl::GetFlag(FLAGS_tls_ca); !path.empty()) {
    const auto pem = ReadTextFile(path);
    if (!pem.ok()) return AboutFile(path, pem.status());
    if (!absl::StrContains(*pem, "-----BEGIN")) return Invalid(path, ": expected PEM text");
    options.tls = {.root_certificates = *pem};
  }
  return options;
}

absl::StatusOr<SurveyHints> ParseHints() {
  SurveyHints hints;
  if (const std::string text = absl::GetFlag(FLAGS_up); !text.empty()) {
    const auto up = ParseUp(text);
    if (!up.ok()) return up.status();
    hints.up = *up;
  }
  const std::string from = absl::GetFlag(FLAGS_from);
  if (from == "inside") hints.side = Side::kInside;
  if (from == "outside") hints.side = Side::kOutside;
  if (!hints.side && from != "auto") {
    return Invalid("--from is ", Quote(from), "; expected inside, outside or auto");
  }
  if (hints.side && !absl::GetFlag(FLAGS_cameras).empty()) {
    return Invalid("--from chooses views and --cameras gives them; pass only one");
  }
  return hints;
}

absl::StatusOr<std::optional<glm::vec3>> ParseStart(const SurveyHints& hints) {
  const std::string text = absl::GetFlag(FLAGS_start);
  if (hints.side == Side::kOutside && (!text.empty() || absl::GetFlag(FLAGS_reach) > 0)) {
    return Invalid("--start and --reach guide a walk, and --from=outside takes none");
  }
  const std::optional<glm::vec3> start = ParseVector(text);
  if (start || text.empty()) return start;
  return Invalid("--start is ", Quote(text), "; expected a point like 1.5,0,-2");
}

// A scan is long, so a picture that could not be written is refused before it.
absl::Status CheckReportFile(const std::filesystem::path& path) {
  if (path.empty()) return absl::OkStatus();
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (absl::EndsWithIgnoreCase(path.string(), ".png") && access(folder.c_str(), W_OK) == 0) {
    return absl::OkStatus();
  }
  return Invalid("--report is ", Quote(path.string()), "; expected a .png in a writable folder");
}

std::optional<float> UnlessZero(const absl::Flag<float>& flag) {
  const float value = absl::GetFlag(flag);
  return value == 0 ? std::nullopt : std::optional(value);
}

}  // namespace

absl::Status AboutFile(const std::filesystem::path& path, const absl::Status& status) {
  return {status.code(), absl::StrCat(path.string(), ": ", status.message())};
}

absl::StatusOr<Flags> ParseFlags(int argc, char** argv) {
  absl::FlagsUsageConfig config;
  config.contains_help_flags = [](absl::string_view file) {
    return absl::EndsWith(file, "scan/flags.cc");
  };
  config.normalize_filename = [](absl::string_view file) {
    return std::string(file.substr(std::min(file.rfind("scan/"), file.size())));
  };
  config.version_string = [] { return "splatcollide-scan " SPLATCOLLIDE_VERSION "\n"; };
  absl::SetFlagsUsageConfig(config);
  absl::SetProgramUsageMessage(
      absl::StrCat("gives a session the surface of a Gaussian-splat file.\n\n  ", kUsage));
  const std::vector<char*> arguments = absl::ParseCommandLine(argc, argv);
  if (arguments.size() != 2) return Invalid("expected one splat file: ", kUsage);

  for (const absl::Status& status :
       {CheckRange(FLAGS_max_views, 1, 10'000), CheckRange(FLAGS_resolution, 64, 2048),
        CheckRange(FLAGS_lod, -1, 63), CheckRange(FLAGS_threads, 0, 1024),
        CheckRange(FLAGS_units_per_meter, 0.0F, 1e9F), CheckReportFile(absl::GetFlag(FLAGS_report)),
        CheckRange(FLAGS_reach, 0.0F, 1e9F), CheckRange(FLAGS_radius, 0.0F, 1e9F),
        CheckRange(FLAGS_voxel_size, 0.0F, 1e9F)}) {
    if (!status.ok()) return status;
  }
  const auto connect = ParseConnection();
  if (!connect.ok()) return connect.status();
  const auto hints = ParseHints();
  if (!hints.ok()) return hints.status();
  const auto start = ParseStart(*hints);
  if (!start.ok()) return start.status();

  Flags flags{.splat_file = arguments[1],
              .camera_file = absl::GetFlag(FLAGS_cameras),
              .dataparser_file = absl::GetFlag(FLAGS_dataparser_transforms),
              .ply_file = absl::GetFlag(FLAGS_write_ply),
              .report_file = absl::GetFlag(FLAGS_report),
              .address = absl::GetFlag(FLAGS_grpc),
              .session_name = absl::GetFlag(FLAGS_session),
              .connect = *connect,
              .session = {.units_per_meter = UnlessZero(FLAGS_units_per_meter),
                          .voxel_size = UnlessZero(FLAGS_voxel_size),
                          .replace = absl::GetFlag(FLAGS_replace)},
              .plan = {.hints = *hints,
                       .radius = UnlessZero(FLAGS_radius),
                       .start = *start,
                       .reach = UnlessZero(FLAGS_reach),
                       .max_views = absl::GetFlag(FLAGS_max_views),
                       .resolution = absl::GetFlag(FLAGS_resolution)},
              .threads = absl::GetFlag(FLAGS_threads),
              .quiet = absl::GetFlag(FLAGS_quiet)};
  if (flags.camera_file.empty() && !flags.dataparser_file.empty()) {
    return Invalid("--dataparser_transforms needs --cameras");
  }
  if (flags.session_name.empty()) flags.session_name = SceneName(flags.splat_file);
  if (absl::GetFlag(FLAGS_lod) >= 0) flags.level_of_detail = absl::GetFlag(FLAGS_lod);
  return flags;
}

}  // namespace splatcollide::scan
