#include "dynamics/body_properties.h"

#include <absl/strings/str_cat.h>

#include <locale>

#include "geometry/checks.h"

namespace splatcollide {
namespace {

template <class Value>
absl::Status Check(const auto& property, const Value& value) {
  if constexpr (std::is_same_v<Value, Vec3>) {
    return CheckCoordinate(property.name, value);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    if (static_cast<double>(value.size()) <= property.high) return absl::OkStatus();
    return Invalid(property.name, absl::StrCat(value.size(), " bytes"),
                   absl::StrCat("at most ", property.high));
  } else {
    return CheckRange(property.name, static_cast<double>(value), property.low, property.high);
  }
}

template <class Value>
absl::Status Check(const auto& property, const std::optional<Value>& value) {
  return value ? Check(property, *value) : absl::OkStatus();
}

absl::Status CheckName(std::string_view name) {
  if (name.empty()) return absl::OkStatus();
  using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  const auto* text = reinterpret_cast<const char8_t*>(name.data());
  std::mbstate_t state{};
  const size_t valid = std::use_facet<Utf8>(std::locale::classic())
                           .length(state, text, text + name.size(), name.size());
  if (valid == name.size()) return absl::OkStatus();
  return Invalid("name", absl::StrCat("not text from byte ", valid, " on"), "UTF-8");
}

absl::Status CheckTogether(const Body& body) {
  if (body.world == kEveryWorld && body.dynamic()) {
    return Invalid("world", "-1 for a dynamic body", "0 or more, or the kind static or kinematic");
  }
  return CheckName(body.extras().name);
}

}  // namespace

Body NewBody() {
  Body body;
  ForEachProperty([&](const auto& property) { Keep(body, property.kept, property.initial); });
  return body;
}

absl::Status SetProperties(const BodyProperties& properties, Body& body) {
  if (properties.mass && properties.density) {
    return Invalid("mass", "given along with density", "one of them at most");
  }
  if (properties.mass) body.density.reset();
  body.velocity = properties.velocity.value_or(body.velocity);
  body.angular_velocity = properties.angular_velocity.value_or(body.angular_velocity);
  absl::Status status = CheckCoordinate("velocity", body.velocity);
  status.Update(CheckCoordinate("angular_velocity", body.angular_velocity));
  ForEachProperty([&](const auto& property) {
    const auto& given = properties.*property.given;
    if (!given) return;
    status.Update(Check(property, *given));
    if (status.ok()) Keep(body, property.kept, *given);
  });
  return status.ok() ? CheckTogether(body) : status;
}

bool HasLastingProperty(const BodyProperties& properties) {
  bool any = false;
  ForEachProperty([&](const auto& property) { any |= (properties.*property.given).has_value(); });
  return any;
}

BodyProperties PropertiesOf(const Body& body) {
  BodyProperties properties{.velocity = body.velocity, .angular_velocity = body.angular_velocity};
  ForEachProperty(
      [&](const auto& property) { properties.*property.given = ValueOf(body, property.kept); });
  properties.density = body.density.value_or(0);
  properties.center_of_mass = body.local_center;
  return properties;
}

absl::Status CheckProperties(const Body& body) {
  absl::Status status = CheckTogether(body);
  ForEachProperty(
      [&](const auto& property) { status.Update(Check(property, ValueOf(body, property.kept))); });
  return status;
}

}  // namespace splatcollide
