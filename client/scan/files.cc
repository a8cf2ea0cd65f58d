#include "scan/files.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/strings/escaping.h"

namespace splatcollide::scan {

std::string Quote(std::string_view text) {
  constexpr size_t kMaxBytes = 60;
  return absl::StrCat("'", absl::CHexEscape(std::string(text.substr(0, kMaxBytes))),
                      text.size() > kMaxBytes ? "...'" : "'");
}

absl::Status AboutPart(std::string_view name, const absl::Status& status) {
  return status.ok() ? status : Invalid(Quote(name), ": ", status.message());
}

absl::StatusOr<std::ifstream> OpenFile(const std::filesystem::path& path) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) return absl::NotFoundError(error.message());
  if (!std::filesystem::is_regular_file(status)) return Invalid("expected a regular file");
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::PermissionDeniedError(std::generic_category().message(errno));
  return file;
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, uint64_t max_mebibytes) {
  auto file = OpenFile(path);
  if (!file.ok()) return file.status();
  const uint64_t size = BytesLeft(*file);
  if (size > max_mebibytes << 20) {
    return Invalid("the file has ", size, " bytes; the limit is ", max_mebibytes, " MiB");
  }
  std::string bytes(size, '\0');
  if (!file->read(bytes.data(), static_cast<std::streamsize>(size))) {
    return absl::DataLossError("the file could not be read to its end");
  }
  return bytes;
}

absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path) {
  auto bytes = ReadFile(path, kMaxTextMebibytes);
  if (!bytes.ok()) return bytes;
  return ToPlainText(*std::move(bytes));
}

uint64_t BytesLeft(std::istream& input) {
  std::streambuf& buffer = *input.rdbuf();
  const auto here = buffer.pubseekoff(0, std::ios::cur, std::ios::in);
  const auto end = buffer.pubseekoff(0, std::ios::end, std::ios::in);
  buffer.pubseekpos(here, std::ios::in);
  return end - here;
}

std::string ToPlainText(std::string bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  if (!big_endian && !bytes.starts_with("\xFF\xFE")) return bytes;
  std::string text;
  for (size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const char low = bytes[big_endian ? i + 1 : i];
    const char high = bytes[big_endian ? i : i + 1];
    text.push_back(high == 0 && (low & 0x80) == 0 ? low : '?');
  }
  return text;
}

}  // namespace splatcollide::scan
