#include "http/json_request.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <algorithm>
#include <vector>

#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

// Protobuf's JSON parser takes a few hundred bytes for each open bracket, without a bound.
constexpr size_t kMaxJsonDepth = 32;
constexpr size_t kMaxQuotedErrorBytes = 400;
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

// An object or a list that is still open.
struct Level {
  bool is_list = false;
  std::string_view key;
  size_t index = 0;
};

std::string PathOf(const std::vector<Level>& levels) {
  std::string path;
  for (const Level& level : levels) {
    if (level.is_list) {
      absl::StrAppend(&path, "[", level.index, "]");
    } else {
      path.append(path.empty() ? "" : ".").append(level.key.substr(0, kMaxQuotedErrorBytes));
    }
  }
  return path;
}

// Removes a string, a bare word or one other character from the front, and returns it. Protobuf
// takes both kinds of quotes, and keys without any.
std::string_view TakeToken(std::string_view& json) {
  const auto is_word = [](char next) { return absl::ascii_isalnum(next) || next == '_'; };
  size_t size = 1;
  if (json[0] == '"' || json[0] == '\'') {
    while (size < json.size() && json[size] != json[0]) size += json[size] == '\\' ? 2 : 1;
    ++size;
  } else if (is_word(json[0])) {
    while (size < json.size() && is_word(json[size])) ++size;
  }
  const std::string_view token = json.substr(0, size);
  json.remove_prefix(token.size());
  return token;
}

// Refuses what protobuf's parser mishandles: deep nesting, and a null in a list, which it drops so
// that the rows after it shift.
absl::Status CheckStructure(std::string_view json) {
  std::vector<Level> levels;
  std::string_view name;
  while (!json.empty()) {
    const std::string_view token = TakeToken(json);
    if (token == "[" || token == "{") {
      if (levels.size() == kMaxJsonDepth) {
        return absl::InvalidArgumentError(
            absl::StrCat("the JSON nests deeper than ", kMaxJsonDepth, " levels"));
      }
      levels.push_back({.is_list = token == "["});
    } else if (levels.empty() || absl::ascii_isspace(token[0])) {
      continue;
    } else if (token == "]" || token == "}") {
      levels.pop_back();
    } else if (token == ",") {
      ++levels.back().index;
    } else if (token == ":") {
      levels.back().key = name;
    } else if (levels.back().is_list && token.starts_with("null")) {
      return Invalid(Quoted(PathOf(levels)), "null",
                     "a value in every row. JSON.stringify writes Infinity and NaN as null; send "
                     "the strings \"Infinity\" and \"NaN\"");
    } else {
      const bool quoted = token.size() > 1 && (token[0] == '"' || token[0] == '\'');
      name = quoted ? token.substr(1, token.size() - 2) : token;
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> JsonToBinary(std::string_view json,
                                         const google::protobuf::Descriptor& type) {
  static auto* const resolver = google::protobuf::util::NewTypeResolverForDescriptorPool(
      "type.googleapis.com", google::protobuf::DescriptorPool::generated_pool());
  if (json.starts_with("\xFF\xFE") || json.starts_with("\xFE\xFF")) {
    return Invalid("the JSON", "in UTF-16", "UTF-8");
  }
  if (json.starts_with(kUtf8Mark)) json.remove_prefix(kUtf8Mark.size());
  RETURN_IF_ERROR(CheckStructure(json));
  std::string binary;
  if (json.empty()) return binary;
  const auto status = google::protobuf::util::JsonToBinaryString(
      resolver, "type.googleapis.com/" + type.full_name(), {json.data(), json.size()}, &binary);
  if (status.ok()) return binary;
  // The parser repeats the offending value, however long.
  return absl::InvalidArgumentError(
      absl::StrCat("the JSON is not a ", type.name(), ": ",
                   status.message().substr(0, kMaxQuotedErrorBytes).ToString()));
}

}  // namespace splatcollide::server
