// The command line of splatcollide-scan.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "scan/plan.h"
#include "scan/upload.h"

namespace splatcollide::scan {

struct Flags {
  std::filesystem::path splat_file;
  std::filesystem::path camera_file;
  std::filesystem::path dataparser_file;
  std::filesystem::path ply_file;  // To write instead of scanning.
  std::filesystem::path report_file;
  std::optional<int> level_of_detail;
  std::string address;
  std::string session_name;
  client::ConnectOptions connect;
  SessionOptions session;
  PlanOptions plan;
  int threads = 0;
  bool quiet = false;
};

// Exits for --help and for an unknown flag.
absl::StatusOr<Flags> ParseFlags(int argc, char** argv);

// Puts a file's name before an error about it.
absl::Status AboutFile(const std::filesystem::path& path, const absl::Status& status);

}  // namespace splatcollide::scan
