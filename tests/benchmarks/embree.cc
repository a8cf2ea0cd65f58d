// Rays through Embree. Built only where CMake finds it.
#include <embree3/rtcore.h>

#include <cstring>

#include "benchmarks/peers.h"

namespace splatcollide::testing {
namespace {

class EmbreeSurface : public PeerSurface {
 public:
  EmbreeSurface(const Mesh& mesh, Tuning tuning) {
    RTCGeometry geometry = rtcNewGeometry(device_.get(), RTC_GEOMETRY_TYPE_TRIANGLE);
    const auto fill = [&](RTCBufferType type, RTCFormat format, const auto& items) {
      std::memcpy(
          rtcSetNewGeometryBuffer(geometry, type, 0, format, sizeof(items[0]), items.size()),
          items.data(), items.size() * sizeof(items[0]));
    };
    fill(RTC_BUFFER_TYPE_VERTEX, RTC_FORMAT_FLOAT3, mesh.vertices);
    fill(RTC_BUFFER_TYPE_INDEX, RTC_FORMAT_UINT3, mesh.triangles);
    rtcCommitGeometry(geometry);
    rtcAttachGeometry(scene_.get(), geometry);
    rtcReleaseGeometry(geometry);
    rtcSetSceneBuildQuality(scene_.get(), tuning == Tuning::kBuildSpeed ? RTC_BUILD_QUALITY_LOW
                                                                        : RTC_BUILD_QUALITY_HIGH);
    rtcCommitScene(scene_.get());
  }

  void Raycast(std::span<const Ray> rays, RayOrder order, std::span<float> distances) override {
    RTCIntersectContext context;
    rtcInitIntersectContext(&context);
    size_t done = 0;
    if (order == RayOrder::kCoherent) {
      context.flags = RTC_INTERSECT_CONTEXT_FLAG_COHERENT;
      for (; done + kPacket <= rays.size(); done += kPacket) {
        CastPacket(&rays[done], context, &distances[done]);
      }
    }
    for (; done < rays.size(); ++done) {
      const auto& [from, along, length] = rays[done];
      RTCRayHit one{.ray = {from.x, from.y, from.z, 0, along.x, along.y, along.z, 0, length, ~0U}};
      one.hit.geomID = RTC_INVALID_GEOMETRY_ID;
      rtcIntersect1(scene_.get(), &context, &one);
      distances[done] = one.hit.geomID != RTC_INVALID_GEOMETRY_ID ? one.ray.tfar : kInfinity;
    }
  }

 private:
  static constexpr size_t kPacket = 16;

  void CastPacket(const Ray* rays, RTCIntersectContext& context, float* distances) const {
    alignas(64) std::array<int, kPacket> valid{};
    valid.fill(-1);
    RTCRayHit16 packet{};
    RTCRay16& lanes = packet.ray;
    for (size_t i = 0; i < kPacket; ++i) {
      const auto& [from, along, length] = rays[i];
      std::tie(lanes.org_x[i], lanes.org_y[i], lanes.org_z[i]) = std::tie(from.x, from.y, from.z);
      std::tie(lanes.dir_x[i], lanes.dir_y[i], lanes.dir_z[i]) =
          std::tie(along.x, along.y, along.z);
      lanes.tfar[i] = length;
      lanes.mask[i] = ~0U;
      packet.hit.geomID[i] = RTC_INVALID_GEOMETRY_ID;
    }
    rtcIntersect16(valid.data(), scene_.get(), &context, &packet);
    for (size_t i = 0; i < kPacket; ++i) {
      distances[i] = packet.hit.geomID[i] != RTC_INVALID_GEOMETRY_ID ? lanes.tfar[i] : kInfinity;
    }
  }

  std::shared_ptr<RTCDeviceTy> device_{rtcNewDevice(nullptr), rtcReleaseDevice};
  std::shared_ptr<RTCSceneTy> scene_{rtcNewScene(device_.get()), rtcReleaseScene};
};

}  // namespace

std::unique_ptr<PeerSurface> MakeEmbreeSurface(Mesh mesh, Tuning tuning) {
  return std::make_unique<EmbreeSurface>(mesh, tuning);
}

}  // namespace splatcollide::testing
