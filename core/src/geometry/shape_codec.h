// Shapes in a snapshot. A shape that is read back is bit-identical, and a hull, compound or mesh
// that several shapes share is stored once and shared again.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "geometry/bytes.h"
#include "splatcollide/geometry.h"

namespace splatcollide {

// One codec reads the shapes that one codec wrote, in the same order.
class ShapeCodec {
 public:
  // The shape must live as long as the codec.
  void Code(ByteWriter& out, const Shape& shape);
  // Fails `in`, and gives a point, unless the bytes hold a valid shape.
  void Code(ByteReader& in, Shape& shape);

 private:
  void CodeParts(auto& io, auto& parts);
  Shape ReadHull(ByteReader& in);
  Shape ReadCompound(ByteReader& in);
  Shape ReadShared(ByteReader& in, ShapeKind kind);

  std::unordered_map<const ShapeData*, uint32_t> places_written_;
  std::vector<Shape> shared_read_;
  bool reading_compound_ = false;
};

}  // namespace splatcollide
