// What the benchmarks ask of other libraries, in our own types.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "splatcollide/joints.h"
#include "splatcollide/scene.h"

namespace splatcollide::testing {

// Each row lets a peer build its hierarchy in the way that suits that row best.
enum class Tuning : uint8_t { kBuildSpeed, kQuerySpeed };
// Coherent rays start together and fan out in order, so that a peer may trace them in packets.
enum class RayOrder : uint8_t { kScattered, kCoherent };

// A triangle mesh that answers with one distance a row, which is infinite for a miss. Rays have
// directions of unit length and a finite reach.
class PeerSurface {
 public:
  virtual ~PeerSurface() = default;
  virtual void Raycast(std::span<const Ray> rays, RayOrder order, std::span<float> distances) = 0;
  // A library for rays alone leaves the distances of these two as they are.
  virtual void SweepBall(float /*radius*/, std::span<const Ray>, std::span<float>) {}
  // Gives minus the depth of the deepest contact.
  virtual void Query(const Shape&, std::span<const Pose>, std::span<float>) {}
};

// Bodies of 1000 kg/m^3 and a friction of 0.5 that never sleep or bounce, with y up.
struct Setup {
  Mesh ground;  // May be empty.
  std::vector<PlacedShape> fixtures;
  std::vector<PlacedShape> bodies;
  // Ball and hinge joints with an anchor, an axis and limits. `a` and `b` count bodies from 1.
  std::vector<AddJoint> joints;
};

class Simulation {
 public:
  static constexpr float kDt = 1.0F / 60;

  virtual ~Simulation() = default;
  virtual void Run(int steps) = 0;
  [[nodiscard]] virtual std::vector<Pose> Poses() const = 0;  // Of the setup's bodies.
};

struct Peer {
  std::string name;
  std::unique_ptr<PeerSurface> (*make_surface)(Mesh, Tuning) = nullptr;
  std::unique_ptr<Simulation> (*make_simulation)(const Setup&) = nullptr;
};

// Sets 1 for each pair of boxes that touch, and otherwise 0.
using PairTest = std::function<void(std::span<uint8_t>)>;

std::unique_ptr<PeerSurface> MakeBulletSurface(Mesh mesh, Tuning tuning);
std::unique_ptr<Simulation> MakeBulletSimulation(const Setup& setup);
// These are defined only where CMake finds their libraries.
std::unique_ptr<PeerSurface> MakeEmbreeSurface(Mesh mesh, Tuning tuning);
std::unique_ptr<PeerSurface> MakeJoltSurface(Mesh mesh, Tuning tuning);
std::unique_ptr<Simulation> MakeJoltSimulation(const Setup& setup);
PairTest MakeJoltPairTest(std::span<const PlacedShape> a, std::span<const PlacedShape> b,
                          bool with_contacts);

// Those that are installed.
std::vector<Peer> PhysicsPeers();
std::vector<Peer> RayPeers();

}  // namespace splatcollide::testing
