// What a World tells of itself.
#include "dynamics/body_properties.h"
#include "dynamics/world_set.h"

namespace splatcollide {
namespace {

BodyDescription DescriptionOf(const Body& body) {
  return {body.id, body.shape, PropertiesOf(body), body.revision};
}

JointState StateOf(const WorldData& data, const Joint& joint) {
  return StateOf(joint, *data.Find(joint.a), data.Find(joint.b));
}

// Over all worlds, with the copies of shared bodies.
template <class List>
size_t CountAll(const WorldSet& set, List WorldData::* list) {
  size_t count = 0;
  for (const auto& world : set.worlds) count += (world->data.*list).size();
  return count;
}

}  // namespace

World::World() : World(std::make_unique<WorldSet>()) {}
World::World(std::unique_ptr<WorldSet> state) : state_(std::move(state)) {
  state_->metered_bytes = state_->CountBytes();
}
World::World(const World& other) : World(std::make_unique<WorldSet>(*other.state_)) {}
World::World(World&&) noexcept = default;
World& World::operator=(World&&) noexcept = default;
World::~World() = default;

absl::Status World::SetGravity(const std::optional<Vec3>& gravity) {
  absl::Status status = CheckSurroundings(gravity, {});
  if (status.ok()) state_->gravity = gravity;
  return status;
}

absl::Status World::SetBounds(const std::optional<Aabb>& world_bounds) {
  absl::Status status = CheckSurroundings({}, world_bounds);
  if (status.ok()) state_->bounds = world_bounds;
  return status;
}

uint64_t World::tick() const { return state_->Main().data.clock.tick; }
double World::time() const { return state_->Main().data.clock.time; }
uint64_t World::shapes_revision() const { return state_->ledger.shapes_revision; }
uint64_t World::descriptions_revision() const { return state_->ledger.descriptions_revision; }
size_t World::character_count() const { return CountAll(*state_, &WorldData::characters); }
size_t World::joint_count() const { return CountAll(*state_, &WorldData::joints); }

size_t World::body_count() const {
  return CountAll(*state_, &WorldData::bodies) -
         state_->SharedCount() * (state_->worlds.size() - 1);
}

size_t World::part_count() const {
  size_t parts = 0;
  state_->ForEachBody([&](const WorldData&, const Body& body) {
    parts += std::max<size_t>(body.shape.parts().size(), 1);
  });
  return parts;
}

uint64_t World::ByteSize() const {
  // The query index and the directory are counted ahead, since const calls build them.
  constexpr uint64_t kIndexBytesPerBody = 80;
  uint64_t bytes =
      state_->metered_bytes + CountAll(*state_, &WorldData::bodies) * kIndexBytesPerBody;
  if (state_->worlds.size() > 1) bytes += (body_count() + joint_count()) * sizeof(Address);
  absl::flat_hash_set<const ShapeData*> counted;
  const auto count_shape = [&](const Shape& shape) {
    if (shape.data() == nullptr || !WithRoom(counted).insert(shape.data()).second) return false;
    bytes += shape.ByteSize();
    return true;
  };
  state_->ForEachBody([&](const WorldData&, const Body& body) {
    if (body.shared_extras) bytes += body.extras().ByteSize();
    if (!count_shape(body.shape)) return;
    for (const PlacedShape& part : body.shape.parts()) count_shape(part.shape);
  });
  return bytes;
}

std::vector<BodyState> World::States() const {
  std::vector<BodyState> states;
  states.reserve(body_count());
  state_->ForEachBody([&](const WorldData&, const Body& body) {
    states.push_back({body.id, body.pose, body.velocity, body.angular_velocity, body.asleep,
                      body.on_assumed_ground});
  });
  return states;
}

std::vector<BodyShape> World::Shapes() const {
  std::vector<BodyShape> shapes;
  shapes.reserve(body_count());
  state_->ForEachBody(
      [&](const WorldData&, const Body& body) { shapes.push_back({body.shape, body.kind}); });
  return shapes;
}

std::vector<BodyDescription> World::Descriptions() const {
  std::vector<BodyDescription> descriptions;
  descriptions.reserve(body_count());
  state_->ForEachBody(
      [&](const WorldData&, const Body& body) { descriptions.push_back(DescriptionOf(body)); });
  return descriptions;
}

std::optional<BodyDescription> World::Describe(BodyId id) const {
  const std::optional<Address> at = state_->FindBody(id);
  if (!at) return std::nullopt;
  return DescriptionOf(at->world->data.bodies[at->index]);
}

std::vector<JointState> World::Joints() const {
  std::vector<JointState> states;
  states.reserve(joint_count());
  state_->ForEachJoint(
      [&](const WorldData& data, const Joint& joint) { states.push_back(StateOf(data, joint)); });
  return states;
}

std::optional<JointState> World::DescribeJoint(JointId id) const {
  const std::optional<Address> at = state_->FindJoint(id);
  if (!at) return std::nullopt;
  return StateOf(at->world->data, at->world->data.joints[at->index]);
}

std::vector<CharacterState> World::Characters() const {
  std::vector<CharacterState> states;
  states.reserve(character_count());
  for (const auto& world : state_->worlds) {
    const WorldData& data = world->data;
    for (const Character& character : data.characters) {
      states.push_back({character.footing, character.id, character.sequence,
                        static_cast<float>(data.clock.time - character.driven_at_seconds)});
      states.back().position = data.Find(character.id)->pose.position;
    }
  }
  std::ranges::sort(states, {}, &CharacterState::id);
  return states;
}

}  // namespace splatcollide
