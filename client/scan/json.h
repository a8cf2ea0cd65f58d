// JSON from a user's file, read so that an error names the field, its value and what is expected.
#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace splatcollide::scan {

// Refuses nesting so deep that a recursive reader would overflow its stack.
absl::Status CheckJsonNesting(std::string_view text);

// A value in a document, or the place of a missing one. A read that fails returns a harmless value,
// and the document keeps its first error: check status() before acting on what was read.
class Json {
 public:
  static absl::StatusOr<Json> Parse(std::string_view text);

  [[nodiscard]] absl::Status status() const;
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Json Named(std::string name) const;
  [[nodiscard]] bool exists() const { return value_ != nullptr; }
  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool Is(std::string_view text) const;
  // Of an array; 0 for all else.
  [[nodiscard]] size_t size() const;

  [[nodiscard]] Json operator[](const std::string& key) const;
  [[nodiscard]] Json At(size_t index) const;

  double Number(double low, double high, std::optional<double> fallback = {}) const;
  size_t Whole(size_t low, size_t high) const;
  // Exactly `count` numbers within `limit` of 0.
  std::vector<double> Numbers(size_t count, double limit) const;
  std::string Text() const;
  void Refuse(const std::string& expected) const;

 private:
  struct Document;

  Json(std::shared_ptr<Document> document, const nlohmann::json* value, std::string name);

  std::shared_ptr<Document> document_;
  const nlohmann::json* value_;
  std::string name_;
};

}  // namespace splatcollide::scan
