// The files that a scene's index refers to, on disk or in a ZIP archive.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

struct zip;

namespace splatcollide::scan {

// The path of the file that `index` calls `name`, unless that leaves the index's own folder.
absl::StatusOr<std::string> PathBeside(const std::string& index, const std::string& name);

// Paths are relative, and have been through PathBeside.
class Folder {
 public:
  virtual ~Folder() = default;

  [[nodiscard]] virtual bool Has(const std::string& path) const = 0;
  // Errors do not name the path.
  [[nodiscard]] virtual absl::StatusOr<std::string> Read(const std::string& path,
                                                         uint64_t max_mebibytes) const = 0;
};

class DiskFolder : public Folder {
 public:
  // The folder that holds `index`.
  explicit DiskFolder(const std::filesystem::path& index);

  [[nodiscard]] bool Has(const std::string& path) const override;
  [[nodiscard]] absl::StatusOr<std::string> Read(const std::string& path,
                                                 uint64_t max_mebibytes) const override;

 private:
  std::filesystem::path root_;
  // Download caches keep a scene as a folder of links. In any other, a link must not lead out.
  bool made_of_links_ = false;
};

class ZipFolder : public Folder {
 public:
  static absl::StatusOr<ZipFolder> Open(std::string archive);

  [[nodiscard]] std::vector<std::string> Paths() const;
  [[nodiscard]] bool Has(const std::string& path) const override;
  [[nodiscard]] absl::StatusOr<std::string> Read(const std::string& path,
                                                 uint64_t max_mebibytes) const override;

 private:
  std::unique_ptr<const std::string> bytes_;  // libzip reads them in place.
  std::shared_ptr<zip> archive_;
};

}  // namespace splatcollide::scan
