// The properties of bodies and joints as columns. One table for each drives requests and replies.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "service/columns.h"
#include "splatcollide/v1/bodies.pb.h"

namespace splatcollide::server {

// The columns that a request has set. They are checked for type and for NaN; the core knows each
// property's range.
template <typename Properties>
struct PropertyColumns {
  Properties operator[](size_t row) const {
    Properties properties;
    for (const auto& set : setters) set(row, properties);
    return properties;
  }

  std::vector<std::function<void(size_t row, Properties&)>> setters;
  uint64_t text_bytes = 0;  // The most that a row's name and user data take.
};

// The columns join `batch`, and are read in place.
PropertyColumns<BodyProperties> ReadProperties(Batch& batch, const std::string& path,
                                               const v1::BodyProperties& in);
PropertyColumns<JointProperties> ReadProperties(Batch& batch, const std::string& path,
                                                const v1::JointProperties& in);

// Fills `properties` and the columns of enums.
void WriteProperties(v1::BodyDescriptions& out, std::span<const BodyDescription> bodies,
                     const ColumnWriter& writer);

}  // namespace splatcollide::server
