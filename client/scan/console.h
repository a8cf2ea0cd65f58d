// What the scanner prints.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <glm/glm.hpp>
#include <string>

#include "absl/strings/str_format.h"

namespace splatcollide::scan {

template <typename... Args>
void Say(bool quiet, const absl::FormatSpec<Args...>& format, const Args&... args) {
  if (quiet) return;
  absl::PrintF("%s\n", absl::StrFormat(format, args...));
  std::fflush(stdout);
}

inline void Warn(const std::string& text) { absl::FPrintF(stderr, "warning: %s\n", text); }

// A terminal gets one line that changes, and a log a line for each quarter.
inline void ShowProgress(size_t done, size_t total) {
  constexpr size_t kBarWidth = 30;
  if (isatty(STDERR_FILENO) != 0) {
    absl::FPrintF(stderr, "\r[%-*s] view %d of %d%s", kBarWidth,
                  std::string(kBarWidth * done / total, '#'), done, total,
                  done == total ? "\n" : "");
  } else if (4 * done / total != 4 * (done - 1) / total) {
    absl::FPrintF(stderr, "view %d of %d\n", done, total);
  }
}

// In the form that flags take.
inline std::string ToText(glm::vec3 vector) {
  const glm::vec3 shown = glm::round(vector * 1000.0F) / 1000.0F + 0.0F;  // Adding 0 turns -0 to 0.
  return absl::StrFormat("%g,%g,%g", shown.x, shown.y, shown.z);
}

}  // namespace splatcollide::scan
