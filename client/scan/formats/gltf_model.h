// Loads glTF with tinygltf, and checks the sizes and indices that it leaves unchecked.
#pragma once

#include <tiny_gltf.h>

#include <glm/glm.hpp>
#include <string>

#include "scan/files.h"
#include "scan/formats/folder.h"

namespace splatcollide::scan {

absl::StatusOr<tinygltf::Model> LoadGltfModel(std::string file, const Folder& folder);

// One of a model's `items`, which errors call a `kind`.
template <typename T>
absl::StatusOr<const T*> FindGltfItem(const std::vector<T>& items, int index, const char* kind) {
  if (index >= 0 && static_cast<size_t>(index) < items.size()) return &items[index];
  return Invalid("there is no ", kind, " ", index);
}

// The rows of an accessor, all within their buffer. The model must outlive it.
class GltfRows {
 public:
  static absl::StatusOr<GltfRows> Open(const tinygltf::Model& model, int accessor, int width);

  [[nodiscard]] size_t size() const { return accessor_->count; }
  // Parts beyond the row's width are 0.
  [[nodiscard]] glm::dvec4 operator[](size_t row) const;

 private:
  const tinygltf::Accessor* accessor_ = nullptr;
  const unsigned char* first_ = nullptr;
  size_t stride_ = 0;
  int width_ = 0;
};

}  // namespace splatcollide::scan
