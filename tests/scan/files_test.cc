#include "scan/files.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "scan/camera_file.h"
#include "scan/splat_file.h"

namespace splatcollide::scan {
namespace {

void ExpectNear(glm::vec3 actual, glm::vec3 expected, float tolerance = 1e-4F) {
  for (int i = 0; i < 3; ++i) EXPECT_NEAR(actual[i], expected[i], tolerance) << "component " << i;
}

void ExpectRefusal(const absl::Status& status, const std::string& cause) {
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  EXPECT_NE(status.message().find(cause), std::string::npos) << status << " lacks " << cause;
}

std::string Replace(const std::string& text, const std::string& from, const std::string& to) {
  EXPECT_NE(text.find(from), std::string::npos) << from;
  return absl::StrReplaceAll(text, {{from, to}});
}

absl::StatusOr<Splats> Ply(const std::string& bytes) {
  std::istringstream input(bytes);
  return ReadPly(input);
}

absl::StatusOr<Splats> DotSplat(const std::string& bytes) {
  std::istringstream input(bytes);
  return ReadDotSplat(input);
}

template <typename T>
std::string Bytes(std::initializer_list<T> values, bool big_endian = false) {
  std::string all;
  for (const T& value : values) {
    std::string bytes(reinterpret_cast<const char*>(&value), sizeof(T));
    if (big_endian) std::ranges::reverse(bytes);
    all += bytes;
  }
  return all;
}

// At (1, 2, 3) with sigmas (1, e, 1 / e), turned 120 degrees so that its x, y, z lie along y, z, x.
void ExpectTheSplat(const absl::StatusOr<Splats>& splats, float opacity = 0.75F) {
  ASSERT_TRUE(splats.ok()) << splats.status();
  ASSERT_EQ(splats->size(), 1);
  ExpectNear(splats->Center(0), {1, 2, 3});
  ExpectNear(splats->Covariance(0)[0], {std::exp(-2), 0, 0});
  ExpectNear(splats->Covariance(0)[1], {0, 1, 0});
  ExpectNear(splats->Covariance(0)[2], {0, 0, std::exp(2)});
  EXPECT_NEAR(splats->Opacity(0), opacity, 1e-4);
}

constexpr char kRow[] = "1 2 3 0.5 1.0986123 0 1 -1 2 2 2 2\n";

std::string Header(const std::string& format = "ascii", const std::string& count = "1") {
  std::string header = "ply\nformat " + format + " 1.0\nelement vertex " + count + "\n";
  for (const char* name : {"x", "y", "z", "f_dc_0", "opacity", "scale_0", "scale_1", "scale_2",
                           "rot_0", "rot_1", "rot_2", "rot_3"}) {
    absl::StrAppend(&header, "property float ", name, "\n");
  }
  return header + "end_header\n";
}

TEST(Ply, ReadsTextAsEditorsSaveIt) {
  const std::string text = Header() + kRow;
  ExpectTheSplat(Ply(text));
  ExpectTheSplat(Ply(Replace(text, "\n", " \r\n\r\n")));
  ExpectTheSplat(Ply(Replace(text, " ", " \t")));
  ExpectTheSplat(Ply("\xEF\xBB\xBF" + text.substr(0, text.size() - 1)));
  ExpectTheSplat(Ply(Replace(text, "1 2 3 ", "+1.0E+00 2. 30e-1 ")));
}

TEST(Ply, ReadsAnyOrderTypeAndByteOrderAmongOtherData) {
  for (const bool big : {false, true}) {
    const std::string header = absl::StrCat(
        "ply\nformat binary_", big ? "big" : "little", "_endian 1.0\ncomment element vertex 9\n",
        "element camera 2\nproperty list uchar short ids\nelement vertex 1\n",
        "property float rot_3\nproperty float rot_1\nproperty float rot_0\nproperty float rot_2\n",
        "property uchar label\nproperty list uchar int links\nproperty double z\n",
        "property float64 y\nproperty double x\nproperty float32 scale_2\nproperty float scale_0\n",
        "property float scale_1\nproperty float f_rest_0\nproperty float opacity\n",
        "element face 0\nproperty list uchar int vertex_indices\nend_header\n");
    const std::string file = header + Bytes<uint8_t>({1, 7, 7, 0}) +
                             Bytes<float>({1, 1, 1, 1}, big) + Bytes<uint8_t>({10, 1, 5, 5, 5, 5}) +
                             Bytes<double>({3, 2, 1}, big) +
                             Bytes<float>({-1, 0, 1, 9, 1.0986123F}, big);
    ExpectTheSplat(Ply(file));
    for (size_t size = 4; size < file.size(); ++size) {
      ExpectRefusal(Ply(file.substr(0, size)).status(), "truncated");
    }
  }
}

TEST(Ply, ReadsTheFlatSplatsOf2dgs) {
  const auto splats =
      Ply(Replace(Header(), "property float scale_2\n", "") + "1 2 3 0 inf 0 0 1 0 0 0");
  ASSERT_TRUE(splats.ok()) << splats.status();
  EXPECT_EQ(splats->Covariance(0), glm::mat3(1, 0, 0, 0, 1, 0, 0, 0, 0));
  EXPECT_EQ(splats->Opacity(0), 1);
}

TEST(Ply, SkipsAndCountsImpossibleSplats) {
  std::string rows = kRow;
  for (const auto& [from, to] : {std::pair("1 2 3", "nan 2 3"),
                                 {"1 2 3", "1 inf 3"},
                                 {"0.5", "NaN"},
                                 {"1.0986123", "nan"},
                                 {"-1", "-nan"},
                                 {"-1", "500"},
                                 {"2 2 2 2", "0 0 0 0"},
                                 {"2 2 2 2", "2 nan 2 2"}}) {
    rows += Replace(kRow, from, to);
  }
  const auto splats = Ply(Header("ascii", "9") + rows);
  ASSERT_NO_FATAL_FAILURE(ExpectTheSplat(splats));
  EXPECT_EQ(splats->invalid_count(), 8);
}

TEST(Ply, NamesTheCauseOfARefusal) {
  const std::string good = Header() + kRow;
  const std::string points = "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\n";
  for (const auto& [file, cause] : std::vector<std::pair<std::string, std::string>>{
           {points + "end_header\n0\n", "point cloud"},
           {points + "element face 1\nproperty list uchar int i\nend_header\n", "a mesh"},
           {points + "property uint packed_position\nend_header\n", "compressed PLY needs"},
           {Replace(good, "opacity", "alpha"), "lack opacity"},
           {Replace(good, "float opacity", "uchar opacity"), "expected float or double"},
           {Replace(good, "float y", "float x"), "each property once"},
           {Header("binary_little_endian", "18446744073709551615"), "has room for 0"},
           {Header("ascii", "99999999") + kRow, "claims 99999999"},
           {Header("ascii", "-1"), "line 3"},
           {Header("ebcdic"), "line 2"},
           {Header("ascii", "2") + kRow + "1.000000 2.000000", "truncated at line 18"},
           {good + kRow, "line 18: the file has more rows"},
           {Replace(good, "0.5", "0,5"), "line 17: 'f_dc_0' is '0,5'"},
           {Replace(good, "0.5", "0.5 7"), "has 13 values; expected 12"},
           {Replace(good, "0.5", "\x1B[2J"), "'\\x1b[2J'"},
           {"ply\ncomment " + std::string(70'000, 'a'), "line 2 is longer"},
           {"solid cube\n", "not a PLY"}}) {
    ExpectRefusal(Ply(file).status(), cause);
  }
}

TEST(DotSplat, ReadsRecordsAndRefusesOtherData) {
  const std::string record = Bytes<float>({1, 2, 3, 1, std::exp(1.0F), std::exp(-1.0F)}) +
                             Bytes<uint8_t>({9, 9, 9, 51, 192, 192, 192, 192});
  ExpectTheSplat(DotSplat(record), 0.2F);
  ExpectRefusal(DotSplat(record + "x").status(), "truncated");
  ExpectRefusal(DotSplat(std::string(64, '\xFF')).status(), "not a .splat");
}

// Both cameras stand at (1, 2, 3) and look along +x, with +z up.
constexpr char kInria[] = R"([{"id": 0, "width": 1600, "height": 900, "position": [1, 2, 3],
    "rotation": [[0, 0, 1], [-1, 0, 0], [0, -1, 0]], "fy": 810, "fx": 800}])";
constexpr char kNerfstudio[] = R"({"w": 1600, "h": 900, "fl_x": 5, "fl_y": 810, "cx": 700,
    "applied_transform": [[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0]], "frames": [{"fl_x": 800,
    "transform_matrix": [[0, 0, -1, 1], [-1, 0, 0, 2], [0, 1, 0, 3], [0, 0, 0, 1]]}]})";

TEST(Cameras, BothFormatsGiveTheSameView) {
  for (const char* text : {kInria, kNerfstudio}) {
    const auto file = ParseCameras(text);
    ASSERT_TRUE(file.ok()) << file.status();
    const View view = file->views.at(0).Resized(160);
    ExpectNear(view.eye, {1, 2, 3});
    ExpectNear(view.axes[0], {0, -1, 0});
    ExpectNear(view.axes[1], {0, 0, -1});
    ExpectNear(view.axes[2], {1, 0, 0});
    ExpectNear({view.focal, view.height}, {80, 81, 90});
    ExpectNear({view.principal_point, 0}, {file->is_nerfstudio ? 70 : 80, 45, 0});
  }
}

TEST(Cameras, DataparserTransformIsNotAppliedTwice) {
  // A shift by (10, 0, 0) after the file's applied_transform.
  const auto dataparser = ParseDataparserTransform(
      R"({"transform": [[1, 0, 0, 10], [0, 0, 1, 0], [0, -1, 0, 0]], "scale": 0.5})");
  ASSERT_TRUE(dataparser.ok()) << dataparser.status();
  const auto file = ParseCameras(kNerfstudio, *dataparser);
  ASSERT_TRUE(file.ok()) << file.status();
  ExpectNear(file->views.at(0).eye, {5.5, 1, 1.5});
  ExpectNear(file->views.at(0).axes[2], {1, 0, 0});
}

TEST(Cameras, AMissingAppliedTransformIsWhatNerfstudioTakesItToBe) {
  // A shift by (10, 0, 0) after the swap that its data parser assumes beside a COLMAP model.
  DataparserTransform dataparser =
      ParseDataparserTransform(
          R"({"transform": [[0, 1, 0, 10], [1, 0, 0, 0], [0, 0, -1, 0]], "scale": 1})")
          .value();
  const std::string text = Replace(kNerfstudio, "applied_transform", "other");
  ExpectNear(ParseCameras(text, dataparser).value().views.at(0).eye, {12, 1, -3});
  dataparser.data_has_colmap_model = true;
  ExpectNear(ParseCameras(text, dataparser).value().views.at(0).eye, {11, 2, 3});
}

TEST(Cameras, ReadsBlenderAnglesAndPanoramas) {
  const std::string frames =
      R"("frames": [{"transform_matrix": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]]}]})";
  const View view = ParseCameras(R"({"camera_angle_x": 1.5707963, )" + frames).value().views.at(0);
  EXPECT_NEAR(view.focal.y / static_cast<float>(view.width), 0.5, 1e-5);
  const auto cube = ParseCameras(R"({"camera_model": "EQUIRECTANGULAR", )" + frames).value().views;
  ASSERT_EQ(cube.size(), 6);
  glm::vec3 sum(0);
  for (const View& face : cube) sum += glm::abs(face.axes[2]) + 3.0F * face.axes[2];
  ExpectNear(sum, {2, 2, 2});
}

TEST(Cameras, NamesTheCauseOfARefusal) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"[{", "not JSON"},
           {"[]", "no cameras"},
           {R"({"frames": 3})", "no cameras"},
           {"[3]", "cameras[0].rotation is missing"},
           {std::string(1000, '['), "nested"},
           {Replace(kInria, "800", "-8"), "cameras[0].fx is '-8'"},
           {Replace(kInria, "900", "null"), "cameras[0].height is 'null'"},
           {Replace(kInria, "[1, 2, 3]", "[1, 2, 1e300]"), "position"},
           {Replace(kInria, "[-1, 0, 0]", "[0, 0, 1]"), "rotation"},
           {Replace(kNerfstudio, "[0, 0, 0, 1]", "[1, 2, 3, 1]"), "frames[0].transform_matrix"}}) {
    ExpectRefusal(ParseCameras(text).status(), cause);
  }
}

TEST(Text, DropsByteOrderMarks) {
  EXPECT_EQ(ToPlainText("\xEF\xBB\xBF[]"), "[]");
  EXPECT_EQ(ToPlainText(std::string("\xFF\xFE[\0\xE9\0]\0", 8)), "[?]");
  EXPECT_EQ(ToPlainText(std::string("\xFE\xFF\0[\0]", 6)), "[]");
}

}  // namespace
}  // namespace splatcollide::scan
