// What every reader of a user's file needs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace splatcollide::scan {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Text from a file, made short and safe to print.
std::string Quote(std::string_view text);

// Errors do not name the path.
absl::StatusOr<std::ifstream> OpenFile(const std::filesystem::path& path);
absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path);

uint64_t BytesLeft(std::istream& input);

// Removes a byte order mark, and turns the UTF-16 that Windows tools write into ASCII.
std::string ToPlainText(std::string bytes);

}  // namespace splatcollide::scan
