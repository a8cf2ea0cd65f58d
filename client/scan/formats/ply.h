// The PLY container (Turk, 1994), read one row at a time so that memory follows what the file holds
// and not what its header claims.
#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace splatcollide::scan {

enum class PlyType { kInt8, kUint8, kInt16, kUint16, kInt32, kUint32, kFloat32, kFloat64 };

struct PlyProperty {
  std::string name;
  PlyType type = PlyType::kFloat32;
  std::optional<PlyType> list_length_type;
};

struct PlyElement {
  [[nodiscard]] std::optional<size_t> Find(std::string_view property) const;

  std::string name;
  uint64_t count = 0;
  std::vector<PlyProperty> properties;
};

class PlyReader {
 public:
  // Reads the header. The stream must outlive the reader.
  static absl::StatusOr<PlyReader> Open(std::istream& input);

  [[nodiscard]] const std::vector<PlyElement>& elements() const { return elements_; }

  // Refuses an element whose rows cannot fit in the rest of the file.
  absl::Status CheckFits(const PlyElement& element) const;
  // Reads the next row into one value per property. Lists are skipped.
  absl::Status ReadRow(const PlyElement& element, std::vector<double>& values);
  // Refuses text that goes on after the rows that the header declares.
  absl::Status CheckEnd();

 private:
  enum class Format { kAscii, kLittleEndian, kBigEndian };

  explicit PlyReader(std::istream& input) : input_(&input) {}

  // Splits the next line that is not blank into `words_`, which is empty at the end of the file.
  absl::Status ReadWords();
  absl::Status ParseHeaderLine();
  absl::Status ReadAsciiRow(const PlyElement& element, std::vector<double>& values);
  absl::Status ReadBinaryRow(const PlyElement& element, std::vector<double>& values);
  bool Buffer(size_t bytes);
  std::optional<double> ReadBinaryValue(PlyType type);

  std::istream* input_;
  std::optional<Format> format_;
  std::vector<PlyElement> elements_;
  std::vector<char> buffer_;  // The current line, or binary data that was read ahead.
  size_t buffer_start_ = 0;
  size_t buffer_end_ = 0;
  std::vector<std::string_view> words_;
  uint64_t line_number_ = 0;
};

}  // namespace splatcollide::scan
