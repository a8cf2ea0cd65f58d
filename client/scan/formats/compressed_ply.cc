#include "scan/formats/compressed_ply.h"

#include <array>

#include "scan/formats/packing.h"

namespace splatcollide::scan {
namespace {

constexpr uint64_t kSplatsPerChunk = 256;

struct Range {
  [[nodiscard]] glm::vec3 At(glm::vec3 fractions) const { return glm::mix(low, high, fractions); }

  glm::vec3 low{0};
  glm::vec3 high{1};
};

struct Chunk {
  Range center;
  Range log_sigmas;
  Range color;
};

// Early files have no range of colours.
absl::StatusOr<std::vector<Chunk>> ReadChunks(PlyReader& reader, const PlyElement& element) {
  constexpr std::array kNames = {"x", "y", "z", "scale_x", "scale_y", "scale_z", "r", "g", "b"};
  std::vector<std::array<size_t, 2>> columns;
  for (size_t i = 0; i < (element.Find("min_r") ? 9 : 6); ++i) {
    const auto low = element.Find(absl::StrCat("min_", kNames[i]));
    const auto high = element.Find(absl::StrCat("max_", kNames[i]));
    if (!low || !high) return Invalid("its chunks lack ", low ? "max_" : "min_", kNames[i]);
    columns.push_back({*low, *high});
  }
  std::vector<Chunk> chunks(element.count);
  std::vector<double> row;
  for (Chunk& chunk : chunks) {
    SCAN_RETURN_IF_ERROR(reader.ReadRow(element, row));
    const std::array ranges = {&chunk.center, &chunk.log_sigmas, &chunk.color};
    for (int i = 0; i < static_cast<int>(columns.size()); ++i) {
      ranges[i / 3]->low[i % 3] = static_cast<float>(row[columns[i][0]]);
      ranges[i / 3]->high[i % 3] = static_cast<float>(row[columns[i][1]]);
    }
  }
  return chunks;
}

glm::vec3 Unpack11And10And11(uint32_t word) {
  return {Fraction(word, 21, 11), Fraction(word, 11, 10), Fraction(word, 0, 11)};
}

Splat Unpack(const Chunk& chunk, const std::array<uint32_t, 4>& words) {
  const auto [position, rotation, scale, color] = words;
  return {.center = chunk.center.At(Unpack11And10And11(position)),
          .sigmas = glm::exp(chunk.log_sigmas.At(Unpack11And10And11(scale))),
          .rotation = FromSmallestThree(
              {Fraction(rotation, 20, 10), Fraction(rotation, 10, 10), Fraction(rotation, 0, 10)},
              rotation >> 30),
          .opacity = Fraction(color, 0, 8),
          .color = chunk.color.At(
              {Fraction(color, 24, 8), Fraction(color, 16, 8), Fraction(color, 8, 8)})};
}

absl::Status ReadVertices(PlyReader& reader, const PlyElement& element,
                          const std::vector<Chunk>& chunks, Splats& splats) {
  constexpr std::array kNames = {"packed_position", "packed_rotation", "packed_scale",
                                 "packed_color"};
  std::array<size_t, kNames.size()> columns{};
  for (size_t i = 0; i < kNames.size(); ++i) {
    const auto column = element.Find(kNames[i]);
    if (!column || element.properties[*column].type != PlyType::kUint32) {
      return Invalid("its vertices lack 'property uint ", kNames[i], "'");
    }
    columns[i] = *column;
  }
  splats.Reserve(element.count);
  std::vector<double> row;
  for (uint64_t index = 0; index < element.count; ++index) {
    SCAN_RETURN_IF_ERROR(reader.ReadRow(element, row));
    std::array<uint32_t, kNames.size()> words{};
    for (size_t i = 0; i < words.size(); ++i) {
      const double value = row[columns[i]];
      if (!(value >= 0 && value <= UINT32_MAX)) {
        return Invalid(kNames[i], " of vertex ", index, " is ", value, "; expected a uint");
      }
      words[i] = static_cast<uint32_t>(value);
    }
    splats.Add(Unpack(chunks[index / kSplatsPerChunk], words));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Splats> ReadCompressedPly(PlyReader& reader) {
  const std::vector<PlyElement>& elements = reader.elements();
  if (elements.size() < 2 || elements[0].name != "chunk" || elements[1].name != "vertex") {
    return Invalid("a compressed PLY needs the elements 'chunk' and 'vertex' first");
  }
  const uint64_t count = elements[1].count;
  if (count > kMaxSplats) return Invalid("it has ", count, " splats; the limit is ", kMaxSplats);
  const uint64_t chunk_count = (count + kSplatsPerChunk - 1) / kSplatsPerChunk;
  if (elements[0].count != chunk_count) {
    return Invalid("it has ", elements[0].count, " chunks; ", count, " splats need ", chunk_count);
  }
  SCAN_RETURN_IF_ERROR(reader.CheckFits(elements[0]));
  const auto chunks = ReadChunks(reader, elements[0]);
  if (!chunks.ok()) return chunks.status();
  SCAN_RETURN_IF_ERROR(reader.CheckFits(elements[1]));
  Splats splats;
  SCAN_RETURN_IF_ERROR(ReadVertices(reader, elements[1], *chunks, splats));
  // The harmonics that follow are not needed, but a file that lacks them was cut short.
  if (elements.size() > 2) SCAN_RETURN_IF_ERROR(reader.CheckFits(elements[2]));
  return splats;
}

}  // namespace splatcollide::scan
