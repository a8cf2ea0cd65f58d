// Requests in protobuf's JSON form.
#pragma once

#include <absl/status/statusor.h>
#include <google/protobuf/descriptor.h>

#include <string>
#include <string_view>

namespace splatcollide::server {

// The same message in binary protobuf. An empty text is an empty message.
absl::StatusOr<std::string> JsonToBinary(std::string_view json,
                                         const google::protobuf::Descriptor& type);

}  // namespace splatcollide::server
