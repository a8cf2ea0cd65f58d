// Registering shapes and editing bodies.
#include <absl/strings/str_cat.h>

#include "service/edit_list.h"
#include "service/handlers.h"

namespace splatcollide::server::rpc {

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
    shapes.push_back(std::move(shape));
  }

  return call.ChangeWorld([&](WorldChange& change) {
    RETURN_IF_ERROR(check_count(*change.registry));
    RETURN_IF_ERROR(
        call.session().held_memory().CheckRoom("the bytes held with these shapes", bytes));
    auto registry = std::make_shared<ShapeRegistry>(*change.registry);
    for (const Shape& shape : shapes) {
      response.add_shape_ids(registry->next_id);
      registry->shapes.emplace(registry->next_id++, shape);
    }
    change.registry = std::move(registry);
    return absl::OkStatus();
  });
}

Status ReleaseShapes(Call& call, const v1::ReleaseShapesRequest& request,
                     v1::ReleaseShapesResponse&) {
  return call.ChangeWorld([&](WorldChange& change) {
    auto registry = std::make_shared<ShapeRegistry>(*change.registry);
    size_t row = 0;
    for (const uint64_t id : request.shape_ids()) {
      if (registry->shapes.erase(id) == 0) return UnknownShape("shape_ids", row, id);
      ++row;
    }
    change.registry = std::move(registry);
    return absl::OkStatus();
  });
}

Status EditBodies(Call& call, const v1::EditBodiesRequest& request,
                  v1::EditBodiesResponse& response) {
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  RequestReader reader(call, view.registry.get());
  EditList edits(call.limits(), reader);
  for (int index = 0; index < request.edits_size(); ++index) {
    RETURN_IF_ERROR(edits.Read(absl::StrCat("edits[", index, "]"), request.edits(index)));
  }

  std::vector<BodyId> added;
  RETURN_IF_ERROR(call.ChangeWorld([&](WorldChange& change) {
    // A full session can still move and remove its bodies.
    if (const uint64_t bytes = edits.GrowthBytes(); bytes > 0) {
      const uint64_t spare_room = change.world.body_count() / 8 * EditList::kBytesPerBody;
      RETURN_IF_ERROR(call.session().held_memory().CheckRoom("the bytes held with these bodies",
                                                             bytes + spare_room));
    }
    ASSIGN_OR_RETURN(added, edits.Apply(change.world, change.scene));
    return absl::OkStatus();
  }));
  reader.Writer(request.form()).Write(response.mutable_added_ids(), added);
  return absl::OkStatus();
}

}  // namespace splatcollide::server::rpc
