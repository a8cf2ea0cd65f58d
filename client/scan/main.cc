// splatcollide-scan: stands in for a GPU renderer, and gives a session the surface of a splat file.
#include <tbb/global_control.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <utility>

#include "absl/strings/str_format.h"
#include "scan/camera_file.h"
#include "scan/files.h"
#include "scan/flags.h"
#include "scan/formats/ply_writer.h"
#include "scan/splat_file.h"

namespace splatcollide::scan {
namespace {

template <typename... Args>
void Say(bool quiet, const absl::FormatSpec<Args...>& format, const Args&... args) {
  if (quiet) return;
  absl::PrintF("%s\n", absl::StrFormat(format, args...));
  std::fflush(stdout);
}

void Warn(const std::string& text) { absl::FPrintF(stderr, "warning: %s\n", text); }

// A terminal gets one line that changes, and a log a line for each quarter.
void ShowProgress(size_t done, size_t total) {
  constexpr size_t kBarWidth = 30;
  if (isatty(STDERR_FILENO) != 0) {
    absl::FPrintF(stderr, "\r[%-*s] view %d of %d%s", kBarWidth,
                  std::string(kBarWidth * done / total, '#'), done, total,
                  done == total ? "\n" : "");
  } else if (4 * done / total != 4 * (done - 1) / total) {
    absl::FPrintF(stderr, "view %d of %d\n", done, total);
  }
}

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

const char* DescribeViews(const Plan& plan) {
  if (!plan.survey) return "the given cameras";
  if (plan.survey->side == Side::kInside) return "inside";
  return plan.survey->ground_normal ? "outside, above the ground" : "outside, all round";
}

absl::Status GuessUp(const client::Session& session) {
  const auto ground = session.Call<v1::EstimateGroundResponse>(v1::EstimateGroundRequest());
  if (absl::IsFailedPrecondition(ground.status())) {
    Warn(absl::StrCat("gravity is unchanged; pass --up. ", ground.status().message()));
    return absl::OkStatus();
  }
  if (!ground.ok()) return ground.status();
  const glm::vec3 up = ToVector(ground->up());
  const glm::vec3 shown = glm::round(up * 1000.0F) / 1000.0F + 0.0F;  // Adding 0 turns -0 into 0.
  Say(false, "Guessed --up=%g,%g,%g from a ground plane with %.0f%% of the surface", shown.x,
      shown.y, shown.z, 100 * ground->share());
  constexpr float kConvincingShare = 0.05F;
  if (ground->share() < kConvincingShare) Warn("the scene has no clear ground; pass --up");
  return SetUp(session, up);
}

absl::Status Upload(const Flags& flags, const client::Session& session, const Splats& splats,
                    const Plan& plan) {
  const auto before = PrepareSession(session, plan, flags.session);
  if (absl::IsFailedPrecondition(before.status())) {
    return absl::FailedPreconditionError(
        absl::StrCat(before.status().message(), "; --replace clears the session's surface"));
  }
  if (!before.ok()) return before.status();
  if (before->memory().surface_samples() > 0) {
    Warn("adding to the surface that the session already has; --replace clears it first");
  }
  Say(flags.quiet, "Scanning %d views from %s, with voxels of %.3g units", plan.views.size(),
      DescribeViews(plan), before->settings().voxel_size());
  absl::Status status = PushViews(session, splats, plan, [&](size_t done) {
    if (!flags.quiet) ShowProgress(done, plan.views.size());
  });
  if (!status.ok()) return status;
  const auto after = session.Describe();
  if (!after.ok()) return after.status();
  if (after->memory().surface_samples() == 0) {
    return absl::FailedPreconditionError("the views left no surface; try another --voxel_size");
  }
  if (after->memory().evicted_bytes() > before->memory().evicted_bytes()) {
    Warn("part of the surface did not fit the session's memory; pass a larger --voxel_size");
  }
  return flags.plan.hints.up ? SetUp(session, *flags.plan.hints.up) : GuessUp(session);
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
  const auto existing = client->JoinSession(flags.session_name);
  if (!existing.ok() && !absl::IsNotFound(existing.status())) return existing.status();
  flags.plan.hints.units_per_meter = flags.session.units_per_meter.value_or(
      existing.ok() ? existing->info().settings().units_per_meter() : 1);
  const auto plan = PlanScan(*splats, flags.plan);
  if (!plan.ok()) return AboutFile(flags.splat_file, plan.status());
  if (plan->background_count > 0) {
    Say(flags.quiet, "Left out %d background splats beyond --radius=%.3g", plan->background_count,
        plan->radius);
  }

  const auto session = client->OpenSession(flags.session_name);
  if (!session.ok()) return session.status();
  if (absl::Status status = Upload(flags, *session, *splats, *plan); !status.ok()) return status;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  Say(flags.quiet, "Session '%s' is playable after %.1f s", flags.session_name, elapsed.count());
  return absl::OkStatus();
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
