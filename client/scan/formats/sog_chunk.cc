#include "scan/formats/sog_chunk.h"

#include <webp/decode.h>

#include <array>
#include <numbers>
#include <vector>

#include "scan/formats/packing.h"

namespace splatcollide::scan {
namespace {

constexpr double kMaxMagnitude = 1e30;  // Of any number in an index.
constexpr uint64_t kMaxImageMebibytes = 1024;

enum Image { kCentersLow, kCentersHigh, kRotations, kScales, kColors, kImageCount };
using Pixels = std::vector<glm::u8vec4>;
using Table = std::array<float, 256>;  // What each value of a byte stands for.

struct Layout {
  size_t version = 0;
  size_t count = 0;
  std::array<std::string, kImageCount> names;
  glm::dvec3 low{0};  // Of sign(x) ln(1 + |x|).
  glm::dvec3 high{0};
  std::array<Table, 3> sigmas{};
  std::array<Table, 3> harmonics{};
  Table opacities{};
};

Table Tabulate(const auto& value_of_byte) {
  Table table;
  for (int byte = 0; byte < 256; ++byte) table[byte] = static_cast<float>(value_of_byte(byte));
  return table;
}

// Version 1 spreads a channel's bytes evenly over a range.
Table ReadRange(const Json& attribute, size_t channel) {
  const double low = attribute["mins"].At(channel).Number(-kMaxMagnitude, kMaxMagnitude);
  const double high = attribute["maxs"].At(channel).Number(-kMaxMagnitude, kMaxMagnitude);
  return Tabulate([&](int byte) { return std::lerp(low, high, byte / 255.0); });
}

// Later ones list the values. Writers have left unused entries null or out, and a splat that uses
// one is impossible.
Table ReadCodebook(const Json& attribute) {
  const Json codebook = attribute["codebook"];
  if (codebook.size() == 0) codebook.Refuse("a list of up to 256 numbers");
  return Tabulate([&](int byte) {
    const Json entry = codebook.At(byte);
    return entry.is_null() ? NAN : entry.Number(-kMaxMagnitude, kMaxMagnitude, NAN);
  });
}

Table ReadOpacities(const Json& meta, size_t version) {
  if (version == 2) return Tabulate([](int byte) { return byte / 255.0; });
  // Version 3 stores a square root, with room for opacities above 1.
  constexpr double kOpaqueByte = 204;
  if (version == 3)
    return Tabulate([](int b) { return std::min(1.0, std::pow(b / kOpaqueByte, 2)); });
  const Table logits = ReadRange(meta["sh0"], 3);
  return Tabulate([&](int byte) { return 1 / (1 + std::exp(-logits[byte])); });
}

absl::StatusOr<Layout> ReadLayout(const Json& meta) {
  if (!meta["means"].exists()) return Invalid("this is not a SOG index: it has no 'means'");
  Layout layout{.version = meta["version"].exists() ? meta["version"].Whole(1, 3) : 1};
  layout.count =
      (layout.version == 1 ? meta["means"]["shape"].At(0) : meta["count"]).Whole(0, kMaxSplats);
  const auto file = [&](const char* key, size_t i) { return meta[key]["files"].At(i).Text(); };
  layout.names = {file("means", 0), file("means", 1), file("quats", 0), file("scales", 0),
                  file("sh0", 0)};
  std::ranges::copy(meta["means"]["mins"].Numbers(3, kMaxMagnitude), &layout.low.x);
  std::ranges::copy(meta["means"]["maxs"].Numbers(3, kMaxMagnitude), &layout.high.x);
  for (size_t channel = 0; channel < 3; ++channel) {
    const auto read = [&](const char* key) {
      return layout.version == 1 ? ReadRange(meta[key], channel) : ReadCodebook(meta[key]);
    };
    const Table logarithms = read("scales");
    layout.sigmas[channel] = Tabulate([&](int byte) { return std::exp(logarithms[byte]); });
    layout.harmonics[channel] = read("sh0");
  }
  layout.opacities = ReadOpacities(meta, layout.version);
  SCAN_RETURN_IF_ERROR(meta.status());
  return layout;
}

absl::StatusOr<Pixels> DecodeImage(const std::string& file, size_t count) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(file.data());
  int width = 0;
  int height = 0;
  if (WebPGetInfo(bytes, file.size(), &width, &height) == 0) return Invalid("it is no WebP image");
  const size_t area = static_cast<size_t>(width) * height;
  // Writers round the sides up, at most to powers of two.
  constexpr size_t kSmallArea = 256 * 256;
  if (area < count || area > 4 * count + kSmallArea) {
    return Invalid("its ", width, " x ", height, " pixels do not match a count of ", count);
  }
  Pixels pixels(area);
  if (WebPDecodeRGBAInto(bytes, file.size(), &pixels[0].x, 4 * area, 4 * width) == nullptr) {
    return Invalid("the image is truncated or corrupt");
  }
  return pixels;
}

glm::quat UnpackRotation(glm::u8vec4 pixel, size_t version) {
  if (version == 3) {
    // The axis times the angle, with a half turn at a length of 1.
    const glm::vec3 turn = (glm::vec3(pixel) - 128.0F) / 127.0F;
    const float length = glm::length(turn);
    if (length == 0) return {1, 0, 0, 0};
    return glm::angleAxis(std::numbers::pi_v<float> * length, turn / length);
  }
  constexpr uint32_t kFirstTag = 252;
  if (pixel.a < kFirstTag) return {1, 0, 0, 0};  // As PlayCanvas's own reader has it.
  return FromSmallestThree(glm::vec3(pixel) / 255.0F, pixel.a - kFirstTag);
}

Splat Unpack(const Layout& layout, const std::array<Pixels, kImageCount>& images, size_t index) {
  const glm::dvec3 fraction =
      (glm::dvec3(images[kCentersLow][index]) + 256.0 * glm::dvec3(images[kCentersHigh][index])) /
      65535.0;
  const glm::dvec3 logarithm = glm::mix(layout.low, layout.high, fraction);
  const auto look_up = [&](const std::array<Table, 3>& tables, Image image) {
    const glm::u8vec4 pixel = images[image][index];
    return glm::vec3(tables[0][pixel.r], tables[1][pixel.g], tables[2][pixel.b]);
  };
  return {.center = glm::sign(logarithm) * (glm::exp(glm::abs(logarithm)) - 1.0),
          .sigmas = look_up(layout.sigmas, kScales),
          .rotation = UnpackRotation(images[kRotations][index], layout.version),
          .opacity = layout.opacities[images[kColors][index].a],
          .color = ColorOfHarmonic(look_up(layout.harmonics, kColors))};
}

}  // namespace

absl::Status ReadSogChunk(const Folder& folder, const std::string& index, const Json& meta,
                          Splats& splats) {
  const auto layout = ReadLayout(meta);
  if (!layout.ok()) return layout.status();
  std::array<std::string, kImageCount> files;
  uint64_t stored_bytes = 0;
  for (int i = 0; i < kImageCount; ++i) {
    const auto path = PathBeside(index, layout->names[i]);
    if (!path.ok()) return path.status();
    auto file = folder.Read(*path, kMaxImageMebibytes);
    if (!file.ok()) return AboutPart(layout->names[i], file.status());
    files[i] = *std::move(file);
    stored_bytes += files[i].size();
  }
  SCAN_RETURN_IF_ERROR(CheckSplatCount(layout->count, stored_bytes));
  std::array<Pixels, kImageCount> images;
  for (int i = 0; i < kImageCount; ++i) {
    auto pixels = DecodeImage(files[i], layout->count);
    if (!pixels.ok()) return AboutPart(layout->names[i], pixels.status());
    images[i] = *std::move(pixels);
  }
  if (splats.size() == 0) splats.Reserve(layout->count);
  for (size_t i = 0; i < layout->count; ++i) splats.Add(Unpack(*layout, images, i));
  return absl::OkStatus();
}

}  // namespace splatcollide::scan
