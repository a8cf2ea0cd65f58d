// The outside of a snapshot: its version, checksum and compression. docs/snapshots.md has the
// layout.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

namespace splatcollide {

struct UnsealedSnapshot {
  uint32_t version = 0;
  std::string contents;
};

std::string SealSnapshot(std::string_view contents);
absl::StatusOr<UnsealedSnapshot> UnsealSnapshot(std::string_view bytes, uint64_t max_bytes);

// "snapshot is damaged: PROBLEM".
absl::Status DamagedSnapshot(std::string_view problem);

}  // namespace splatcollide
