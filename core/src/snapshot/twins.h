// Finds, among the parts that are in memory already, the one that a snapshot holds next. Parts are
// compared by their stored bytes, so two that differ can never be taken for each other.
#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "geometry/bytes.h"

namespace splatcollide {

// Whether what `write(ByteWriter&)` writes comes next in `in`.
bool ComesNext(ByteReader in, const auto& write) {
  ByteWriter out;
  write(out);
  return in.Take(out.bytes().size()) == out.bytes() && in.ok();
}

// Looks for one part. Each candidate is compared once, and at most kMostTries of them, or else a
// server full of unrelated scenes would write them all out for each snapshot that it reads.
class TwinSearch {
 public:
  explicit TwinSearch(ByteReader& in) : in_(in) {}

  // If what `write(ByteWriter&)` writes for `candidate` comes next, passes over it.
  bool Take(const void* candidate, const auto& write) {
    if (candidate == nullptr || tried_.size() == kMostTries ||
        std::ranges::count(tried_, candidate) > 0) {
      return false;
    }
    tried_.push_back(candidate);
    size_t size = 0;
    const auto write_and_measure = [&](ByteWriter& out) {
      write(out);
      size = out.bytes().size();
    };
    if (!ComesNext(in_, write_and_measure)) return false;
    in_.Take(size);
    return true;
  }

 private:
  static constexpr size_t kMostTries = 8;

  ByteReader& in_;
  absl::InlinedVector<const void*, kMostTries> tried_;
};

}  // namespace splatcollide
