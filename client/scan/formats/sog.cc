#include "scan/formats/sog.h"

#include <algorithm>
#include <map>
#include <vector>

#include "scan/files.h"
#include "scan/formats/sog_chunk.h"

namespace splatcollide::scan {
namespace {

constexpr size_t kMaxLevels = 64;

struct Level {
  std::map<std::string, size_t> counts_by_path;
  size_t count = 0;
};

absl::StatusOr<Json> ReadIndex(const Folder& folder, const std::string& path) {
  auto text = folder.Read(path, kMaxTextMebibytes);
  if (!text.ok()) return text.status();
  return Json::Parse(ToPlainText(*std::move(text)));
}

// An archive may have been made of the scene's folder and not of its files.
absl::StatusOr<std::string> FindIndex(const ZipFolder& archive,
                                      const std::vector<std::string>& names) {
  const std::vector<std::string> paths = archive.Paths();
  for (const std::string& name : names) {
    for (const std::string& path : paths) {
      if (std::filesystem::path(path).filename() == name) return path;
    }
  }
  return Invalid("this ZIP archive is no SOG, since it holds no ", kSogIndex, "; unpack it");
}

// Each leaf of the tree names, for each level, a run of the splats in one chunk.
absl::StatusOr<std::vector<Level>> ReadLevels(const Json& meta, const std::string& index) {
  if (meta["version"].exists()) meta["version"].Whole(1, 1);
  std::vector<Level> levels(meta["lodLevels"].Whole(1, kMaxLevels));
  std::vector<std::string> paths;
  for (size_t i = 0; i < meta["filenames"].size(); ++i) {
    const std::string name = meta["filenames"].At(i).Text();
    SCAN_RETURN_IF_ERROR(meta.status());
    auto path = PathBeside(index, name);
    if (!path.ok()) return path.status();
    paths.push_back(*std::move(path));
  }
  if (paths.empty()) meta["filenames"].Refuse("a list of chunks");
  for (std::vector<Json> nodes = {meta["tree"]}; !nodes.empty() && meta.status().ok();) {
    const Json node = std::move(nodes.back());
    nodes.pop_back();
    const Json children = node["children"];
    for (size_t i = 0; i < children.size(); ++i) nodes.push_back(children.At(i).Named("a node"));
    const Json runs = node["lods"];
    for (size_t level = 0; runs.exists() && level < levels.size(); ++level) {
      const Json run = runs[std::to_string(level)];
      if (!run.exists()) continue;
      const size_t count = run["count"].Whole(0, kMaxSplats);
      levels[level].counts_by_path[paths[run["file"].Whole(0, paths.size() - 1)]] += count;
      levels[level].count += count;
    }
  }
  SCAN_RETURN_IF_ERROR(meta.status());
  return levels;
}

absl::Status CheckPresent(const Folder& folder, const Level& level) {
  if (level.count == 0) return Invalid("it has no splats");
  for (const auto& [path, count] : level.counts_by_path) {
    if (!folder.Has(path)) return Invalid(Quote(path), " is missing");
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> ChooseLevel(const Folder& folder, const std::vector<Level>& levels,
                                   std::optional<int> asked) {
  if (asked) {
    const auto level = static_cast<size_t>(*asked);
    if (level >= levels.size()) {
      return Invalid("--lod is ", *asked, "; the scene has levels 0 to ", levels.size() - 1);
    }
    const absl::Status present = CheckPresent(folder, levels[level]);
    if (present.ok()) return level;
    return Invalid("level ", level, " is not whole: ", present.message());
  }
  std::optional<size_t> chosen;
  std::string causes;
  for (size_t level = 0; level < levels.size(); ++level) {
    if (const absl::Status present = CheckPresent(folder, levels[level]); !present.ok()) {
      absl::StrAppend(&causes, "; of level ", level, ", ", present.message());
      continue;
    }
    chosen = level;
    if (levels[level].count <= kPreferredMaxSplats) break;
  }
  if (chosen) return *chosen;
  return Invalid("no level of detail is whole", causes);
}

absl::Status ReadChunkAt(const Folder& folder, const std::string& index, Splats& splats) {
  const auto meta = ReadIndex(folder, index);
  return meta.ok() ? ReadSogChunk(folder, index, *meta, splats) : meta.status();
}

// A chunk of a streamed SOG is either an index or a bundle.
absl::Status ReadChunk(const Folder& folder, const std::string& path, Splats& splats) {
  if (!path.ends_with(".sog")) return ReadChunkAt(folder, path, splats);
  auto bytes = folder.Read(path, kMaxBinaryMebibytes);
  const auto archive = bytes.ok() ? ZipFolder::Open(*std::move(bytes)) : bytes.status();
  const auto index = archive.ok() ? FindIndex(*archive, {kSogIndex}) : archive.status();
  return index.ok() ? ReadChunkAt(*archive, *index, splats) : index.status();
}

// The scene's `environment`, which is its sky, is left out.
absl::StatusOr<Splats> ReadStreamed(const Folder& folder, const std::string& index,
                                    const Json& meta, std::optional<int> asked_level) {
  const auto levels = ReadLevels(meta, index);
  const auto chosen = levels.ok() ? ChooseLevel(folder, *levels, asked_level) : levels.status();
  if (!chosen.ok()) return chosen.status();
  const Level& level = (*levels)[*chosen];
  if (level.count > kMaxSplats) {
    return Invalid("level ", *chosen, " has ", level.count, " splats; the limit is ", kMaxSplats);
  }
  Splats splats;
  for (const auto& [path, count] : level.counts_by_path) {
    const size_t before = splats.size() + splats.invalid_count();
    SCAN_RETURN_IF_ERROR(AboutPart(path, ReadChunk(folder, path, splats)));
    if (const size_t held = splats.size() + splats.invalid_count() - before; held != count) {
      return Invalid(Quote(path), " holds ", held, " splats, but the tree claims ", count);
    }
  }
  return splats;
}

}  // namespace

absl::StatusOr<Splats> ReadSog(const Folder& folder, const std::string& index,
                               std::optional<int> level) {
  const auto meta = ReadIndex(folder, index);
  if (!meta.ok()) return meta.status();
  if ((*meta)["tree"].exists()) return ReadStreamed(folder, index, *meta, level);
  Splats splats;
  SCAN_RETURN_IF_ERROR(ReadSogChunk(folder, index, *meta, splats));
  return splats;
}

absl::StatusOr<Splats> ReadBundledSog(std::string archive, std::optional<int> level) {
  const auto folder = ZipFolder::Open(std::move(archive));
  const auto index =
      folder.ok() ? FindIndex(*folder, {kStreamedSogIndex, kSogIndex}) : folder.status();
  if (!index.ok()) return index.status();
  return ReadSog(*folder, *index, level);
}

}  // namespace splatcollide::scan
