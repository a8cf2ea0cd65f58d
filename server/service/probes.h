// Queries, rays and sweeps in stages, so that they can stand alone or follow a step.
#pragma once

#include <memory>

#include "service/request_reader.h"

namespace splatcollide::server {

// One request that has been read, and the response that it will fill. Both must outlive it.
class Probe {
 public:
  virtual ~Probe() = default;

  // In the unit of max_work_per_call.
  [[nodiscard]] virtual uint64_t work() const = 0;
  // Call these three in order. The first two do nothing if the request's targets leave them out.
  virtual absl::Status TestScene(const Scene& scene, const CancelCheck& cancelled) = 0;
  virtual absl::Status TestBodies(const Scene& scene, const World& world,
                                  const CancelCheck& cancelled) = 0;
  // `form` applies if the request has none of its own.
  virtual void Reply(const Scene& scene, const RequestReader& reader, v1::ArrayForm form) = 0;
};

using ReadProbeResult = absl::StatusOr<std::unique_ptr<Probe>>;

ReadProbeResult ReadProbe(RequestReader& reader, const v1::QueryRequest& request,
                          v1::QueryResponse& response);
ReadProbeResult ReadProbe(RequestReader& reader, const v1::RaycastRequest& request,
                          v1::RaycastResponse& response);
ReadProbeResult ReadProbe(RequestReader& reader, const v1::SweepRequest& request,
                          v1::SweepResponse& response);

}  // namespace splatcollide::server
