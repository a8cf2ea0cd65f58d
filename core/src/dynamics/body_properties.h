// The one table of what a user may set on a body. Defaults, checks, readings and the snapshot's
// fields all follow from it.
#pragma once

#include <string_view>

#include "dynamics/body.h"

namespace splatcollide {

// `low` and `high` bound a number, an enum's value or the bytes of a text. Snapshots rely on the
// order of the table and on these bounds, so new rows go last and bounds never narrow.
template <class Given, class Holder, class Kept>
struct Property {
  std::string_view name;
  std::optional<Given> BodyProperties::* given;
  Kept Holder::* kept;
  Kept initial;
  double low = 0;
  double high = 0;
  uint32_t since_format = 1;
};

template <class Visit>
void ForEachProperty(Visit&& visit) {
  using P = BodyProperties;
  constexpr double kMax = kMaxCoefficient;
  constexpr uint32_t kAll = ~uint32_t{0};
  // clang-format off
  visit(Property{"kind", &P::kind, &Body::kind, BodyKind::kDynamic, 1, 3});
  visit(Property{"response", &P::response, &Body::response, ContactResponse::kBounce, 1, 3});
  visit(Property{"restitution_rule", &P::restitution_rule, &Body::restitution_rule,
                 CombineRule::kAverage, 1, 4});
  visit(Property{"friction_rule", &P::friction_rule, &Body::friction_rule,
                 CombineRule::kAverage, 1, 4});
  visit(Property{"mass", &P::mass, &Body::mass, 1.F, kMinMass, kMaxMass});
  visit(Property{"density", &P::density, &Body::density, std::optional(1000.F), kMinMass, kMaxMass});
  visit(Property{"restitution", &P::restitution, &Body::restitution, 0.F, 0, 1});
  visit(Property{"friction", &P::friction, &Body::friction, 0.5F, 0, kMax});
  visit(Property{"rolling_resistance", &P::rolling_resistance, &Body::rolling_resistance,
                 0.02F, 0, kMax});
  visit(Property{"linear_damping", &P::linear_damping, &Body::linear_damping, 0.F, 0, kMax});
  visit(Property{"angular_damping", &P::angular_damping, &Body::angular_damping, 0.F, 0, kMax});
  visit(Property{"gravity_scale", &P::gravity_scale, &Body::gravity_scale, 1.F, -kMax, kMax});
  visit(Property{"locked_axes", &P::locked_axes, &Body::locked_axes, 0U, 0, 63});
  visit(Property{"layer", &P::layer, &Body::layer, 1U, 0, kAll});
  visit(Property{"mask", &P::mask, &Body::mask, kAll, 0, kAll});
  visit(Property{"sensor", &P::sensor, &Body::sensor, false, 0, 1});
  visit(Property{"continuous", &P::continuous, &Body::continuous, true, 0, 1});
  visit(Property{"can_sleep", &P::can_sleep, &Body::can_sleep, true, 0, 1});
  visit(Property{"world", &P::world, &Body::world, WorldId{0}, kEveryWorld, kMaxWorldId, 3});
  visit(Property{"center_of_mass", &P::center_of_mass, &BodyExtras::center_of_mass,
                 std::optional<Vec3>(), -kMaxCoordinate, kMaxCoordinate, 3});
  visit(Property{"name", &P::name, &BodyExtras::name, std::string(), 0, P::kMaxNameBytes, 3});
  visit(Property{"user_data", &P::user_data, &BodyExtras::user_data, std::string(),
                 0, P::kMaxUserDataBytes, 3});
  visit(Property{"owner", &P::owner, &BodyExtras::owner, uint64_t{0}, 0, 0x1p64, 3});
  // clang-format on
}

template <class Kept>
const Kept& ValueOf(const Body& body, Kept Body::* kept) {
  return body.*kept;
}
template <class Kept>
const Kept& ValueOf(const Body& body, Kept BodyExtras::* kept) {
  return body.extras().*kept;
}

template <class Kept>
void Keep(Body& body, Kept Body::* kept, const std::type_identity_t<Kept>& value) {
  body.*kept = value;
}
template <class Kept>
void Keep(Body& body, Kept BodyExtras::* kept, const std::type_identity_t<Kept>& value) {
  if (body.extras().*kept == value) return;
  auto extras = std::make_shared<BodyExtras>(body.extras());
  (*extras).*kept = value;
  body.shared_extras = std::move(extras);
}

// With every default, and no shape yet.
Body NewBody();
absl::Status SetProperties(const BodyProperties& properties, Body& body);
// Whether any property of the table is set, which leaves out the velocities.
bool HasLastingProperty(const BodyProperties& properties);
BodyProperties PropertiesOf(const Body& body);
// What SetProperties would say to the values that a body has.
absl::Status CheckProperties(const Body& body);

}  // namespace splatcollide
