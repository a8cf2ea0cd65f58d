// splatcollide-scan: stands in for a GPU renderer, and gives a session the surface of a splat file.
#include <tbb/global_control.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <utility>

#include "scan/camera_file.h"
#include "scan/console.h"
#include "scan/files.h"
#include "scan/flags.h"
#include "scan/formats/ply_writer.h"
#include "scan/plan_picture.h"
#include "scan/splat_file.h"

namespace splatcollide::scan {
namespace {

absl::StatusOr<std::vector<View>> ReadCameras(const Flags& flags) {
  if (flags.camera_file.empty()) return std::vector<View>();
  std::optional<DataparserTransform> dataparser;
  if (!flags.dataparser_file.empty()) {
    const auto text = ReadTextFile(flags.dataparser_file);
    const auto parsed = text.ok() ? ParseDataparserTransform(*text) : text.status();
    if (!parsed.ok()) return AboutFile(flags.dataparser_file, parsed.status());
    dataparser = *parsed;
    std::error_code unreadable;
    dataparser->data_has_colmap_model =
        std::filesystem::exists(flags.camera_file.parent_path() / "colmap/sparse/0", unreadable);
  }
  const auto text = ReadTextFile(flags.camera_file);
  auto file = text.ok() ? ParseCameras(*text, dataparser) : text.status();
  if (!file.ok()) return AboutFile(flags.camera_file, file.status());
  if (file->is_nerfstudio && !dataparser) {
    Warn(
        "the cameras are used as they are; if nerfstudio exported the splats, also pass "
        "--dataparser_transforms");
  }
  return std::move(file->views);
}

// A session that exists already gives the scale, and the direction that is up in case of a tie.
absl::Status AdoptSettings(const client::Client& client, Flags& flags) {
  const auto existing = client.JoinSession(flags.session_name);
  if (!existing.ok() && !absl::IsNotFound(existing.status())) return existing.status();
  flags.plan.hints.units_per_meter = flags.session.units_per_meter.value_or(
      existing.ok() ? existing->info().settings().units_per_meter() : 1);
  if (!existing.ok()) return absl::OkStatus();
  const glm::vec3 gravity = ToVector(existing->info().settings().gravity());
  if (std::isnormal(glm::length(gravity))) flags.plan.usual_up = -glm::normalize(gravity);
  return absl::OkStatus();
}

void DescribePlan(const Flags& flags, const Plan& plan) {
  if (plan.background_count > 0) {
    Say(flags.quiet, "Left out %d background splats beyond --radius=%.3g", plan.background_count,
        plan.radius);
  }
  if (plan.ground && !flags.plan.hints.up) {
    Say(false, "Guessed --up=%s from a ground plane with %.0f%% of the surface",
        ToText(plan.ground->up), 100 * plan.ground->share);
  }
}

absl::Status WriteReport(const Splats& splats, const Plan& plan, const FloorCheck& floor,
                         const std::filesystem::path& path) {
  std::vector<glm::vec3> gaps;
  for (const uint32_t cell : floor.gaps) gaps.push_back(plan.walk->floor.cells()[cell].Center());
  return AboutFile(path, DrawPlan(splats, plan, gaps, floor.spacing_meters, path));
}

absl::Status Run(Flags flags) {
  const auto start = std::chrono::steady_clock::now();
  std::optional<tbb::global_control> threads;
  if (flags.threads > 0)
    threads.emplace(tbb::global_control::max_allowed_parallelism, flags.threads);

  auto cameras = ReadCameras(flags);
  if (!cameras.ok()) return cameras.status();
  flags.plan.cameras = *std::move(cameras);
  auto splats = ReadSplatFile(flags.splat_file, flags.level_of_detail);
  if (!splats.ok()) return AboutFile(flags.splat_file, splats.status());
  Say(flags.quiet, "Read %d splats", splats->size());
  if (splats->invalid_count() > 0) {
    Warn(
        absl::StrCat("skipped ", splats->invalid_count(), " splats with NaN or impossible values"));
  }
  if (!flags.ply_file.empty()) return AboutFile(flags.ply_file, WritePly(*splats, flags.ply_file));

  // No session is created or changed until the scan is known to have a surface.
  const auto client = client::Client::Connect(flags.address, flags.connect);
  if (!client.ok()) return client.status();
  SCAN_RETURN_IF_ERROR(AdoptSettings(*client, flags));
  auto plan = PlanScan(*splats, flags.plan);
  if (!plan.ok()) return AboutFile(flags.splat_file, plan.status());
  DescribePlan(flags, *plan);

  const auto session = client->OpenSession(flags.session_name);
  if (!session.ok()) return session.status();
  const auto outcome = Upload(*session, *splats, *plan, flags.session, flags.quiet);
  if (!outcome.ok()) return outcome.status();
  const Verdict verdict = Judge(*plan, flags.plan, *outcome);
  for (const std::string& fact : verdict.facts) Say(flags.quiet, "%s", fact);
  for (const std::string& warning : verdict.warnings) Warn(warning);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  Say(flags.quiet, "Session '%s' %s after %.1f s", flags.session_name,
      verdict.is_playable ? "is playable" : "has a surface", elapsed.count());
  if (flags.report_file.empty()) return absl::OkStatus();
  return WriteReport(*splats, *plan, outcome->floor, flags.report_file);
}

}  // namespace
}  // namespace splatcollide::scan

int main(int argc, char** argv) {
  auto flags = splatcollide::scan::ParseFlags(argc, argv);
  absl::Status status;
  try {
    status = flags.ok() ? splatcollide::scan::Run(*flags) : flags.status();
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("out of memory");
  }
  if (status.ok()) return EXIT_SUCCESS;
  absl::FPrintF(stderr, "splatcollide-scan: %s\n", status.message());
  return EXIT_FAILURE;
}
