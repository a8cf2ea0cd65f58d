#include "scan/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/escaping.h"
#include "scan/files.h"

namespace splatcollide::scan {
namespace {

// A streamed SOG's tree takes two for each of its levels.
constexpr int kMaxNesting = 256;

bool InRange(const nlohmann::json* value, double low, double high) {
  return value != nullptr && value->is_number() && value->get<double>() >= low &&
         value->get<double>() <= high;
}

}  // namespace

absl::Status CheckJsonNesting(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    depth = std::max(0, depth + (c == '[' || c == '{') - (c == ']' || c == '}'));
    if (depth > kMaxNesting) return Invalid("the JSON is nested more than ", kMaxNesting, " deep");
  }
  return absl::OkStatus();
}

struct Json::Document {
  nlohmann::json root;
  absl::Status status;
};

Json::Json(std::shared_ptr<Document> document, const nlohmann::json* value, std::string name)
    : document_(std::move(document)), value_(value), name_(std::move(name)) {}

absl::StatusOr<Json> Json::Parse(std::string_view text) {
  SCAN_RETURN_IF_ERROR(CheckJsonNesting(text));
  const auto document = std::make_shared<Document>();
  try {
    document->root =
        nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view what = error.what();
    return Invalid("this is not JSON: ",
                   absl::CHexEscape(std::string(what.substr(what.find("] ") + 2, 200))));
  }
  return Json(document, &document->root, "");
}

absl::Status Json::status() const { return document_->status; }

Json Json::Named(std::string name) const { return {document_, value_, std::move(name)}; }

bool Json::is_null() const { return exists() && value_->is_null(); }

bool Json::Is(std::string_view text) const {
  return exists() && value_->is_string() && value_->get_ref<const std::string&>() == text;
}

size_t Json::size() const { return exists() && value_->is_array() ? value_->size() : 0; }

Json Json::operator[](const std::string& key) const {
  return {document_, exists() && value_->contains(key) ? &value_->at(key) : nullptr,
          absl::StrCat(name_, name_.empty() ? "" : ".", key)};
}

Json Json::At(size_t index) const {
  return {document_, index < size() ? &value_->at(index) : nullptr,
          absl::StrCat(name_, "[", index, "]")};
}

double Json::Number(double low, double high, std::optional<double> fallback) const {
  if (!exists() && fallback) return *fallback;
  if (InRange(value_, low, high)) return value_->get<double>();
  Refuse(absl::StrCat("a number from ", low, " to ", high));
  return high;
}

size_t Json::Whole(size_t low, size_t high) const {
  if (InRange(value_, static_cast<double>(low), static_cast<double>(high)) &&
      std::fmod(value_->get<double>(), 1) == 0) {
    return value_->get<size_t>();
  }
  Refuse(absl::StrCat("a whole number from ", low, " to ", high));
  return low;
}

std::vector<double> Json::Numbers(size_t count, double limit) const {
  const auto fits = [&](const nlohmann::json& item) { return InRange(&item, -limit, limit); };
  if (size() == count && std::all_of(value_->begin(), value_->end(), fits)) {
    return value_->get<std::vector<double>>();
  }
  Refuse(absl::StrCat(count, " numbers within ", limit, " of 0"));
  return std::vector<double>(count);
}

std::string Json::Text() const {
  if (exists() && value_->is_string()) return value_->get<std::string>();
  Refuse("a string");
  return "";
}

void Json::Refuse(const std::string& expected) const {
  const std::string found =
      !exists() ? "missing"
      : value_->is_primitive() || value_->empty()
          ? Quote(value_->dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))
          : "malformed";
  document_->status.Update(Invalid(name_, " is ", found, "; expected ", expected));
}

}  // namespace splatcollide::scan
