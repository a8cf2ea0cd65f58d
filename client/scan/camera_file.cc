#include "scan/camera_file.h"

#include <algorithm>

#include "scan/files.h"
#include "scan/json.h"

namespace splatcollide::scan {
namespace {

constexpr double kMaxCoordinate = 1e9;
constexpr double kMaxPixels = 1e6;
// Blender data sets state an angle and no size; their images are square.
constexpr double kBlenderSize = 800;

// A camera's fields, which fall back on those at the top of the file.
struct Fields {
  [[nodiscard]] Json operator[](const char* key) const {
    return !own[key].exists() && top[key].exists() ? top[key] : own[key];
  }

  Json own;
  Json top;
};

// Rows of `columns` numbers whose first three columns are a rotation, perhaps scaled or mirrored.
glm::dmat4 ReadPose(const Json& json, size_t columns) {
  glm::dmat4 rows(1);
  bool valid = json.size() >= 3 && json.size() <= columns;
  for (int i = 0; valid && i < static_cast<int>(json.size()); ++i) {
    std::ranges::copy(json.At(i).Numbers(columns, kMaxCoordinate), &rows[i].x);
  }
  const glm::dmat3 gram = glm::transpose(glm::dmat3(rows)) * glm::dmat3(rows);
  for (int i = 0; i < 3; ++i) {
    valid =
        valid && gram[0][0] > 1e-12 && glm::distance(gram[i] / gram[0][0], glm::dmat3(1)[i]) < 0.03;
  }
  if (valid && glm::distance(rows[3], glm::dvec4(0, 0, 0, 1)) < 1e-3) return glm::transpose(rows);
  json.Refuse(columns == 3 ? "a 3x3 rotation" : "a 3x4 or 4x4 pose, as rows");
  return glm::dmat4(1);
}

// Drops scale and rounding (Gram-Schmidt), and keeps a mirror.
View Place(const glm::dmat4& camera_to_world) {
  glm::dmat3 axes(camera_to_world);
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < i; ++j) axes[i] -= glm::dot(axes[i], axes[j]) * axes[j];
    axes[i] = glm::normalize(axes[i]);
  }
  return {.eye = glm::vec3(camera_to_world[3]), .axes = glm::mat3(axes)};
}

// `rotation` and `position` are camera to world, with OpenCV's axes.
View ReadInriaCamera(const Fields& fields) {
  glm::dmat4 pose = ReadPose(fields["rotation"], 3);
  std::ranges::copy(fields["position"].Numbers(3, kMaxCoordinate), &pose[3].x);
  View view = Place(pose);
  view.width = static_cast<int>(fields["width"].Number(1, kMaxPixels));
  view.height = static_cast<int>(fields["height"].Number(1, kMaxPixels));
  view.focal = {fields["fx"].Number(1, kMaxPixels), fields["fy"].Number(1, kMaxPixels)};
  view.principal_point = glm::vec2(view.width, view.height) / 2.0F;
  return view;
}

// `transform_matrix` is camera to world, with y up and the camera looking down -z.
void ReadNerfstudioFrame(const Fields& fields, const glm::dmat4& to_splats,
                         std::vector<View>& views) {
  View view = Place(to_splats * ReadPose(fields["transform_matrix"], 4));
  view.axes[1] *= -1;
  view.axes[2] *= -1;
  if (fields["camera_model"].Is("EQUIRECTANGULAR")) {
    for (int face = 0; face < 6; ++face) {
      const glm::vec3 forward = glm::mat3(face < 3 ? 1 : -1)[face % 3];
      views.push_back(View::Square(view.eye, view.axes * AxesAlong(forward), View::kMaxSize));
    }
    return;
  }
  const bool by_angle = !fields["fl_x"].exists() && fields["camera_angle_x"].exists();
  const auto default_size = by_angle ? std::optional(kBlenderSize) : std::nullopt;
  const double width = fields["w"].Number(1, kMaxPixels, default_size);
  const double height = fields["h"].Number(1, kMaxPixels, default_size);
  const double focal = by_angle ? width / 2 / std::tan(fields["camera_angle_x"].Number(0.01, 3) / 2)
                                : fields["fl_x"].Number(1, kMaxPixels);
  view.width = static_cast<int>(width);
  view.height = static_cast<int>(height);
  view.focal = {focal, fields["fl_y"].Number(1, kMaxPixels, focal)};
  view.principal_point = {fields["cx"].Number(-kMaxPixels, kMaxPixels, width / 2),
                          fields["cy"].Number(-kMaxPixels, kMaxPixels, height / 2)};
  views.push_back(view);
}

// The dataparser's transform starts from the original data, but the file's poses have already been
// through `applied_transform` and `applied_scale`.
glm::dmat4 FileToSplats(const Json& file, const DataparserTransform& dataparser) {
  glm::dmat4 transform = dataparser.transform;
  if (file["applied_transform"].exists()) {
    transform *= glm::inverse(ReadPose(file["applied_transform"], 4));
  } else if (dataparser.data_has_colmap_model) {
    // What nerfstudio's converter applied before it wrote that down. It is its own inverse.
    transform *= glm::dmat4(glm::dmat3(0, 1, 0, 1, 0, 0, 0, 0, -1));
  }
  const double scale = dataparser.scale / file["applied_scale"].Number(1e-9, 1e9, 1);
  return glm::dmat4(glm::dmat3(scale)) * transform;
}

}  // namespace

absl::StatusOr<DataparserTransform> ParseDataparserTransform(std::string_view text) {
  const auto json = Json::Parse(text);
  if (!json.ok()) return json.status();
  const DataparserTransform result{ReadPose((*json)["transform"], 4),
                                   (*json)["scale"].Number(1e-9, 1e9)};
  SCAN_RETURN_IF_ERROR(json->status());
  return result;
}

absl::StatusOr<CameraFile> ParseCameras(std::string_view text,
                                        const std::optional<DataparserTransform>& dataparser) {
  const auto json = Json::Parse(text);
  if (!json.ok()) return json.status();
  CameraFile file{.is_nerfstudio = (*json)["frames"].exists()};
  const Json cameras = file.is_nerfstudio ? (*json)["frames"] : json->Named("cameras");
  if (cameras.size() == 0) {
    return Invalid("it holds no cameras; expected the list of a 3DGS cameras.json, or the ",
                   "'frames' of a nerfstudio transforms.json");
  }
  if (dataparser && !file.is_nerfstudio) {
    return Invalid("a dataparser transform goes with a transforms.json, not a cameras.json");
  }
  const glm::dmat4 to_splats = dataparser ? FileToSplats(*json, *dataparser) : glm::dmat4(1);
  for (size_t i = 0; i < cameras.size(); ++i) {
    const Fields fields{cameras.At(i), *json};
    if (file.is_nerfstudio) {
      ReadNerfstudioFrame(fields, to_splats, file.views);
    } else {
      file.views.push_back(ReadInriaCamera(fields));
    }
    SCAN_RETURN_IF_ERROR(json->status());
    if (!(glm::length(file.views.back().eye) < kMaxCoordinate)) {
      return Invalid(fields.own.name(), " lies more than ", kMaxCoordinate,
                     " units from the origin");
    }
  }
  return file;
}

}  // namespace splatcollide::scan
