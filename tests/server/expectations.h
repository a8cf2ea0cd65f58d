// Assertions on statuses and columns.
#pragma once

#include <absl/status/status.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "test_server.h"

namespace splatcollide::server::testing {

using enum absl::StatusCode;

inline ::testing::AssertionResult Fails(const absl::Status& status, absl::StatusCode code,
                                        const std::string& text = "") {
  if (status.code() == code && status.ToString().find(text) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << status << "\nexpected " << code << " with: " << text;
}

inline ::testing::AssertionResult Succeeds(const absl::Status& status) {
  return Fails(status, kOk);
}

template <typename Column>
::testing::AssertionResult Holds(const Column& column, const std::vector<double>& expected,
                                 double tolerance = 0) {
  bool same = static_cast<size_t>(column.values_size()) == expected.size();
  for (int i = 0; same && i < column.values_size(); ++i) {
    const auto value = static_cast<double>(column.values(i));
    same = value == expected[i] || std::abs(value - expected[i]) <= tolerance;
  }
  if (same) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "the column is " << column.ShortDebugString();
}

}  // namespace splatcollide::server::testing
