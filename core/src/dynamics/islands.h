// Bodies joined into islands, as a union-find forest.
#pragma once

#include <cstdint>
#include <span>

namespace splatcollide {

// `roots` holds each body's parent. The path is halved on the way.
inline uint32_t RootOf(std::span<uint32_t> roots, uint32_t body) {
  while (roots[body] != body) body = roots[body] = roots[roots[body]];
  return body;
}

}  // namespace splatcollide
