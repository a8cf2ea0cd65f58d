// The next version of a field, while it is being edited. It copies a node when it first changes it.
#pragma once

#include "scene/field/field.h"

namespace splatcollide {

class FieldDraft {
 public:
  // Changes to surfels are stamped with `revision`.
  FieldDraft(Field field, uint64_t revision) : field_(std::move(field)), revision_(revision) {}

  // Its trees, counts and bytes are those of the last Publish.
  [[nodiscard]] const Field& field() const { return field_; }
  [[nodiscard]] uint64_t revision() const { return revision_; }

  // Makes the top cubes large enough to hold all within `reach` of the origin, as far as they can.
  void Cover(float reach);
  // The brick at `key`, which is made if nothing is there. The top cubes must hold it, and no other
  // brick may overlap it.
  Brick& Edit(const CubeKey& key);
  // Drops the brick at `key`.
  void Remove(const CubeKey& key);
  // `surface` may be null.
  void SetSurface(const CubeKey& key, std::shared_ptr<const BrickSurface> surface);

  // Brings every tree and count up to date. Editing may go on, and leaves the result alone.
  std::shared_ptr<const Field> Publish();

 private:
  std::shared_ptr<const Node>& SlotOf(const CubeKey& key);

  Field field_;
  uint64_t revision_;
};

}  // namespace splatcollide
