#include "scan/formats/gltf.h"

#include <glm/gtc/matrix_transform.hpp>
#include <glm/gtc/type_ptr.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "scan/formats/gltf_model.h"
#include "scan/formats/packing.h"

namespace splatcollide::scan {
namespace {

constexpr char kExtension[] = "KHR_gaussian_splatting";

// Scales are standard deviations, opacity is linear, and the quaternion is x, y, z, w.
struct Primitive {
  [[nodiscard]] size_t size() const { return indices ? indices->size() : centers.size(); }

  GltfRows centers;
  GltfRows rotations;
  GltfRows sigmas;
  GltfRows opacities;
  GltfRows harmonics;
  std::optional<GltfRows> indices;
  glm::mat4 placement{1};
};

absl::StatusOr<Primitive> OpenPrimitive(const tinygltf::Model& model,
                                        const tinygltf::Primitive& source) {
  Primitive primitive;
  const auto open = [&](const std::string& name, int width, GltfRows& rows) {
    const auto accessor = source.attributes.find(name);
    if (accessor == source.attributes.end()) return Invalid("its splats lack ", name);
    const auto opened = GltfRows::Open(model, accessor->second, width);
    if (!opened.ok()) return AboutPart(name, opened.status());
    rows = *opened;
    if (rows.size() == primitive.centers.size()) return absl::OkStatus();
    return Invalid(name, " has ", rows.size(), " rows, but POSITION ", primitive.centers.size());
  };
  const std::string prefix = absl::StrCat(kExtension, ":");
  SCAN_RETURN_IF_ERROR(open("POSITION", 3, primitive.centers));
  SCAN_RETURN_IF_ERROR(open(prefix + "ROTATION", 4, primitive.rotations));
  SCAN_RETURN_IF_ERROR(open(prefix + "SCALE", 3, primitive.sigmas));
  SCAN_RETURN_IF_ERROR(open(prefix + "OPACITY", 1, primitive.opacities));
  SCAN_RETURN_IF_ERROR(open(prefix + "SH_DEGREE_0_COEF_0", 3, primitive.harmonics));
  if (source.indices < 0) return primitive;
  const auto indices = GltfRows::Open(model, source.indices, 1);
  if (!indices.ok()) return AboutPart("indices", indices.status());
  primitive.indices = *indices;
  return primitive;
}

glm::dmat4 ToParent(const tinygltf::Node& node) {
  if (node.matrix.size() == 16) return glm::make_mat4(node.matrix.data());
  glm::dmat4 matrix(1);
  if (const auto& t = node.translation; t.size() == 3) matrix[3] = {t[0], t[1], t[2], 1};
  if (const auto& q = node.rotation; q.size() == 4) {
    matrix *= glm::mat4_cast(glm::normalize(glm::dquat(q[3], q[0], q[1], q[2])));
  }
  if (const auto& s = node.scale; s.size() == 3) matrix = glm::scale(matrix, {s[0], s[1], s[2]});
  return matrix;
}

absl::StatusOr<std::vector<Primitive>> FindPrimitives(const tinygltf::Model& model) {
  constexpr size_t kMaxPrimitives = 100'000;
  const auto scene = FindGltfItem(model.scenes, std::max(model.defaultScene, 0), "scene");
  if (!scene.ok()) return scene.status();
  std::vector<std::pair<int, glm::dmat4>> pending;
  for (const int root : (*scene)->nodes) pending.emplace_back(root, glm::dmat4(1));
  std::vector<bool> visited(model.nodes.size());
  std::vector<Primitive> primitives;
  size_t primitives_seen = 0;
  while (!pending.empty()) {
    const auto [index, parent] = pending.back();
    pending.pop_back();
    const auto node = FindGltfItem(model.nodes, index, "node");
    if (!node.ok()) return node.status();
    if (visited[index]) return Invalid("node ", index, " is in the scene twice");
    visited[index] = true;
    const glm::dmat4 placement = parent * ToParent(**node);
    for (const int child : (*node)->children) pending.emplace_back(child, placement);
    if ((*node)->mesh < 0) continue;
    const auto mesh = FindGltfItem(model.meshes, (*node)->mesh, "mesh");
    if (!mesh.ok()) return mesh.status();
    for (const tinygltf::Primitive& source : (*mesh)->primitives) {
      if (++primitives_seen > kMaxPrimitives) {
        return Invalid("its scene has more than ", kMaxPrimitives, " primitives");
      }
      if (!source.extensions.contains(kExtension)) continue;
      const auto primitive = OpenPrimitive(model, source);
      if (!primitive.ok()) return primitive.status();
      primitives.emplace_back(*primitive).placement = placement;
    }
  }
  if (primitives.empty()) return Invalid("no primitive of its scene has ", kExtension);
  return primitives;
}

absl::Status AddSplats(const Primitive& primitive, Splats& splats) {
  for (size_t i = 0; i < primitive.size(); ++i) {
    const double index = primitive.indices ? (*primitive.indices)[i].x : static_cast<double>(i);
    if (!(index >= 0 && index < static_cast<double>(primitive.centers.size()))) {
      return Invalid("an index is ", index, "; there are ", primitive.centers.size(), " splats");
    }
    const auto row = static_cast<size_t>(index);
    const glm::vec4 q = primitive.rotations[row];
    splats.Add({.center = primitive.centers[row],
                .sigmas = primitive.sigmas[row],
                .rotation = {q.w, q.x, q.y, q.z},
                .opacity = static_cast<float>(primitive.opacities[row].x),
                .color = ColorOfHarmonic(primitive.harmonics[row])},
               primitive.placement);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Splats> ReadGltf(std::string file, const Folder& folder) {
  const auto model = LoadGltfModel(std::move(file), folder);
  const auto primitives = model.ok() ? FindPrimitives(*model) : model.status();
  if (!primitives.ok()) return primitives.status();
  uint64_t count = 0;
  for (const Primitive& primitive : *primitives) count += primitive.size();
  uint64_t stored_bytes = 0;
  for (const tinygltf::Buffer& buffer : model->buffers) stored_bytes += buffer.data.size();
  SCAN_RETURN_IF_ERROR(CheckSplatCount(count, stored_bytes));
  Splats splats;
  splats.Reserve(count);
  for (const Primitive& primitive : *primitives) SCAN_RETURN_IF_ERROR(AddSplats(primitive, splats));
  return splats;
}

}  // namespace splatcollide::scan
