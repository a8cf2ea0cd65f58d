// The columns of a request's edits as the core's edits, one for each row.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "service/properties.h"
#include "service/request_reader.h"
#include "splatcollide/v1/bodies.pb.h"

namespace splatcollide::server {

class EditList {
 public:
  EditList(Call& call, RequestReader& reader) : call_(call), reader_(reader) {}

  // The request's field `edits`.
  absl::Status Read(const google::protobuf::RepeatedPtrField<v1::BodyEdit>& edits);
  absl::Status ReadAdd(const std::string& path, const v1::AddBodies& add);

  [[nodiscard]] std::span<const BodyEdit> edits() const { return edits_; }
  // The most that the world will grow by, but for copies of the bodies that every world meets.
  [[nodiscard]] uint64_t GrowthBytes() const;
  // The most that those copies will add.
  [[nodiscard]] uint64_t CopiesBytes(const World& world) const;
  // The most that they add to StepParts.
  [[nodiscard]] uint64_t added_parts() const { return added_parts_; }

  // Whether the caller may make these edits to its session's world, and they fit the limits.
  [[nodiscard]] absl::Status CheckFor(const World& world) const;
  // If the core's error is about one of the edits, names the request's edit and row in it.
  [[nodiscard]] absl::Status NameSource(const absl::Status& status) const;

 private:
  struct Source {
    size_t first_edit;
    std::string path;
  };
  // How a number of things changes along the list.
  struct Count {
    void Add(int64_t things) { peak = std::max(peak, now += things); }

    int64_t now = 0;
    int64_t peak = 0;
  };

  absl::Status Read(const std::string& path, const v1::BodyEdit& edit);
  absl::StatusOr<size_t> Begin(const std::string& path, const Batch& batch,
                               uint64_t text_bytes = 0);
  absl::Status Grow(Count& count, size_t rows);
  // The properties of one row, which belong to the caller if the body is new.
  BodyProperties Take(const PropertyColumns<BodyProperties>& columns, size_t row, bool is_new);
  absl::Status ReadAddCharacters(const std::string& path, const v1::AddCharacters& add);
  absl::Status ReadDrive(const std::string& path, const v1::DriveCharacters& drive);
  absl::Status ReadUpdate(const std::string& path, const v1::UpdateBodies& update);
  absl::Status ReadPush(const std::string& path, const v1::PushBodies& push, bool is_force);
  absl::Status ReadAddJoints(const std::string& path, const v1::AddJoints& add);
  absl::Status ReadUpdateJoints(const std::string& path, const v1::UpdateJoints& update);
  template <typename Remove>
  absl::Status ReadRemove(const std::string& path, const char* field, const v1::Ids& remove,
                          Count& count);
  [[nodiscard]] absl::Status CheckCounts(uint64_t bodies, uint64_t joints) const;
  [[nodiscard]] std::string NameOf(size_t edit) const;

  Call& call_;
  RequestReader& reader_;
  std::vector<BodyEdit> edits_;
  std::vector<Source> sources_;
  Count bodies_;
  Count joints_;
  uint64_t added_parts_ = 0;
  uint64_t text_bytes_ = 0;
  std::set<WorldId> worlds_named_;
  uint64_t rows_in_every_world_ = 0;
};

}  // namespace splatcollide::server
