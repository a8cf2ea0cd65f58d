#include "scan/formats/folder.h"

#include <zip.h>

#include <algorithm>
#include <array>

#include "absl/cleanup/cleanup.h"
#include "scan/files.h"

namespace splatcollide::scan {

namespace fs = std::filesystem;

absl::StatusOr<std::string> PathBeside(const std::string& index, const std::string& name) {
  const fs::path path = fs::path(name).lexically_normal();
  // The last three would make it a URL or a Windows path, or end it early.
  if (path.empty() || path.is_absolute() || *path.begin() == ".." ||
      name.find_first_of(std::string_view(":\\\0", 3)) != std::string::npos) {
    return Invalid("the path ", Quote(name), " leaves its folder; expected a name within it");
  }
  return (fs::path(index).parent_path() / path).string();
}

DiskFolder::DiskFolder(const fs::path& index) {
  std::error_code unreadable;  // Reading will say why.
  root_ = fs::weakly_canonical(fs::absolute(index, unreadable).parent_path(), unreadable);
  made_of_links_ = fs::is_symlink(index, unreadable);
}

bool DiskFolder::Has(const std::string& path) const {
  std::error_code unreadable;
  return fs::exists(root_ / path, unreadable);
}

absl::StatusOr<std::string> DiskFolder::Read(const std::string& path,
                                             uint64_t max_mebibytes) const {
  std::error_code error;
  const fs::path target = fs::canonical(root_ / path, error);
  if (error) return Invalid(error.message());
  if (!made_of_links_ && std::ranges::mismatch(root_, target).in1 != root_.end()) {
    return Invalid("it is a link that leaves its folder");
  }
  return ReadFile(target, max_mebibytes);
}

absl::StatusOr<ZipFolder> ZipFolder::Open(std::string archive) {
  ZipFolder folder;
  folder.bytes_ = std::make_unique<const std::string>(std::move(archive));
  zip_error_t error;
  zip_error_init(&error);
  const absl::Cleanup free_error = [&] { zip_error_fini(&error); };
  zip_source_t* const source =
      zip_source_buffer_create(folder.bytes_->data(), folder.bytes_->size(), 0, &error);
  zip_t* const opened =
      source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, &error);
  if (opened == nullptr) {
    zip_source_free(source);
    return Invalid("this is a truncated or corrupt ZIP archive: ", zip_error_strerror(&error));
  }
  folder.archive_.reset(opened, zip_discard);
  return folder;
}

std::vector<std::string> ZipFolder::Paths() const {
  std::vector<std::string> paths;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    if (const char* name = zip_get_name(archive_.get(), i, 0)) paths.emplace_back(name);
  }
  return paths;
}

bool ZipFolder::Has(const std::string& path) const {
  return zip_name_locate(archive_.get(), path.c_str(), 0) >= 0;
}

absl::StatusOr<std::string> ZipFolder::Read(const std::string& path, uint64_t max_mebibytes) const {
  zip_stat_t entry;
  if (zip_stat(archive_.get(), path.c_str(), 0, &entry) != 0) {
    return Invalid("it is missing from the archive");
  }
  if (entry.size > max_mebibytes << 20) {
    return Invalid("it claims ", entry.size, " bytes; the limit is ", max_mebibytes, " MiB");
  }
  // Images do not shrink at all, and JSON by about ten times.
  constexpr uint64_t kMaxExpansion = 100;
  if (entry.size / kMaxExpansion > bytes_->size()) {
    return Invalid("it claims ", entry.size, " bytes in an archive of ", bytes_->size());
  }
  zip_file_t* const file = zip_fopen_index(archive_.get(), entry.index, 0);
  if (file == nullptr) return Invalid(zip_strerror(archive_.get()));
  const absl::Cleanup close = [&] { zip_fclose(file); };
  std::string bytes;
  std::array<char, 1 << 16> piece;
  while (bytes.size() <= entry.size) {
    const zip_int64_t count = zip_fread(file, piece.data(), piece.size());
    if (count < 0) return Invalid("it is corrupt: ", zip_file_strerror(file));
    if (count == 0) break;
    bytes.append(piece.data(), count);
  }
  if (bytes.size() != entry.size) return Invalid("it is not the size that the archive claims");
  return bytes;
}

}  // namespace splatcollide::scan
