#include "support/recording.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <glm/gtc/packing.hpp>
#include <glm/gtc/type_ptr.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

namespace splatcollide::testing {
namespace {

namespace fs = std::filesystem;

// Problems are thrown, as the JSON library throws its own; LoadRecording turns both into a status.
void Require(bool condition, const std::string& problem) {
  if (!condition) throw std::runtime_error(problem);
}

std::string ReadFile(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  Require(file.good(), "it cannot be opened");
  return (std::ostringstream() << file.rdbuf()).str();
}

template <class T>
T Field(std::string_view bytes, size_t offset) {
  Require(offset + sizeof(T) <= bytes.size(), "it ends early");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

std::string Inflate(std::string packed, size_t size) {
  std::string bytes(size, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(bytes.data()),
                  .avail_out = static_cast<uInt>(size)};
  const bool ok =
      inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  Require(ok, "an array is damaged");
  return bytes;
}

struct Array {
  std::string type;  // As NumPy spells it, without the byte order: "f2".
  std::vector<uint32_t> shape;
  std::string bytes;
};

Array ParseNpy(const std::string& npy) {
  Require(npy.starts_with("\x93NUMPY\x01"), "an array is not in .npy format 1");
  const std::string header = npy.substr(10, Field<uint16_t>(npy, 8));
  Require(header.find("'fortran_order': False") != std::string::npos, "an array is column-major");
  Array array{.type = header.substr(header.find("'descr': '") + 11, 2),
              .bytes = npy.substr(10 + header.size())};
  std::istringstream shape(header.substr(header.find('(') + 1));
  size_t size = std::stoul(array.type.substr(1));
  for (uint32_t side = 0; shape >> side; shape.ignore()) {
    array.shape.push_back(side);
    size *= side;
  }
  Require(size == array.bytes.size(), "an array's size does not match its shape");
  return array;
}

// Walks a zip file's central directory.
std::map<std::string, Array> ParseNpz(const std::string& zip) {
  const size_t end = zip.rfind("PK\x05\x06");
  Require(end != std::string::npos, "it is not a zip file");
  std::map<std::string, Array> arrays;
  size_t entry = Field<uint32_t>(zip, end + 16);
  for (int left = Field<uint16_t>(zip, end + 10); left > 0; --left) {
    const size_t name_size = Field<uint16_t>(zip, entry + 28);
    const size_t local = Field<uint32_t>(zip, entry + 42);
    const size_t start =
        local + 30 + Field<uint16_t>(zip, local + 26) + Field<uint16_t>(zip, local + 28);
    std::string npy = zip.substr(start, Field<uint32_t>(zip, entry + 20));
    if (Field<uint16_t>(zip, entry + 10) == Z_DEFLATED) {
      npy = Inflate(std::move(npy), Field<uint32_t>(zip, entry + 24));
    }
    arrays[fs::path(zip.substr(entry + 46, name_size)).stem()] = ParseNpy(npy);
    entry += 46 + name_size + Field<uint16_t>(zip, entry + 30) + Field<uint16_t>(zip, entry + 32);
  }
  return arrays;
}

void CopyMatrix(const Array& array, const std::string& name, std::span<double> matrix) {
  Require(array.type == "f8" || array.type == "f4", name + " is missing or not of floats");
  for (size_t i = 0; i < matrix.size(); ++i) {
    matrix[i] =
        array.type == "f8" ? Field<double>(array.bytes, 8 * i) : Field<float>(array.bytes, 4 * i);
  }
}

RecordedView ParseView(const std::string& zip, const nlohmann::json& scene) {
  const std::map<std::string, PixelType> types = {
      {"f4", PixelType::kFloat32}, {"f2", PixelType::kFloat16}, {"u2", PixelType::kUint16}};
  std::map<std::string, Array> arrays = ParseNpz(zip);
  const Array& depth = arrays["depth"];
  Require(depth.shape.size() == 2 && types.contains(depth.type),
          "depth is not an image of float32, float16 or uint16");
  RecordedView view{.width = depth.shape[1],
                    .height = depth.shape[0],
                    .depth_type = types.at(depth.type),
                    .depth_scale = scene.value("depth_scale", 1.0F),
                    .depth = depth.bytes,
                    .depth_median = arrays["depth_median"].bytes,
                    .alpha = arrays["alpha"].bytes};
  Require(view.alpha.empty() || view.alpha.size() == size_t{view.width} * view.height,
          "alpha is not one byte a pixel");
  view.camera.model =
      scene.value("pixel_center", 0.0) == 0 ? CameraModel::kOpenCv : CameraModel::kGsplat;
  CopyMatrix(arrays["K"], "K", view.camera.intrinsics);
  CopyMatrix(arrays["viewmat"], "viewmat", view.camera.pose);
  return view;
}

Vec3 ToVec3(const nlohmann::json& numbers) {
  return {numbers.at(0).get<float>(), numbers.at(1).get<float>(), numbers.at(2).get<float>()};
}

// Where the optical axis meets the image, with pixel centres at integers.
glm::dvec2 PrincipalPoint(const Camera& camera) {
  return glm::dvec2(camera.intrinsics[2], camera.intrinsics[5]) -
         (camera.model == CameraModel::kGsplat ? 0.5 : 0.0);
}

}  // namespace

DepthFrame RecordedView::Frame() const {
  DepthFrame frame{.width = width,
                   .height = height,
                   .depth = {depth_type, std::as_bytes(std::span(depth))},
                   .camera = camera,
                   .scale = depth_scale};
  if (!alpha.empty()) frame.alpha = {PixelType::kUint8, std::as_bytes(std::span(alpha))};
  return frame;
}

DepthFrame RecordedView::MedianFrame() const {
  DepthFrame frame = Frame();
  if (!depth_median.empty()) frame.depth.bytes = std::as_bytes(std::span(depth_median));
  return frame;
}

double RecordedView::DepthAt(uint32_t column, uint32_t row) const {
  const size_t pixel = size_t{row} * width + column;
  if (!alpha.empty() && static_cast<uint8_t>(alpha[pixel]) < 128) return 0;
  double stored = 0;
  if (depth_type == PixelType::kFloat32) {
    stored = Field<float>(depth, 4 * pixel);
  } else if (const auto bits = Field<uint16_t>(depth, 2 * pixel); bits != UINT16_MAX) {
    stored = depth_type == PixelType::kFloat16 ? glm::unpackHalf1x16(bits) : float(bits);
  }
  return std::isfinite(stored) && stored > 0 ? stored * depth_scale : 0;
}

glm::dvec3 RecordedView::Unproject(double column, double row, double z) const {
  const glm::dvec2 focal(camera.intrinsics[0], camera.intrinsics[4]);
  const glm::dvec3 local((glm::dvec2(column, row) - PrincipalPoint(camera)) / focal * z, z);
  const glm::dvec3 shift(camera.pose[3], camera.pose[7], camera.pose[11]);
  // glm reads a row-major matrix as its transpose, which undoes a rotation.
  return glm::dmat3(glm::make_mat4(camera.pose.data())) * (local - shift);
}

glm::dvec3 RecordedView::Project(glm::dvec3 point) const {
  const glm::dvec2 focal(camera.intrinsics[0], camera.intrinsics[4]);
  const glm::dvec4 local = glm::dvec4(point, 1) * glm::make_mat4(camera.pose.data());
  return {glm::dvec2(local) / local.z * focal + PrincipalPoint(camera), local.z};
}

absl::StatusOr<Recording> LoadRecording(const fs::path& folder) {
  fs::path reading = folder / "scene.json";
  try {
    const auto scene = nlohmann::json::parse(ReadFile(reading));
    Recording recording{.gravity = ToVec3(scene.at("gravity"))};
    for (const auto& drop : scene.value("drops", nlohmann::json::array())) {
      recording.drops.push_back({ToVec3(drop.at("start")), ToVec3(drop.at("contact")),
                                 drop.value("view", size_t{0}), drop.value("height_in_view", 0.F)});
    }
    reading = folder / "views";
    std::vector<fs::path> files;
    for (const auto& entry : fs::directory_iterator(reading)) {
      if (entry.path().extension() == ".npz") files.push_back(entry.path());
    }
    Require(!files.empty(), "it holds no .npz file");
    std::ranges::sort(files);
    for (const fs::path& file : files) {
      reading = file;
      recording.views.push_back(ParseView(ReadFile(file), scene));
    }
    return recording;
  } catch (const std::exception& problem) {
    return absl::InvalidArgumentError("cannot read " + reading.string() + ": " + problem.what());
  }
}

std::optional<fs::path> FindRecording(std::string_view name) {
  const fs::path folder = fs::path(SPLATCOLLIDE_SOURCE_DIR) / "../shared/scenes" / name;
  return fs::exists(folder / "scene.json") ? std::optional(folder) : std::nullopt;
}

}  // namespace splatcollide::testing
