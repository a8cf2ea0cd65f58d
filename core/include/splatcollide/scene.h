// What depth frames have shown, and queries against it.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "splatcollide/frame.h"
#include "splatcollide/geometry.h"
#include "splatcollide/settings.h"

namespace splatcollide {

using BodyId = uint64_t;  // Counts from 1; 0 is the scene.

enum class State : uint8_t { kClear = 1, kContact = 2, kHidden = 3, kUnknown = 4 };

// What space that was never seen to be empty counts as. With kSolid, a shape is kClear only if all
// of it lies in space seen empty; otherwise it collides. Rays and sweeps hit where that space ends.
enum class UnknownSpace : uint8_t { kFree = 1, kSolid = 2 };

struct QueryResult {
  State state = State::kUnknown;
  bool collision = false;
  float distance = kInfinity;  // Signed; infinite with no surface within the margin.
  Vec3 normal{0};              // Out of the surface.
  Vec3 point{0};               // On the surface.
  BodyId body = 0;
};

struct Ray {
  Vec3 origin{0};
  Vec3 direction{0};  // Any length but 0.
  float max_distance = kInfinity;
};

struct Hit {
  bool hit = false;
  float distance = kInfinity;  // Travelled before the hit.
  Vec3 normal{0};
  Vec3 point{0};
  BodyId body = 0;
  State state = State::kUnknown;  // kContact on a surface; else that of the place where it ended.
};

struct MemoryInfo {
  float voxel_size = 0;  // In effect; 0 until the first useful frame chooses it.
  uint64_t bytes = 0;
  uint64_t surface_samples = 0;
  uint64_t revision = 0;
  uint64_t frames_fused = 0;
  uint64_t frames_skipped = 0;
  uint64_t evicted_bytes = 0;
  Aabb bounds;
};

// Counter-clockwise from the empty side.
struct Mesh {
  std::vector<Vec3> vertices;
  std::vector<std::array<uint32_t, 3>> triangles;
};

struct SurfaceBlock {
  std::string key;
  Mesh mesh;  // Empty if the block has no surface any more.
};

struct SurfaceChanges {
  uint64_t revision = 0;
  bool reset = false;  // Drop every block before applying these.
  std::vector<SurfaceBlock> blocks;
};

struct GroundPlane {
  Vec3 up{0};
  Vec3 point{0};
  float share = 0;  // Of the surface that lies on it.
};

struct SceneState;

// The latest frame and the memory at one moment. Immutable, cheap to copy and safe to share between
// threads. Batched calls check every row first, and need as many results as rows.
class Scene {
 public:
  // The latest frames of this many sources are kept. A new source displaces the longest silent.
  static constexpr size_t kMaxSources = 16;
  // A source's latest frame expires after this many ingests that brought none of its own.
  static constexpr uint64_t kSourceLifetime = 240;

  Scene();  // Nothing seen, default settings.
  explicit Scene(std::shared_ptr<const SceneState> state);

  [[nodiscard]] const Settings& settings() const;
  [[nodiscard]] const FrameStamp& stamp() const;
  [[nodiscard]] const FrameDiagnostics& diagnostics() const;
  [[nodiscard]] const MemoryInfo& memory() const;
  // All that the scene holds: its memory and its latest frame.
  [[nodiscard]] uint64_t ByteSize() const;

  absl::Status Query(std::span<const PlacedShape> shapes, float margin,
                     std::span<QueryResult> results, const CancelCheck& cancelled = {},
                     UnknownSpace unknown = UnknownSpace::kFree) const;
  // Rays meet surfaces from their seen side only.
  absl::Status Raycast(std::span<const Ray> rays, std::span<Hit> hits,
                       const CancelCheck& cancelled = {},
                       UnknownSpace unknown = UnknownSpace::kFree) const;
  // A shape that starts in a surface hits at distance 0, unless it is moving out.
  absl::Status Sweep(std::span<const PlacedShape> shapes, std::span<const Vec3> displacements,
                     std::span<Hit> hits, const CancelCheck& cancelled = {},
                     UnknownSpace unknown = UnknownSpace::kFree) const;

  // Every n-th pixel of the latest frame, so that no side exceeds `max_size`; 0 keeps all.
  [[nodiscard]] FramePreview Preview(uint32_t max_size) const;
  // The remembered surface, or the latest frame's with memory off.
  [[nodiscard]] absl::StatusOr<Mesh> ExportMesh(const CancelCheck& cancelled = {}) const;
  [[nodiscard]] absl::StatusOr<SurfaceChanges> ChangesSince(
      uint64_t revision, const CancelCheck& cancelled = {}) const;
  // kFailedPrecondition with too little surface to judge by.
  [[nodiscard]] absl::StatusOr<GroundPlane> EstimateGround() const;

  // Opaque outside the library.
  [[nodiscard]] const SceneState& state() const { return *state_; }

 private:
  std::shared_ptr<const SceneState> state_;
};

// Turns frames into scenes. Use it from one thread at a time; the scenes it hands out never change.
// A call that fails changes nothing.
class SceneBuilder {
 public:
  // Carries on from `scene` exactly as the builder that made it would.
  explicit SceneBuilder(const Scene& scene = Scene());
  SceneBuilder(SceneBuilder&&) noexcept;
  SceneBuilder& operator=(SceneBuilder&&) noexcept;
  ~SceneBuilder();

  // kFailedPrecondition if `voxel_size` or `units_per_meter` would change while memory holds data.
  absl::Status Configure(const Settings& settings);
  // The surface in `keep`, such as World::SupportRegions(), is never evicted, and holds still
  // unless the scene really changes.
  absl::Status Ingest(const DepthFrame& frame, std::span<const Aabb> keep = {});
  // Frames of 1 to Scene::kMaxSources different sources, as one unit with one frame id.
  absl::Status Ingest(std::span<const DepthFrame> frames, std::span<const Aabb> keep = {});
  // Forgets a region of memory, or all of it. The latest frames still count there, unless
  // `latest_frames` is set.
  absl::Status Clear(const std::optional<Aabb>& region = std::nullopt, bool latest_frames = false);

  [[nodiscard]] Scene scene() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace splatcollide
