// The columns of a request's edits as the core's edits, one for each row.
#pragma once

#include <string>
#include <vector>

#include "service/request_reader.h"
#include "splatcollide/v1/bodies.pb.h"

namespace splatcollide::server {

class EditList {
 public:
  static constexpr uint64_t kBytesPerBody = 2048;  // In a world, with its share of contacts.

  EditList(const Limits& limits, RequestReader& reader) : limits_(limits), reader_(reader) {}

  absl::Status Read(const std::string& path, const v1::BodyEdit& edit);
  absl::Status ReadAdd(const std::string& path, const v1::AddBodies& add);

  // Applies all or none, within max_bodies. An error names the request's edit and row.
  absl::StatusOr<std::vector<BodyId>> Apply(World& world, const Scene& scene) const;
  // The most that the world will grow by.
  [[nodiscard]] uint64_t GrowthBytes() const;

 private:
  struct Source {
    size_t first_edit;
    std::string path;
  };

  absl::StatusOr<size_t> Begin(const std::string& path, const Batch& batch);
  absl::Status Grow(size_t bodies);
  absl::Status ReadAddCharacters(const std::string& path, const v1::AddCharacters& add);
  absl::Status ReadDrive(const std::string& path, const v1::DriveCharacters& drive);
  absl::Status ReadUpdate(const std::string& path, const v1::UpdateBodies& update);
  absl::Status ReadPush(const std::string& path, const v1::PushBodies& push, bool is_force);
  absl::Status ReadRemove(const std::string& path, const v1::Ids& remove);
  [[nodiscard]] absl::Status CheckBodyCount(uint64_t before) const;
  [[nodiscard]] absl::Status NameSource(const absl::Status& status) const;

  const Limits& limits_;
  RequestReader& reader_;
  std::vector<BodyEdit> edits_;
  std::vector<Source> sources_;
  int64_t growth_ = 0;       // In bodies.
  int64_t peak_growth_ = 0;  // At any point in the list.
};

}  // namespace splatcollide::server
