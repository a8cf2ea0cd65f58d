// Which of its kernels the core runs on this CPU.
#pragma once

#include <string_view>

namespace splatcollide {

// Highway's name for the instruction set, such as "AVX2", "AVX3" (AVX-512) or "NEON".
std::string_view SimdTarget();

}  // namespace splatcollide
