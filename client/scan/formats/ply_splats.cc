// The splats in a PLY file's vertices.
#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_join.h"
#include "scan/files.h"
#include "scan/formats/compressed_ply.h"
#include "scan/formats/ply.h"
#include "scan/splat_file.h"

namespace splatcollide::scan {
namespace {

// Scales are logarithms, opacity is a logit, and the quaternion is w, x, y, z of any length.
constexpr std::array kRequired = {"x",     "y",     "z",     "scale_0", "scale_1",
                                  "rot_0", "rot_1", "rot_2", "rot_3"};

struct Columns {
  std::array<size_t, kRequired.size()> required{};
  std::optional<size_t> third_scale;  // The flat splats of 2DGS have none.
  size_t opacity = 0;
  bool opacity_is_linear = false;  // As splat-transform writes it if some exceeds 1.
  std::array<std::optional<size_t>, 3> base_color;
  std::vector<size_t> colors;
};

absl::Status ExplainMissing(const std::vector<PlyElement>& elements, const PlyElement& vertices,
                            const std::vector<const char*>& missing) {
  const std::string cause = "its vertices lack " + absl::StrJoin(missing, ", ");
  const auto faces = std::ranges::find(elements, "face", &PlyElement::name);
  if (faces != elements.end() && faces->count > 0) {
    return Invalid("this is a mesh, not Gaussian splats: it has faces and ", cause);
  }
  if (!vertices.Find("scale_0") && !vertices.Find("rot_0")) {
    return Invalid("this is a plain point cloud, not Gaussian splats: ", cause);
  }
  return Invalid("this is not a 3DGS file: ", cause);
}

absl::StatusOr<Columns> FindColumns(const std::vector<PlyElement>& elements,
                                    const PlyElement& vertices) {
  Columns columns{.third_scale = vertices.Find("scale_2")};
  std::vector<const char*> missing;
  for (size_t i = 0; i < kRequired.size(); ++i) {
    const auto column = vertices.Find(kRequired[i]);
    if (!column) missing.push_back(kRequired[i]);
    columns.required[i] = column.value_or(0);
  }
  const auto linear_opacity = vertices.Find("opacity_linear");
  const auto opacity = linear_opacity ? linear_opacity : vertices.Find("opacity");
  if (!opacity) missing.push_back("opacity");
  columns.opacity = opacity.value_or(0);
  columns.opacity_is_linear = linear_opacity.has_value();
  columns.base_color = {vertices.Find("f_dc_0"), vertices.Find("f_dc_1"), vertices.Find("f_dc_2")};
  if (!missing.empty()) return ExplainMissing(elements, vertices, missing);
  for (size_t i = 0; i < vertices.properties.size(); ++i) {
    const PlyProperty& property = vertices.properties[i];
    if (property.name.starts_with("f_")) columns.colors.push_back(i);
    const bool used = i == columns.third_scale || i == columns.opacity ||
                      std::ranges::count(columns.required, i) > 0;
    const bool real = property.type == PlyType::kFloat32 || property.type == PlyType::kFloat64;
    if (used && (!real || property.list_length_type)) {
      return Invalid(Quote(property.name), " is an integer or a list; expected float or double");
    }
  }
  return columns;
}

Splat ToSplat(const Columns& columns, const std::vector<double>& row) {
  const auto at = [&](size_t column) { return static_cast<float>(row[column]); };
  const auto value = [&](size_t index) { return at(columns.required[index]); };
  const auto harmonic = [&](int channel) {
    const std::optional<size_t> column = columns.base_color[channel];
    return column ? at(*column) : 0;
  };
  const float third_sigma = columns.third_scale ? std::exp(at(*columns.third_scale)) : 0;
  const float opacity = at(columns.opacity);
  return {
      .center = {value(0), value(1), value(2)},
      .sigmas = {std::exp(value(3)), std::exp(value(4)), third_sigma},
      .rotation = {value(5), value(6), value(7), value(8)},
      .opacity = columns.opacity_is_linear ? std::min(opacity, 1.0F) : 1 / (1 + std::exp(-opacity)),
      .color = ColorOfHarmonic({harmonic(0), harmonic(1), harmonic(2)})};
}

}  // namespace

absl::StatusOr<Splats> ReadPly(std::istream& input) {
  auto reader = PlyReader::Open(input);
  if (!reader.ok()) return reader.status();
  const std::vector<PlyElement>& elements = reader->elements();
  const auto vertices = std::ranges::find(elements, "vertex", &PlyElement::name);
  if (vertices == elements.end()) return Invalid("the header has no 'vertex' element");
  if (vertices->Find("packed_position")) return ReadCompressedPly(*reader);
  const auto columns = FindColumns(elements, *vertices);
  if (!columns.ok()) return columns.status();

  Splats splats;
  std::vector<double> row;
  for (const PlyElement& element : elements) {
    if (absl::Status status = reader->CheckFits(element); !status.ok()) return status;
    const bool holds_splats = &element == &*vertices;
    if (holds_splats && element.count > kMaxSplats) {
      return Invalid("it has ", element.count, " splats; the limit is ", kMaxSplats);
    }
    if (holds_splats) splats.Reserve(element.count);
    for (uint64_t i = 0; i < element.count; ++i) {
      if (absl::Status status = reader->ReadRow(element, row); !status.ok()) return status;
      if (!holds_splats) continue;
      // A renderer draws nothing sensible for a NaN colour either.
      if (std::ranges::any_of(columns->colors, [&](size_t c) { return std::isnan(row[c]); })) {
        splats.CountInvalid();
      } else {
        splats.Add(ToSplat(*columns, row));
      }
    }
  }
  if (absl::Status status = reader->CheckEnd(); !status.ok()) return status;
  return splats;
}

}  // namespace splatcollide::scan
