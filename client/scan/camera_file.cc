#include "scan/camera_file.h"

#include <nlohmann/json.hpp>
#include <string>

#include "absl/strings/escaping.h"
#include "scan/files.h"

namespace splatcollide::scan {
namespace {

using Json = nlohmann::json;

constexpr int kMaxNesting = 32;
constexpr double kMaxCoordinate = 1e9;
constexpr double kMaxPixels = 1e6;
// Blender data sets state an angle and no size; their images are square.
constexpr double kBlenderSize = 800;

absl::StatusOr<Json> Parse(std::string_view text) {
  bool too_deep = false;
  // Without a callback, which is slow on long arrays, a file of '[' would cost 80 times its size.
  for (int depth = 0; const char c : text) {
    depth = std::max(0, depth + (c == '[' || c == '{') - (c == ']' || c == '}'));
    too_deep |= depth > kMaxNesting;
  }
  if (too_deep) return Invalid("the JSON is nested more than ", kMaxNesting, " deep");
  try {
    return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    return Invalid("this is not JSON: ",
                   absl::CHexEscape(std::string(what.substr(what.find("] ") + 2, 200))));
  }
}

// Reads the fields of one object, or else of its parent, and keeps the first error.
class Fields {
 public:
  Fields(const Json& object, std::string prefix, const Json* parent = nullptr)
      : object_(object), parent_(parent), prefix_(std::move(prefix)) {}

  [[nodiscard]] const absl::Status& status() const { return status_; }

  [[nodiscard]] const Json* Find(const char* key) const {
    for (const Json* object : {&object_, parent_}) {
      if (object != nullptr && object->contains(key)) return &object->at(key);
    }
    return nullptr;
  }

  double Number(const char* key, double low, double high, std::optional<double> fallback = {}) {
    const Json* value = Find(key);
    if (value == nullptr && fallback) return *fallback;
    if (InRange(value, low, high)) return value->get<double>();
    Fail(key, absl::StrCat("a number from ", low, " to ", high));
    return high;
  }

  glm::dvec3 Vector(const char* key) {
    glm::dvec4 numbers(0);
    if (!ReadRow(Find(key), 3, numbers)) Fail(key, "3 numbers");
    return numbers;
  }

  // Rows of `columns` numbers whose first three columns are a rotation, perhaps scaled or mirrored.
  glm::dmat4 Pose(const char* key, size_t columns) {
    const Json* value = Find(key);
    glm::dmat4 rows(1);
    bool valid =
        value != nullptr && value->is_array() && value->size() >= 3 && value->size() <= columns;
    for (int i = 0; valid && i < static_cast<int>(value->size()); ++i) {
      valid = ReadRow(&value->at(i), columns, rows[i]);
    }
    const glm::dmat3 gram = glm::transpose(glm::dmat3(rows)) * glm::dmat3(rows);
    for (int i = 0; i < 3; ++i) {
      valid = valid && gram[0][0] > 1e-12 &&
              glm::distance(gram[i] / gram[0][0], glm::dmat3(1)[i]) < 0.03;
    }
    if (valid && glm::distance(rows[3], glm::dvec4(0, 0, 0, 1)) < 1e-3) return glm::transpose(rows);
    Fail(key, columns == 3 ? "a 3x3 rotation" : "a 3x4 or 4x4 pose, as rows");
    return glm::dmat4(1);
  }

 private:
  static bool InRange(const Json* value, double low, double high) {
    return value != nullptr && value->is_number() && value->get<double>() >= low &&
           value->get<double>() <= high;
  }

  static bool ReadRow(const Json* row, size_t size, glm::dvec4& numbers) {
    if (row == nullptr || !row->is_array() || row->size() != size) return false;
    for (int i = 0; i < static_cast<int>(size); ++i) {
      if (!InRange(&row->at(i), -kMaxCoordinate, kMaxCoordinate)) return false;
      numbers[i] = row->at(i).get<double>();
    }
    return true;
  }

  void Fail(const char* key, const std::string& expected) {
    const Json* value = Find(key);
    const std::string found =
        value == nullptr ? "missing"
        : value->is_primitive() || value->empty()
            ? Quote(value->dump(-1, ' ', false, Json::error_handler_t::replace))
            : "malformed";
    status_.Update(Invalid(prefix_, key, " is ", found, "; expected ", expected));
  }

  const Json& object_;
  const Json* parent_;
  std::string prefix_;
  absl::Status status_;
};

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
View ReadInriaCamera(Fields& fields) {
  glm::dmat4 pose = fields.Pose("rotation", 3);
  pose[3] = glm::dvec4(fields.Vector("position"), 1);
  View view = Place(pose);
  view.width = static_cast<int>(fields.Number("width", 1, kMaxPixels));
  view.height = static_cast<int>(fields.Number("height", 1, kMaxPixels));
  view.focal = {fields.Number("fx", 1, kMaxPixels), fields.Number("fy", 1, kMaxPixels)};
  view.principal_point = glm::vec2(view.width, view.height) / 2.0F;
  return view;
}

// `transform_matrix` is camera to world, with y up and the camera looking down -z.
void ReadNerfstudioFrame(Fields& fields, const glm::dmat4& to_splats, std::vector<View>& views) {
  View view = Place(to_splats * fields.Pose("transform_matrix", 4));
  view.axes[1] *= -1;
  view.axes[2] *= -1;
  const Json* model = fields.Find("camera_model");
  if (model != nullptr && *model == "EQUIRECTANGULAR") {
    for (int face = 0; face < 6; ++face) {
      const glm::vec3 forward = glm::mat3(face < 3 ? 1 : -1)[face % 3];
      views.push_back(View::Square(view.eye, view.axes * AxesAlong(forward), View::kMaxSize));
    }
    return;
  }
  const bool by_angle = fields.Find("fl_x") == nullptr && fields.Find("camera_angle_x") != nullptr;
  const auto default_size = by_angle ? std::optional(kBlenderSize) : std::nullopt;
  const double width = fields.Number("w", 1, kMaxPixels, default_size);
  const double height = fields.Number("h", 1, kMaxPixels, default_size);
  const double focal = by_angle ? width / 2 / std::tan(fields.Number("camera_angle_x", 0.01, 3) / 2)
                                : fields.Number("fl_x", 1, kMaxPixels);
  view.width = static_cast<int>(width);
  view.height = static_cast<int>(height);
  view.focal = {focal, fields.Number("fl_y", 1, kMaxPixels, focal)};
  view.principal_point = {fields.Number("cx", -kMaxPixels, kMaxPixels, width / 2),
                          fields.Number("cy", -kMaxPixels, kMaxPixels, height / 2)};
  views.push_back(view);
}

// The dataparser's transform starts from the original data, but the file's poses have already been
// through `applied_transform` and `applied_scale`.
glm::dmat4 FileToSplats(Fields& file, const DataparserTransform& dataparser) {
  glm::dmat4 transform = dataparser.transform;
  if (file.Find("applied_transform") != nullptr) {
    transform *= glm::inverse(file.Pose("applied_transform", 4));
  }
  const double scale = dataparser.scale / file.Number("applied_scale", 1e-9, 1e9, 1);
  return glm::dmat4(glm::dmat3(scale)) * transform;
}

}  // namespace

absl::StatusOr<DataparserTransform> ParseDataparserTransform(std::string_view text) {
  const auto json = Parse(text);
  if (!json.ok()) return json.status();
  Fields fields(*json, "");
  const DataparserTransform result{fields.Pose("transform", 4), fields.Number("scale", 1e-9, 1e9)};
  if (!fields.status().ok()) return fields.status();
  return result;
}

absl::StatusOr<CameraFile> ParseCameras(std::string_view text,
                                        const std::optional<DataparserTransform>& dataparser) {
  const auto json = Parse(text);
  if (!json.ok()) return json.status();
  CameraFile file{.is_nerfstudio = json->contains("frames")};
  const Json& cameras = file.is_nerfstudio ? json->at("frames") : *json;
  if (!cameras.is_array() || cameras.empty()) {
    return Invalid("it holds no cameras; expected the list of a 3DGS cameras.json, or the ",
                   "'frames' of a nerfstudio transforms.json");
  }
  if (dataparser && !file.is_nerfstudio) {
    return Invalid("a dataparser transform goes with a transforms.json, not a cameras.json");
  }
  Fields top(*json, "");
  const glm::dmat4 to_splats = dataparser ? FileToSplats(top, *dataparser) : glm::dmat4(1);
  if (!top.status().ok()) return top.status();

  for (size_t i = 0; i < cameras.size(); ++i) {
    const std::string name = absl::StrCat(file.is_nerfstudio ? "frames[" : "cameras[", i, "]");
    Fields fields(cameras[i], name + ".", &*json);
    if (file.is_nerfstudio) {
      ReadNerfstudioFrame(fields, to_splats, file.views);
    } else {
      file.views.push_back(ReadInriaCamera(fields));
    }
    if (!fields.status().ok()) return fields.status();
    if (!(glm::length(file.views.back().eye) < kMaxCoordinate)) {
      return Invalid(name, " lies more than ", kMaxCoordinate, " units from the origin");
    }
  }
  return file;
}

}  // namespace splatcollide::scan
