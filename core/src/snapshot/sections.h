// The named, length-prefixed sections of a snapshot's contents. docs/snapshots.md has the layout.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <functional>
#include <span>
#include <string_view>

#include "geometry/bytes.h"

namespace splatcollide {

// What a reader that does not know a section must do.
enum class IfUnknown : uint8_t { kSkip, kRefuse };

void WriteSection(ByteWriter& out, std::string_view name, IfUnknown if_unknown,
                  absl::FunctionRef<void()> write_fields);

struct SectionReader {
  std::string_view name;
  bool may_be_absent = false;
  std::function<void()> read_fields;  // Reads from the ByteReader given to ReadSections.
};

// Runs the readers in their order, whatever the stored one. Format 1 has no names or sizes: it is
// the fields of the sections that may not be absent, one after another.
//
// A section that may not be skipped and has no reader is kFailedPrecondition, running out of budget
// is kResourceExhausted, and all else is kInvalidArgument.
absl::Status ReadSections(ByteReader& in, std::span<const SectionReader> readers);

}  // namespace splatcollide
