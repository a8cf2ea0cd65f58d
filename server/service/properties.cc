#include "service/properties.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

using Texts = google::protobuf::RepeatedPtrField<std::string>;

// A field's name, and the ways to it in a message that is read or written.
#define COLUMN(field)                                                  \
  #field, [](const auto& in) -> decltype(auto) { return in.field(); }, \
      [](auto& out) { return out.mutable_##field(); }

// Calls visit(name, get, mutable_get, member), with the range as well for floats. Velocities are
// apart, since replies have them among a body's state.
void ForEachVelocity(const auto& visit) {
  visit(COLUMN(velocities), &BodyProperties::velocity, kCoordinate);
  visit(COLUMN(angular_velocities), &BodyProperties::angular_velocity, kCoordinate);
}

void ForEachBodyColumn(const auto& visit) {
  using Body = BodyProperties;
  visit(COLUMN(restitutions), &Body::restitution, kShare);
  visit(COLUMN(frictions), &Body::friction, kFinite);
  visit(COLUMN(rolling_resistances), &Body::rolling_resistance, kFinite);
  visit(COLUMN(densities), &Body::density, kFinite);
  visit(COLUMN(masses), &Body::mass, kFinite);
  visit(COLUMN(linear_dampings), &Body::linear_damping, kFinite);
  visit(COLUMN(angular_dampings), &Body::angular_damping, kFinite);
  visit(COLUMN(gravity_scales), &Body::gravity_scale, kFinite);
  visit(COLUMN(locked_axes), &Body::locked_axes);
  visit(COLUMN(layers), &Body::layer);
  visit(COLUMN(masks), &Body::mask);
  visit(COLUMN(sensors), &Body::sensor);
  visit(COLUMN(continuous), &Body::continuous);
  visit(COLUMN(can_sleep), &Body::can_sleep);
  visit(COLUMN(centers_of_mass), &Body::center_of_mass, kCoordinate);
  visit(COLUMN(worlds), &Body::world);
  visit(COLUMN(names), &Body::name);
  visit(COLUMN(user_data), &Body::user_data);
}

void ForEachJointColumn(const auto& visit) {
  using Joint = JointProperties;
  visit(COLUMN(limits), &Joint::limits, kAnyNumber);
  visit(COLUMN(motor_speeds), &Joint::motor_speed, kFinite);
  visit(COLUMN(motor_targets), &Joint::motor_target, kFinite);
  visit(COLUMN(motor_maxes), &Joint::motor_max, kNotNegative);
  visit(COLUMN(spring_hertz), &Joint::spring_hertz, kFinite);
  visit(COLUMN(spring_dampings), &Joint::spring_damping, kFinite);
  visit(COLUMN(break_forces), &Joint::break_force, kNotNegative);
  visit(COLUMN(break_torques), &Joint::break_torque, kNotNegative);
  visit(COLUMN(collide), &Joint::collide);
}

#undef COLUMN

// A request has one of each for all its rows, and a reply has a column. The core's enums have the
// API's numbers.
void ForEachBodyEnum(const auto& visit) {
  using In = v1::BodyProperties;
  using Out = v1::BodyDescriptions;
  visit("kind", &In::kind, &Out::mutable_kinds, &BodyProperties::kind, v1::BodyKind_MAX);
  visit("response", &In::response, &Out::mutable_responses, &BodyProperties::response,
        v1::ContactResponse_MAX);
  visit("restitution_rule", &In::restitution_rule, &Out::mutable_restitution_rules,
        &BodyProperties::restitution_rule, v1::CombineRule_MAX);
  visit("friction_rule", &In::friction_rule, &Out::mutable_friction_rules,
        &BodyProperties::friction_rule, v1::CombineRule_MAX);
}

// Visits a table, and gives `columns` a setter for each column that `in` has.
template <typename Message, typename Properties>
struct ColumnReader {
  template <typename Row>
  using Member = std::optional<Row> Properties::*;

  void operator()(const char* name, const auto& get, const auto& /*mutable_get*/, auto member,
                  const auto&... range) const {
    Read(name, get(in), member, range...);
  }

  template <typename Row>
  void Read(const char* name, const v1::Floats& column, Member<Row> member,
            const Range& range) const {
    Add(batch.Floats<Row>(name, column, Need::kOptional, range), member);
  }
  void Read(const char* name, const v1::Uints& column, Member<uint32_t> member) const {
    Add(batch.Uints(name, column), member);
  }
  void Read(const char* name, const v1::Bools& column, Member<bool> member) const {
    Add(batch.Bools(name, column), member);
  }
  void Read(const char* name, const v1::Ints& column, Member<WorldId> member) const {
    Add(batch.Worlds(name, column, kEveryWorld), member);
  }
  void Read(const char* name, const Texts& texts, Member<std::string> member) const {
    if (texts.empty()) return;
    batch.AddRows(name, static_cast<size_t>(texts.size()));
    columns.text_bytes += std::ranges::max_element(texts, {}, &std::string::size)->size();
    columns.setters.emplace_back([&texts, member](size_t row, Properties& properties) {
      properties.*member = texts[texts.size() == 1 ? 0 : static_cast<int>(row)];
    });
  }

  template <typename Stored, typename Row>
  void Add(Column<Stored> column, Member<Row> member) const {
    if (column.rows() == 0) return;
    columns.setters.emplace_back([column, member](size_t row, Properties& properties) {
      properties.*member = static_cast<Row>(column[row]);
    });
  }

  Batch& batch;
  const Message& in;
  PropertyColumns<Properties>& columns;
};

}  // namespace

PropertyColumns<BodyProperties> ReadProperties(Batch& batch, const std::string& path,
                                               const v1::BodyProperties& in) {
  batch.Enter(path + ".properties");
  PropertyColumns<BodyProperties> columns;
  ForEachBodyEnum([&]<typename Enum>(const char* name, auto get, auto /*reply*/,
                                     std::optional<Enum> BodyProperties::* member, int highest) {
    const int value = (in.*get)();
    if (value == 0) return;
    batch.Fail(CheckEnum(batch.Field(name), value, 0, highest));
    columns.setters.emplace_back([value, member](size_t, BodyProperties& properties) {
      properties.*member = static_cast<Enum>(value);
    });
  });
  const ColumnReader<v1::BodyProperties, BodyProperties> reader{batch, in, columns};
  ForEachVelocity(reader);
  ForEachBodyColumn(reader);
  return columns;
}

PropertyColumns<JointProperties> ReadProperties(Batch& batch, const std::string& path,
                                                const v1::JointProperties& in) {
  batch.Enter(path + ".properties");
  PropertyColumns<JointProperties> columns;
  ForEachJointColumn(ColumnReader<v1::JointProperties, JointProperties>{batch, in, columns});
  return columns;
}

void WriteProperties(v1::BodyDescriptions& out, std::span<const BodyDescription> bodies,
                     const ColumnWriter& writer) {
  ForEachBodyEnum([&](const char*, auto /*request*/, auto column, auto member, int) {
    writer.Write((out.*column)(), bodies, [member](const BodyDescription& body) {
      return static_cast<uint32_t>((body.properties.*member).value());
    });
  });
  ForEachBodyColumn([&](const char*, const auto& /*get*/, const auto& mutable_get, auto member,
                        const auto&... /*range*/) {
    auto* column = mutable_get(*out.mutable_properties());
    const auto get = [member](const BodyDescription& body) {
      return (body.properties.*member).value();
    };
    if constexpr (std::is_same_v<decltype(column), Texts*>) {
      for (const BodyDescription& body : bodies) column->Add(get(body));
    } else {
      writer.Write(column, bodies, get);
    }
  });
  // A snapshot made with the core library may hold any bytes, which no client could parse.
  for (std::string& name : *out.mutable_properties()->mutable_names()) {
    if (!IsUtf8(name)) name = absl::CHexEscape(name);
  }
}

}  // namespace splatcollide::server
