// The sections and the byte budget of a snapshot, with the layout taken from docs/snapshots.md.
#include <gmock/gmock.h>

#include <cstring>

#include "snapshot/envelope.h"
#include "splatcollide/snapshot.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

using ::testing::HasSubstr;

constexpr uint64_t kRoom = uint64_t{1} << 30U;

struct Section {
  std::string name;
  bool needed = false;
  std::string bytes;
};

std::string WithSize(const std::string& bytes) {
  const uint64_t size = bytes.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + bytes;
}

std::string TakeSized(std::string& rest) {
  uint64_t size = 0;
  std::memcpy(&size, rest.data(), sizeof(size));
  std::string taken = rest.substr(sizeof(size), size);
  rest.erase(0, sizeof(size) + size);
  return taken;
}

std::vector<Section> Split(const std::string& snapshot) {
  std::vector<Section> sections;
  for (std::string rest = UnsealSnapshot(snapshot, kRoom)->contents; !rest.empty();) {
    Section& section = sections.emplace_back(Section{TakeSized(rest)});
    section.needed = rest[0] == 1;
    section.bytes = TakeSized(rest.erase(0, 1));
  }
  return sections;
}

absl::StatusOr<Snapshot> Open(const std::vector<Section>& sections) {
  std::string contents;
  for (const auto& [name, needed, bytes] : sections) {
    contents += WithSize(name) + (needed ? '\1' : '\0') + WithSize(bytes);
  }
  return DecodeSnapshot(SealSnapshot(contents), kRoom);
}

World Balls(int count) {
  std::vector<BodyEdit> edits;
  for (int i = 0; i < count; ++i) edits.emplace_back(AddBody{{*Shape::Sphere(0.1F), {{i, 0, 0}}}});
  World world;
  EXPECT_TRUE(world.Edit(Scene(), edits).ok());
  return world;
}

std::string Sample() { return EncodeSnapshot(Scene(), Balls(3), {{{4, *Shape::Sphere(2)}}, 5}); }

void ExpectRefusal(const absl::Status& status, absl::StatusCode code, const std::string& text) {
  EXPECT_EQ(status.code(), code) << status;
  EXPECT_THAT(std::string(status.message()), HasSubstr(text));
}

TEST(SnapshotFormat, SectionsOpenInAnyOrderAndUnknownOptionalOnesAreSkipped) {
  std::vector<Section> sections = Split(Sample());
  EXPECT_EQ(sections[0].name + " " + sections[1].name + " " + sections[2].name,
            "scene shapes bodies");
  std::ranges::reverse(sections);
  sections.insert(sections.begin() + 1, {"thumbnail", false, "any bytes"});
  const absl::StatusOr<Snapshot> opened = Open(sections);
  ASSERT_EQ(opened.status(), absl::OkStatus());
  EXPECT_TRUE(EncodeSnapshot(opened->scene, opened->world, opened->registry) == Sample());
}

TEST(SnapshotFormat, AnUnknownNeededSectionAsksForAnUpgradeBeforeAnyOtherIsJudged) {
  std::vector<Section> sections = Split(Sample());
  sections[2].bytes = "a kind of body from a later release";
  sections.push_back({"cloth", true, ""});
  ExpectRefusal(Open(sections).status(), absl::StatusCode::kFailedPrecondition, "\"cloth\"");
}

TEST(SnapshotFormat, AFaultySectionIsNamed) {
  const std::vector<Section> whole = Split(Sample());
  for (size_t i = 0; i < whole.size(); ++i) {
    std::vector<std::vector<Section>> faulty(4, whole);
    faulty[0].erase(faulty[0].begin() + static_cast<int>(i));
    faulty[1].push_back(whole[i]);
    faulty[2][i].bytes.pop_back();
    faulty[3][i].bytes.push_back('\0');
    for (const std::vector<Section>& sections : faulty) {
      ExpectRefusal(Open(sections).status(), absl::StatusCode::kInvalidArgument,
                    '"' + whole[i].name + '"');
    }
  }
  ExpectRefusal(Open({{"a\nb", true, ""}}).status(), absl::StatusCode::kInvalidArgument,
                "name is not valid");
}

// Each of these is much smaller as bytes than in memory, so only the budget can refuse it.
TEST(SnapshotFormat, BodiesAndShapesSpendOneBudget) {
  ShapeRegistry registry;
  Random random(1);
  for (; registry.next_id <= 200; ++registry.next_id) {
    std::vector<Vec3> points(12);
    for (Vec3& point : points) point = random.Direction();
    registry.shapes[registry.next_id] = *Shape::Hull(points);
  }
  const World world = Balls(500);
  const auto least_budget = [](const std::string& snapshot) {
    uint64_t budget = UnsealSnapshot(snapshot, kRoom)->contents.size();
    ExpectRefusal(DecodeSnapshot(snapshot, budget).status(), absl::StatusCode::kResourceExhausted,
                  "limit of " + std::to_string(budget) + " bytes");
    while (absl::IsResourceExhausted(DecodeSnapshot(snapshot, budget).status())) {
      budget += budget / 20;
    }
    EXPECT_EQ(DecodeSnapshot(snapshot, budget).status(), absl::OkStatus());
    return static_cast<double>(budget);
  };
  const double for_bodies = least_budget(EncodeSnapshot(Scene(), world, {}));
  const double for_shapes = least_budget(EncodeSnapshot(Scene(), World(), registry));
  const double for_both = least_budget(EncodeSnapshot(Scene(), world, registry));
  EXPECT_NEAR(for_both / (for_bodies + for_shapes), 1, 0.06);
  EXPECT_LE(for_bodies, 1.05 * static_cast<double>(world.ByteSize()));
}

}  // namespace
}  // namespace splatcollide::testing
