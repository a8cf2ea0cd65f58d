#pragma once

#include <map>
#include <string>

#include "absl/strings/str_split.h"
#include "scan/formats/folder.h"

namespace splatcollide::fuzz {

// A folder in one string, with no checksums to stop a fuzzer: the file "index", and then for each
// other file "<file>", its path, a newline and its bytes.
class ListedFolder : public scan::Folder {
 public:
  explicit ListedFolder(const std::string& bytes) {
    for (const absl::string_view part : absl::StrSplit("index\n" + bytes, "<file>")) {
      files_.insert(
          std::pair<std::string, std::string>(absl::StrSplit(part, absl::MaxSplits('\n', 1))));
    }
  }

  [[nodiscard]] bool Has(const std::string& path) const override { return files_.contains(path); }
  [[nodiscard]] absl::StatusOr<std::string> Read(const std::string& path, uint64_t) const override {
    if (!Has(path)) return absl::InvalidArgumentError("there is no such file");
    return files_.at(path);
  }

 private:
  std::map<std::string, std::string> files_;
};

}  // namespace splatcollide::fuzz
