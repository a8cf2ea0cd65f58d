// Sessions on disk.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "sessions/clock.h"

namespace splatcollide::server {

// A session is the file STEM.snapshot, an ordinary snapshot, and STEM.clock if its clock is not as
// new. STEM is its name in lower-case base32, which is safe on any file system and fits a file
// name. Each file states its own version. Calls for one name must not overlap.
class StateFolder {
 public:
  struct Saved {
    std::string snapshot;
    ClockState clock;
  };

  // Creates the folder if need be, and locks it against other servers.
  static absl::StatusOr<std::unique_ptr<StateFolder>> Open(const std::filesystem::path& path);
  StateFolder(std::filesystem::path path, int descriptor);
  StateFolder(const StateFolder&) = delete;
  StateFolder& operator=(const StateFolder&) = delete;
  ~StateFolder();

  [[nodiscard]] std::vector<std::string> Names() const;  // The latest saved first.
  [[nodiscard]] bool Contains(const std::string& name) const;
  [[nodiscard]] absl::StatusOr<Saved> Read(const std::string& name, uint64_t max_bytes) const;
  // Durable once it returns. A failure or a crash leaves the earlier snapshot whole.
  absl::Status Write(const std::string& name, const Saved& saved);
  absl::Status Remove(const std::string& name);
  // Renames a snapshot so that it is neither loaded nor overwritten, and returns its new file name.
  absl::StatusOr<std::string> SetAside(const std::string& name);

 private:
  absl::Status Replace(const std::string& file, const std::string& contents);
  absl::Status Unlink(const std::string& file);
  absl::Status Sync();

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace splatcollide::server
