// Every published format against the PLY that it was made from, and what damage does to each.
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "absl/strings/str_replace.h"
#include "scan/files.h"
#include "scan/formats/ply_writer.h"
#include "scan/splat_file.h"

namespace splatcollide::scan {
namespace {

namespace fs = std::filesystem;

// Each test works on its own copy of the fixtures.
class Formats : public ::testing::Test {
 protected:
  Formats() { fs::copy(SCAN_FIXTURES, folder, fs::copy_options::recursive); }
  ~Formats() override { fs::remove_all(folder); }

  [[nodiscard]] std::string Bytes(const std::string& name) const {
    return ReadFile(folder / name, 1).value();
  }
  void Write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
  }
  void Edit(const std::string& name, const std::string& from, const std::string& to) const {
    const std::string bytes = Bytes(name);
    ASSERT_NE(bytes.find(from), std::string::npos) << from;
    Write(name, absl::StrReplaceAll(bytes, {{from, to}}));
  }
  void ExpectRefusal(const std::string& name, const std::string& cause,
                     std::optional<int> level = {}) const {
    const absl::Status status = ReadSplatFile(folder / name, level).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << name << ": " << status;
    EXPECT_NE(status.message().find(cause), std::string::npos) << status << " lacks " << cause;
  }
  // Refuses the file once `part` is edited, and then undoes that.
  void ExpectRefusalAfter(const std::string& name, const std::string& part, const std::string& from,
                          const std::string& to, const std::string& cause) const {
    const std::string original = Bytes(part);
    Edit(part, from, to);
    ExpectRefusal(name, cause);
    Write(part, original);
  }

  struct Precision {
    float center;
    float covariance;  // As a share of its trace.
    float opacity;
    float color;
  };

  // `placement` takes the source's splats to where the file has them.
  void ExpectSource(const std::string& name, Precision precision,
                    const glm::mat4& placement = glm::mat4(1)) const {
    SCOPED_TRACE(name);
    const auto splats = ReadSplatFile(folder / name);
    ASSERT_TRUE(splats.ok()) << splats.status();
    ASSERT_EQ(splats->size(), source.size());
    const glm::mat3 linear(placement);
    for (size_t i = 0; i < source.size(); ++i) {
      const glm::vec3 center = placement * glm::vec4(source.Center(i), 1);
      size_t match = 0;
      while (match < splats->size() && glm::distance(splats->Center(match), center) > 0.1F) ++match;
      ASSERT_LT(match, splats->size());
      ASSERT_LE(glm::distance(splats->Center(match), center), precision.center);
      const glm::mat3 expected = linear * source.Covariance(i) * glm::transpose(linear);
      const glm::mat3 error = splats->Covariance(match) - expected;
      const float trace = expected[0][0] + expected[1][1] + expected[2][2];
      for (int k = 0; k < 3; ++k) ASSERT_LE(glm::length(error[k]), precision.covariance * trace);
      ASSERT_NEAR(splats->Opacity(match), source.Opacity(i), precision.opacity);
      ASSERT_LE(glm::distance(splats->At(match).color, source.At(i).color), precision.color);
    }
  }

  // The fixture's GLB as text, with its buffer in a file of its own.
  void SplitGlb() const {
    const std::string glb = Bytes("scene.glb");
    const size_t binary = glb.find(std::string("BIN\0", 4));
    Write("scene data.bin", glb.substr(binary + 4));
    Write("scene.gltf", glb.substr(20, binary - 24));
    Edit("scene.gltf", R"("buffers":[{)", R"("buffers":[{"uri":"scene%20data.bin",)");
  }

  static constexpr Precision kExact{1e-6F, 1e-5F, 1e-6F, 0.01F};
  static constexpr Precision kSog{2e-4F, 0.04F, 0.006F, 0.015F};
  static constexpr Precision kSpz{3e-4F, 0.07F, 0.003F, 0.015F};
  const glm::mat4 half_turn{glm::mat3(-1, 0, 0, 0, -1, 0, 0, 0, 1)};
  const fs::path folder = ::testing::TempDir() + absl::StrCat("scan-formats-", getpid());
  const Splats source = ReadSplatFile(SCAN_FIXTURES "/source.ply").value();
};

TEST_F(Formats, EachGivesTheSourcesSplatsWithinItsPrecision) {
  ExpectSource("packed.compressed.ply", {2e-3F, 0.01F, 0.003F, 0.01F});
  for (const char* name : {"v3.spz", "v4.spz"}) ExpectSource(name, kSpz);
  // Version 2 derives w, which is coarse where it is small.
  ExpectSource("v2.spz", {kSpz.center, 0.25F, kSpz.opacity, kSpz.color});
  for (const char* name : {"v1", "v2/meta.json", "v3.sog", "streamed/lod-meta.json", "streamed/"}) {
    ExpectSource(name, kSog);
  }
  ExpectSource("scene.glb", kExact, half_turn);
}

TEST_F(Formats, TheFirstBytesCountBeforeTheName) {
  fs::rename(folder / "v4.spz", folder / "download");
  ExpectSource("download", kSpz);
  fs::rename(folder / "v3.sog", folder / "scene.zip");
  ExpectSource("scene.zip", kSog);
  Write("lfs.sog", "version https://git-lfs.github.com/spec/v1\n");
  ExpectRefusal("lfs.sog", "git lfs pull");
  EXPECT_EQ(SceneName("a/flat/lod-meta.json"), "flat");
  EXPECT_EQ(SceneName("a/flat/"), "flat");
  EXPECT_EQ(SceneName("a/room.sog"), "room");
}

TEST_F(Formats, AWrittenPlyReadsBackAndReplacesNothing) {
  ASSERT_TRUE(WritePly(source, folder / "copy.ply").ok());
  ExpectSource("copy.ply", kExact);
  EXPECT_FALSE(WritePly(Splats(), folder / "copy.ply").ok());
  ExpectSource("copy.ply", kExact);
}

TEST_F(Formats, GltfNodesPlaceTheirSplats) {
  SplitGlb();
  Edit("scene.gltf", R"("mesh":0})",
       R"("children":[1],"translation":[1,2,3],"rotation":[0.70710678,0,0,0.70710678]},)"
       R"({"mesh":0,"scale":[2,1,1]})");
  const glm::mat4 nodes(2, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 0, 1, 2, 3, 1);
  ExpectSource("scene.gltf", {1e-5F, 1e-5F, 1e-6F, 0.01F}, nodes * half_turn);
}

TEST_F(Formats, AStreamedSogGivesTheFinestLevelThatIsPresent) {
  EXPECT_EQ(ReadSplatFile(folder / "streamed", 1).value().size(), 100);
  ExpectRefusal("streamed", "levels 0 to 1", 2);
  fs::remove_all(folder / "streamed/0_0");
  EXPECT_EQ(ReadSplatFile(folder / "streamed").value().size(), 100);
  ExpectRefusal("streamed", "'0_0/meta.json' is missing", 0);
  fs::remove_all(folder / "streamed/1_0");
  ExpectRefusal("streamed", "no level of detail is whole");
  fs::copy(folder / "v3.sog", folder / "streamed/0.sog");
  Edit("streamed/lod-meta.json", "0_0/meta.json", "0.sog");
  ExpectSource("streamed", kSog);
}

TEST_F(Formats, AFileThatIsCutShortIsRefused) {
  for (const auto& [name, part] : {std::pair<std::string, std::string>("v2", "v2/meta.json"),
                                   {"v2", "v2/quats.webp"},
                                   {"streamed", "streamed/lod-meta.json"},
                                   {"packed.compressed.ply", "packed.compressed.ply"},
                                   {"v3.spz", "v3.spz"},
                                   {"v4.spz", "v4.spz"},
                                   {"v3.sog", "v3.sog"},
                                   {"scene.glb", "scene.glb"}}) {
    const std::string whole = Bytes(part);
    for (size_t lost = 4; lost < whole.size(); lost += 1 + lost / 3) {
      Write(part, whole.substr(0, whole.size() - lost));
      ExpectRefusal(name, "");
    }
    Write(part, whole);
  }
}

TEST_F(Formats, SizesThatLieAreRefused) {
  const std::string count = R"("count":300)";
  ExpectRefusalAfter("v2", "v2/meta.json", count, R"("count":9000)", "do not match a count");
  ExpectRefusalAfter("v2", "v2/meta.json", count, R"("count":90000000)", "splats in only");
  ExpectRefusalAfter("v2", "v2/meta.json", count, R"("count":-1)", "count is '-1'");
  ExpectRefusalAfter("v2", "v2/meta.json", R"("version":2)", R"("version":9)", "version is '9'");
  const std::string tree = "streamed/lod-meta.json";
  ExpectRefusalAfter(tree, tree, count, R"("count":301)", "holds 300 splats");
  ExpectRefusalAfter(tree, tree, R"("file":1)", R"("file":2)", "file is '2'");
  const std::string ply = "packed.compressed.ply";
  ExpectRefusalAfter(ply, ply, "chunk 2", "chunk 1", "300 splats need 2");
  ExpectRefusalAfter(ply, ply, "max_scale_y", "other", "lack max_scale_y");
  ExpectRefusalAfter("v4.spz", "v4.spz", std::string("\x04\0\0\0\x2C\x01", 6),
                     std::string("\x04\0\0\0\x2D\x01", 6), "301 splats need");
  ExpectRefusalAfter("v3.sog", "v3.sog", count, R"("count":299)", "corrupt");
  SplitGlb();
  const std::string gltf = "scene.gltf";
  ExpectRefusalAfter(gltf, gltf, count, R"("count":301)", "run past the end");
  ExpectRefusalAfter(gltf, gltf, R"("mesh":0)", R"("children":[0])",
                     "node 0 is in the scene twice");
  ExpectRefusalAfter(gltf, gltf, R"("mesh":0)", R"("mesh":7)", "no mesh 7");
  ExpectRefusalAfter(gltf, gltf, ":OPACITY", ":OTHER", "lack KHR_gaussian_splatting:OPACITY");
}

TEST_F(Formats, PartsThatAreMissingOrOutsideTheFolderAreRefused) {
  const std::string leaves = "leaves its folder";
  for (const std::string& path : {std::string("../v1/quats.webp"), std::string("a/../../v1/x"),
                                  (folder / "v1/quats.webp").string()}) {
    ExpectRefusalAfter("v2", "v2/meta.json", "quats.webp", path, leaves);
  }
  const std::string tree = "streamed/lod-meta.json";
  ExpectRefusalAfter(tree, tree, "1_0/meta.json", "../v2/meta.json", leaves);
  SplitGlb();
  ExpectRefusalAfter("scene.gltf", "scene.gltf", "scene%20", "%2E%2E/", leaves);
  fs::remove(folder / "v2/scales.webp");
  ExpectRefusal("v2", "'scales.webp': No such file");
  fs::create_symlink(folder / "v1/scales.webp", folder / "v2/scales.webp");
  ExpectRefusal("v2", leaves);

  fs::create_directory(folder / "links");
  for (const fs::path& file : fs::directory_iterator(folder / "v1")) {
    fs::create_symlink(file, folder / "links" / file.filename());
  }
  ExpectSource("links", kSog);
}

}  // namespace
}  // namespace splatcollide::scan
