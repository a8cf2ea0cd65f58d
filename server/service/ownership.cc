#include "service/ownership.h"

#include <absl/strings/str_cat.h>

#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

// Every kind of edit is listed, so that a new one does not compile until it has its rule.
struct OwnershipCheck {
  absl::Status operator()(const AddBody&) const { return absl::OkStatus(); }
  absl::Status operator()(const AddCharacter&) const { return absl::OkStatus(); }
  absl::Status operator()(const UpdateBody& edit) const { return CheckBody(edit.id); }
  absl::Status operator()(const PushBody& edit) const { return CheckBody(edit.id); }
  absl::Status operator()(const RemoveBody& edit) const { return CheckBody(edit.id); }
  absl::Status operator()(const DriveCharacter& edit) const { return CheckBody(edit.id); }
  absl::Status operator()(const AddJoint& edit) const { return CheckEnds(edit); }
  absl::Status operator()(const UpdateJoint& edit) const { return CheckJoint(edit.id); }
  absl::Status operator()(const RemoveJoint& edit) const { return CheckJoint(edit.id); }

  [[nodiscard]] absl::Status CheckBody(BodyId id) const {
    const std::optional<BodyDescription> body = world.Describe(id);
    if (!body || body->properties.owner == player) return absl::OkStatus();
    return absl::PermissionDeniedError(
        absl::StrCat("body ", id, " was not added with this token, which is for play"));
  }

  [[nodiscard]] absl::Status CheckEnds(const auto& joint) const {
    RETURN_IF_ERROR(CheckBody(joint.a));
    return CheckBody(joint.b);
  }

  [[nodiscard]] absl::Status CheckJoint(JointId id) const {
    const std::optional<JointState> joint = world.DescribeJoint(id);
    return joint ? CheckEnds(*joint) : absl::OkStatus();
  }

  const World& world;
  uint64_t player;
};

}  // namespace

absl::Status CheckOwnership(const World& world, const BodyEdit& edit, uint64_t player) {
  return std::visit(OwnershipCheck{world, player}, edit);
}

}  // namespace splatcollide::server
