// Compressed requests, inflated under the same limits as plain ones.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace splatcollide::server {

// No protobuf message starts like this: the first byte would be a tag of wire type 7.
inline bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// Asks `admit` before the result grows to a size, and stops at its first error.
absl::StatusOr<std::string> Gunzip(std::string_view compressed,
                                   absl::FunctionRef<absl::Status(uint64_t)> admit);

}  // namespace splatcollide::server
