// Registering shapes and editing bodies and joints.
#include <absl/strings/str_cat.h>

#include "service/edit_list.h"
#include "service/handlers.h"

namespace splatcollide::server::rpc {
namespace {

// Each world holds its own copy of the bodies that every world meets, so a small edit can take much
// memory. If the worst case would not fit, the edits are tried on a copy of the world first.
absl::StatusOr<std::vector<BodyId>> Apply(Call& call, const EditList& edits, WorldChange& change) {
  constexpr const char* kWhat = "the bytes held with these worlds";
  const MemoryPool& memory = call.session().held_memory();
  const uint64_t worst_bytes = edits.CopiesBytes(change.world);
  if (worst_bytes == 0 || memory.CheckRoom(kWhat, edits.GrowthBytes() + worst_bytes).ok()) {
    return change.world.Edit(change.scene, edits.edits());
  }
  const uint64_t bytes_before = change.world.ByteSize();
  RETURN_IF_ERROR(call.ReserveCopy(bytes_before));
  World trial = change.world;
  ASSIGN_OR_RETURN(std::vector<BodyId> added, trial.Edit(change.scene, edits.edits()));
  if (const uint64_t bytes = trial.ByteSize(); bytes > bytes_before) {
    RETURN_IF_ERROR(memory.CheckRoom(kWhat, bytes - bytes_before));
  }
  change.world = std::move(trial);
  return added;
}

}  // namespace

Status RegisterShapes(Call& call, const v1::RegisterShapesRequest& request,
                      v1::RegisterShapesResponse& response) {
  const auto check_count = [&](const ShapeRegistry& registry) {
    return CheckLimit("the number of registered shapes",
                      registry.shapes.size() + static_cast<size_t>(request.shapes_size()),
                      "max_shapes", call.limits().max_shapes);
  };
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  RETURN_IF_ERROR(check_count(*view.registry));
  RequestReader reader(call, nullptr);
  std::vector<Shape> shapes;
  uint64_t bytes = 0;
  for (const v1::Shape& message : request.shapes()) {
    ASSIGN_OR_RETURN(Shape shape,
                     reader.ReadShape(absl::StrCat("shapes[", shapes.size(), "]"), message));
    bytes += ShapeBytes(shape);
    response.add_skipped_triangles(static_cast<uint32_t>(shape.skipped_triangles()));
    shapes.push_back(std::move(shape));
  }

  return call.ChangeWorld([&](WorldChange& change) {
    RETURN_IF_ERROR(check_count(*change.registry));
    RETURN_IF_ERROR(
        call.session().held_memory().CheckRoom("the bytes held with these shapes", bytes));
    auto registry = std::make_shared<ShapeRegistry>(*change.registry);
    std::map<uint64_t, uint64_t> owners;
    for (const Shape& shape : shapes) {
      if (call.grant().player != 0) owners.emplace(registry->next_id, call.grant().player);
      response.add_shape_ids(registry->next_id);
      registry->shapes.emplace(registry->next_id++, shape);
    }
    call.session().shape_owners().merge(owners);
    change.registry = std::move(registry);
    return absl::OkStatus();
  });
}

Status ReleaseShapes(Call& call, const v1::ReleaseShapesRequest& request,
                     v1::ReleaseShapesResponse&) {
  return call.ChangeWorld([&](WorldChange& change) {
    auto registry = std::make_shared<ShapeRegistry>(*change.registry);
    auto& owners = call.session().shape_owners();
    size_t row = 0;
    for (const uint64_t id : request.shape_ids()) {
      if (registry->shapes.erase(id) == 0) return UnknownShape("shape_ids", row, id);
      const auto owner = owners.find(id);
      if (!call.grant().MayEdit(owner == owners.end() ? 0 : owner->second)) {
        return absl::PermissionDeniedError(
            absl::StrCat("shape_ids row ", row, ": shape ", id,
                         " was not registered with this token, which is for play"));
      }
      ++row;
    }
    for (const uint64_t id : request.shape_ids()) owners.erase(id);
    change.registry = std::move(registry);
    return absl::OkStatus();
  });
}

Status EditBodies(Call& call, const v1::EditBodiesRequest& request,
                  v1::EditBodiesResponse& response) {
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  RequestReader reader(call, view.registry.get());
  EditList edits(call, reader);
  RETURN_IF_ERROR(edits.Read(request.edits()));

  std::vector<BodyId> added;
  RETURN_IF_ERROR(call.ChangeWorld([&](WorldChange& change) {
    RETURN_IF_ERROR(edits.CheckFor(change.world));
    // A tick that is too much work pauses the clock, which is not a player's to do.
    if (call.grant().player != 0 && edits.added_parts() > 0) {
      const StepOrder tick{.dt = change.clock.dt, .added_parts = edits.added_parts()};
      RETURN_IF_ERROR(StepWork(call.limits(), change.world, tick).status());
    }
    absl::StatusOr<std::vector<BodyId>> ids = Apply(call, edits, change);
    RETURN_IF_ERROR(edits.NameSource(ids.status()));
    added = *std::move(ids);
    return absl::OkStatus();
  }));
  reader.Writer(request.form()).Write(response.mutable_added_ids(), added);
  response.set_skipped_triangles(reader.skipped_triangles());
  return absl::OkStatus();
}

}  // namespace splatcollide::server::rpc
