// Shapes in a snapshot. A shape that is read back is bit-identical, and a hull or compound that
// several shapes share is stored once and shared again.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "geometry/bytes.h"
#include "splatcollide/geometry.h"

namespace splatcollide {

// Use one writer for all the shapes of a snapshot, and keep them alive as long as the writer.
class ShapeWriter {
 public:
  void Write(const Shape& shape, ByteWriter& out);

 private:
  std::unordered_map<const ShapeData*, uint32_t> indices_;
};

// Reads shapes in the order in which one ShapeWriter wrote them.
class ShapeReader {
 public:
  // Fails `in`, and returns a point, unless the bytes hold a valid shape.
  Shape Read(ByteReader& in) { return Read(in, /*is_part=*/false); }

 private:
  Shape Read(ByteReader& in, bool is_part);
  Shape ReadShared(ByteReader& in, ShapeKind kind);
  Shape ReadCompound(ByteReader& in);

  std::vector<Shape> shared_;
};

void WriteVec3(Vec3 v, ByteWriter& out);
void WritePose(const Pose& pose, ByteWriter& out);
// These fail `in` on a number beyond kMaxCoordinate and on a rotation that is not of unit length.
Vec3 ReadVec3(ByteReader& in);
Pose ReadPose(ByteReader& in);

}  // namespace splatcollide
