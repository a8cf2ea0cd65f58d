#include "scan/formats/gltf_model.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "scan/json.h"

namespace splatcollide::scan {
namespace {

// Returns the JSON chunk.
absl::StatusOr<std::string_view> CheckGlbChunks(std::string_view file) {
  constexpr size_t kHeaderBytes = 12;
  constexpr size_t kChunkHeaderBytes = 8;
  const auto word = [&](size_t offset) {
    uint32_t value = 0;
    std::memcpy(&value, file.data() + offset, sizeof(value));
    return value;
  };
  if (file.size() < kHeaderBytes + kChunkHeaderBytes) return Invalid("the file is truncated");
  if (word(4) != 2) return Invalid("its glTF version is ", word(4), "; expected 2");
  const size_t size = word(8);
  if (size > file.size()) {
    return Invalid("the file is truncated: it has ", file.size(), " of its ", size, " bytes");
  }
  for (size_t next = kHeaderBytes; next < size; next += kChunkHeaderBytes + word(next)) {
    if (size - next < kChunkHeaderBytes || word(next) > size - next - kChunkHeaderBytes) {
      return Invalid("a chunk runs past the end of the file");
    }
  }
  return file.substr(kHeaderBytes + kChunkHeaderBytes, word(kHeaderBytes));
}

struct ExternalFiles {
  const Folder& folder;
  // Many buffers may name one file, so their sum is limited too.
  uint64_t bytes_left = kMaxBinaryMebibytes << 20;
};

bool ReadExternalFile(std::vector<unsigned char>* out, std::string* error, const std::string& name,
                      void* context) {
  ExternalFiles& files = *static_cast<ExternalFiles*>(context);
  const auto path = PathBeside("", name);
  const auto bytes = path.ok() ? files.folder.Read(*path, files.bytes_left >> 20) : path;
  if (!bytes.ok()) {
    *error = std::string(bytes.status().message());
    return false;
  }
  files.bytes_left -= bytes->size();
  out->assign(bytes->begin(), bytes->end());
  return true;
}

absl::Status CheckUncompressed(const tinygltf::Model& model) {
  for (const std::string& extension : model.extensionsRequired) {
    if (absl::StrContains(extension, "compression")) {
      return Invalid("it needs the extension ", Quote(extension), ", which is not read");
    }
  }
  return absl::OkStatus();
}

template <typename T>
glm::dvec4 LoadRow(const unsigned char* bytes, int width, bool normalized) {
  std::array<T, 4> parts{};
  std::memcpy(parts.data(), bytes, width * sizeof(T));
  const glm::dvec4 row(parts[0], parts[1], parts[2], parts[3]);
  if (!normalized) return row;
  return glm::max(row / static_cast<double>(std::numeric_limits<T>::max()), -1.0);
}

}  // namespace

absl::StatusOr<tinygltf::Model> LoadGltfModel(std::string file, const Folder& folder) {
  const bool binary = file.starts_with("glTF");
  if (!binary) file = ToPlainText(std::move(file));
  const auto json = binary ? CheckGlbChunks(file) : absl::StatusOr<std::string_view>(file);
  SCAN_RETURN_IF_ERROR(json.ok() ? CheckJsonNesting(*json) : json.status());

  ExternalFiles files{folder};
  tinygltf::TinyGLTF loader;
  loader.SetFsCallbacks({.FileExists = [](const std::string&, void*) { return true; },
                         .ExpandFilePath = [](const std::string& path, void*) { return path; },
                         .ReadWholeFile = ReadExternalFile,
                         .user_data = &files});
  loader.SetImageLoader([](auto...) { return true; }, nullptr);  // Textures are not decoded.
  tinygltf::Model model;
  std::string error;
  std::string warning;
  const auto size = static_cast<unsigned>(file.size());
  const bool loaded =
      binary ? loader.LoadBinaryFromMemory(&model, &error, &warning,
                                           reinterpret_cast<const uint8_t*>(file.data()), size)
             : loader.LoadASCIIFromString(&model, &error, &warning, file.data(), size, "");
  SCAN_RETURN_IF_ERROR(CheckUncompressed(model));
  if (loaded) return model;
  constexpr size_t kMaxErrorBytes = 300;
  absl::StripAsciiWhitespace(&error);
  return Invalid("the glTF cannot be read: ", absl::CHexEscape(error.substr(0, kMaxErrorBytes)));
}

absl::StatusOr<GltfRows> GltfRows::Open(const tinygltf::Model& model, int accessor, int width) {
  const auto found = FindGltfItem(model.accessors, accessor, "accessor");
  if (!found.ok()) return found.status();
  const tinygltf::Accessor& rows = **found;
  if (rows.sparse.isSparse || rows.bufferView < 0) {
    return Invalid("it is sparse or compressed; expected plain values");
  }
  const auto view = FindGltfItem(model.bufferViews, rows.bufferView, "buffer view");
  const auto buffer =
      view.ok() ? FindGltfItem(model.buffers, (*view)->buffer, "buffer") : view.status();
  if (!buffer.ok()) return buffer.status();
  const int part_bytes = tinygltf::GetComponentSizeInBytes(rows.componentType);
  if (tinygltf::GetNumComponentsInType(rows.type) != width || part_bytes < 1 || part_bytes > 4) {
    return Invalid("it has the wrong type; expected rows of ", width, " numbers");
  }
  const size_t row_bytes = static_cast<size_t>(width) * part_bytes;
  const size_t stride = std::max((*view)->byteStride, row_bytes);
  const size_t buffer_bytes = (*buffer)->data.size();
  const size_t view_bytes = (*view)->byteLength;
  if ((*view)->byteOffset > buffer_bytes || view_bytes > buffer_bytes - (*view)->byteOffset ||
      rows.byteOffset > view_bytes || row_bytes > view_bytes - rows.byteOffset ||
      rows.count > (view_bytes - rows.byteOffset - row_bytes) / stride + 1) {
    return Invalid("its ", rows.count, " rows run past the end of their buffer");
  }
  GltfRows result;
  result.accessor_ = &rows;
  result.first_ = (*buffer)->data.data() + (*view)->byteOffset + rows.byteOffset;
  result.stride_ = stride;
  result.width_ = width;
  return result;
}

glm::dvec4 GltfRows::operator[](size_t row) const {
  const unsigned char* bytes = first_ + row * stride_;
  const bool normalized = accessor_->normalized;
  switch (accessor_->componentType) {
    case TINYGLTF_COMPONENT_TYPE_BYTE:
      return LoadRow<int8_t>(bytes, width_, normalized);
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_BYTE:
      return LoadRow<uint8_t>(bytes, width_, normalized);
    case TINYGLTF_COMPONENT_TYPE_SHORT:
      return LoadRow<int16_t>(bytes, width_, normalized);
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_SHORT:
      return LoadRow<uint16_t>(bytes, width_, normalized);
    case TINYGLTF_COMPONENT_TYPE_FLOAT:
      return LoadRow<float>(bytes, width_, false);
    default:
      return LoadRow<uint32_t>(bytes, width_, false);
  }
}

}  // namespace splatcollide::scan
