// What every reader of a user's file needs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define SCAN_RETURN_IF_ERROR(expression)                      \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

namespace splatcollide::scan {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

inline constexpr uint64_t kMaxTextMebibytes = 64;
inline constexpr uint64_t kMaxBinaryMebibytes = 4095;  // A GLB counts its bytes in 32 bits.

// Text from a file, made short and safe to print.
std::string Quote(std::string_view text);

// Puts the name of a file's part before an error about it.
absl::Status AboutPart(std::string_view name, const absl::Status& status);

// Errors do not name the path.
absl::StatusOr<std::ifstream> OpenFile(const std::filesystem::path& path);
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, uint64_t max_mebibytes);
absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path);

uint64_t BytesLeft(std::istream& input);

// Removes a byte order mark, and turns the UTF-16 that Windows tools write into ASCII.
std::string ToPlainText(std::string bytes);

}  // namespace splatcollide::scan
