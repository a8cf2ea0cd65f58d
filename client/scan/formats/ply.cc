#include "scan/formats/ply.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "scan/files.h"

namespace splatcollide::scan {
namespace {

constexpr size_t kMaxLineBytes = size_t{1} << 16;
constexpr uint64_t kMaxHeaderLines = 4096;

struct TypeInfo {
  std::string_view name;
  std::string_view sized_name;
  size_t bytes;
};
// In the order of PlyType.
constexpr std::array<TypeInfo, 8> kTypes = {{{"char", "int8", 1},
                                             {"uchar", "uint8", 1},
                                             {"short", "int16", 2},
                                             {"ushort", "uint16", 2},
                                             {"int", "int32", 4},
                                             {"uint", "uint32", 4},
                                             {"float", "float32", 4},
                                             {"double", "float64", 8}}};

size_t SizeOf(PlyType type) { return kTypes[static_cast<size_t>(type)].bytes; }

std::optional<PlyType> ParseType(std::string_view word) {
  for (size_t i = 0; i < kTypes.size(); ++i) {
    if (word == kTypes[i].name || word == kTypes[i].sized_name) return static_cast<PlyType>(i);
  }
  return std::nullopt;
}

// "property TYPE NAME" or "property list TYPE TYPE NAME".
std::optional<PlyProperty> ParseProperty(const std::vector<std::string_view>& words) {
  const bool list = words.size() == 5 && words[1] == "list";
  if (!list && words.size() != 3) return std::nullopt;
  const auto type = ParseType(words[words.size() - 2]);
  const auto length_type = list ? ParseType(words[2]) : std::nullopt;
  if (!type || list != length_type.has_value()) return std::nullopt;
  return PlyProperty{std::string(words.back()), *type, length_type};
}

template <typename T>
double Load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

bool IsListLength(double length) {
  return length >= 0 && length <= kMaxLineBytes && length == std::floor(length);
}

absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::optional<size_t> PlyElement::Find(std::string_view property) const {
  const auto found = std::ranges::find(properties, property, &PlyProperty::name);
  if (found == properties.end()) return std::nullopt;
  return found - properties.begin();
}

absl::StatusOr<PlyReader> PlyReader::Open(std::istream& input) {
  PlyReader reader(input);
  reader.buffer_.resize(kMaxLineBytes);
  const bool has_line = reader.ReadWords().ok() && !reader.words_.empty();
  const std::string_view first = has_line ? reader.words_[0] : "";
  if (first.starts_with("\xFF\xFE") || first.starts_with("\xFE\xFF")) {
    return Invalid("the file is UTF-16 text; save it as ASCII or UTF-8");
  }
  if (first != "ply" && first != "\xEF\xBB\xBFply") {
    return Invalid("this is not a PLY file: it starts with ", Quote(first), "; expected 'ply'");
  }
  if (reader.words_.size() > 1) return Invalid("line 1: expected 'ply', then LF or CR LF");
  while (reader.line_number_ < kMaxHeaderLines) {
    if (absl::Status status = reader.ReadWords(); !status.ok()) return status;
    const bool ended = !reader.words_.empty() && reader.words_[0] == "end_header";
    if (ended && !reader.format_) return Invalid("the header has no 'format' line");
    if (ended) return reader;
    if (input.eof()) return Invalid("the file is truncated: it ends before 'end_header'");
    if (absl::Status status = reader.ParseHeaderLine(); !status.ok()) return status;
  }
  return Invalid("the header has no 'end_header' within ", kMaxHeaderLines, " lines");
}

absl::Status PlyReader::ReadWords() {
  words_.clear();
  while (words_.empty() && input_->good()) {
    input_->getline(buffer_.data(), static_cast<std::streamsize>(buffer_.size()));
    ++line_number_;
    if (input_->fail() && !input_->eof()) {
      return Invalid("line ", line_number_, " is longer than ", kMaxLineBytes - 1, " bytes");
    }
    const char* next = buffer_.data();
    const char* const end = next + input_->gcount() - (input_->eof() ? 0 : 1);
    while ((next = std::find_if_not(next, end, absl::ascii_isspace)) != end) {
      const char* const word_end = std::find_if(next, end, absl::ascii_isspace);
      words_.emplace_back(next, word_end);
      next = word_end;
    }
  }
  return absl::OkStatus();
}

absl::Status PlyReader::ParseHeaderLine() {
  const auto expected = [&](const char* what) {
    const auto append = [](std::string* out, std::string_view word) { out->append(word); };
    return Invalid("line ", line_number_, ": got ", Quote(absl::StrJoin(words_, " ", append)),
                   "; expected ", what);
  };
  const std::string_view keyword = words_[0];
  if (keyword == "format") {
    const std::string_view name = words_.size() == 3 ? words_[1] : "";
    if (name == "ascii") format_ = Format::kAscii;
    if (name == "binary_little_endian") format_ = Format::kLittleEndian;
    if (name == "binary_big_endian") format_ = Format::kBigEndian;
    if (!format_) return expected("ascii, binary_little_endian or binary_big_endian, and 1.0");
  } else if (keyword == "element") {
    uint64_t count = 0;
    if (words_.size() != 3 || !absl::SimpleAtoi(ToAbsl(words_[2]), &count)) {
      return expected("'element NAME COUNT'");
    }
    elements_.push_back({.name = std::string(words_[1]), .count = count});
  } else if (keyword == "property") {
    const auto property = ParseProperty(words_);
    if (!property || elements_.empty()) return expected("'property TYPE NAME' under an element");
    if (elements_.back().Find(property->name)) return expected("each property once");
    elements_.back().properties.push_back(*property);
  } else if (keyword != "comment" && keyword != "obj_info") {
    return expected("format, comment, element, property or end_header");
  }
  return absl::OkStatus();
}

absl::Status PlyReader::CheckFits(const PlyElement& element) const {
  if (element.count == 0) return absl::OkStatus();
  if (element.properties.empty()) return Invalid(Quote(element.name), " has no properties");
  // In text a value takes at least a digit and a separator, which the last may lack.
  const bool ascii = format_ == Format::kAscii;
  uint64_t row_bytes = 0;
  for (const PlyProperty& property : element.properties) {
    row_bytes += ascii ? 2 : SizeOf(property.list_length_type.value_or(property.type));
  }
  const uint64_t bytes = BytesLeft(*input_) + (ascii ? 1 : buffer_end_ - buffer_start_);
  if (element.count <= bytes / row_bytes) return absl::OkStatus();
  return Invalid("the file is truncated or its header is wrong: it claims ", element.count,
                 " rows of ", Quote(element.name), " but has room for ", bytes / row_bytes);
}

absl::Status PlyReader::ReadRow(const PlyElement& element, std::vector<double>& values) {
  values.resize(element.properties.size());
  return format_ == Format::kAscii ? ReadAsciiRow(element, values) : ReadBinaryRow(element, values);
}

absl::Status PlyReader::CheckEnd() {
  if (format_ != Format::kAscii) return absl::OkStatus();
  if (absl::Status status = ReadWords(); !status.ok() || words_.empty()) return status;
  return Invalid("line ", line_number_, ": the file has more rows than its header claims");
}

absl::Status PlyReader::ReadAsciiRow(const PlyElement& element, std::vector<double>& values) {
  if (absl::Status status = ReadWords(); !status.ok()) return status;
  size_t word = 0;
  for (size_t i = 0; i < values.size(); ++i, ++word) {
    const PlyProperty& property = element.properties[i];
    if (word >= words_.size() && input_->eof()) {
      return Invalid("the file is truncated at line ", line_number_, ": its header claims ",
                     element.count, " rows of ", Quote(element.name));
    }
    if (word >= words_.size()) {
      return Invalid("line ", line_number_, ": no value for ", Quote(property.name));
    }
    if (!absl::SimpleAtod(ToAbsl(words_[word]), &values[i]) ||
        (property.list_length_type && !IsListLength(values[i]))) {
      return Invalid("line ", line_number_, ": ", Quote(property.name), " is ", Quote(words_[word]),
                     "; expected a number such as 3 or -0.25");
    }
    if (property.list_length_type) word += static_cast<size_t>(values[i]);
  }
  if (word == words_.size()) return absl::OkStatus();
  return Invalid("line ", line_number_, " has ", words_.size(), " values; expected ", word);
}

absl::Status PlyReader::ReadBinaryRow(const PlyElement& element, std::vector<double>& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const PlyProperty& property = element.properties[i];
    std::optional<double> value =
        ReadBinaryValue(property.list_length_type.value_or(property.type));
    if (value && property.list_length_type) {
      if (!IsListLength(*value)) {
        return Invalid("the list ", Quote(property.name), " has ", *value,
                       " entries; expected 0 to ", kMaxLineBytes);
      }
      for (auto left = static_cast<int>(*value); value && left > 0; --left) {
        value = ReadBinaryValue(property.type);
      }
    }
    if (!value) return Invalid("the file is truncated in ", Quote(element.name));
    values[i] = *value;
  }
  return absl::OkStatus();
}

bool PlyReader::Buffer(size_t bytes) {
  const size_t kept = buffer_end_ - buffer_start_;
  std::memmove(buffer_.data(), buffer_.data() + buffer_start_, kept);
  input_->read(buffer_.data() + kept, static_cast<std::streamsize>(buffer_.size() - kept));
  buffer_start_ = 0;
  buffer_end_ = kept + input_->gcount();
  return buffer_end_ >= bytes;
}

inline std::optional<double> PlyReader::ReadBinaryValue(PlyType type) {
  const size_t size = SizeOf(type);
  if (buffer_end_ - buffer_start_ < size && !Buffer(size)) return std::nullopt;
  char* const bytes = buffer_.data() + buffer_start_;
  buffer_start_ += size;
  if (format_ == Format::kBigEndian) std::reverse(bytes, bytes + size);
  switch (type) {
    case PlyType::kInt8:
      return Load<int8_t>(bytes);
    case PlyType::kUint8:
      return Load<uint8_t>(bytes);
    case PlyType::kInt16:
      return Load<int16_t>(bytes);
    case PlyType::kUint16:
      return Load<uint16_t>(bytes);
    case PlyType::kInt32:
      return Load<int32_t>(bytes);
    case PlyType::kUint32:
      return Load<uint32_t>(bytes);
    case PlyType::kFloat32:
      return Load<float>(bytes);
    case PlyType::kFloat64:
      return Load<double>(bytes);
  }
  return std::nullopt;
}

}  // namespace splatcollide::scan
