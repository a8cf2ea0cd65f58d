#include "benchmarks/peers.h"

namespace splatcollide::testing {

std::vector<Peer> PhysicsPeers() {
  std::vector<Peer> peers = {{"Bullet", MakeBulletSurface, MakeBulletSimulation}};
#ifdef SPLATCOLLIDE_HAVE_JOLT
  peers.push_back({"Jolt", MakeJoltSurface, MakeJoltSimulation});
#endif
  return peers;
}

std::vector<Peer> RayPeers() {
  std::vector<Peer> peers = PhysicsPeers();
#ifdef SPLATCOLLIDE_HAVE_EMBREE
  peers.push_back({"Embree", MakeEmbreeSurface});
#endif
  return peers;
}

}  // namespace splatcollide::testing
