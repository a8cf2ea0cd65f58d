// Each voxel that is the last before the surface gives one surfel: its foot on the plane that it
// and its six neighbours describe. A neighbour that is unknown, or holds another face, is replaced
// by carrying that plane on. So a slab thinner than a voxel has a surfel on each side.
#include "scene/fusion/zero_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/fusion/zero_set.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "scene/fusion/local_plane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// Values of a vector, for scalar code.
struct Lanes3 {
  explicit HWY_INLINE Lanes3(const Points& points) {
    Write(points.x, x.data());
    Write(points.y, y.data());
    Write(points.z, z.data());
  }
  Vec3 operator[](int i) const { return {x[i], y[i], z[i]}; }

  std::array<float, kLanes> x, y, z;
};

// Those that no view has seen empty.
uint64_t HiddenCells(const Brick* brick) {
  uint64_t cells = 0;
  const hn::CappedTag<Space, kCellSize> tag;
  for (size_t i = 0; brick != nullptr && i < kCellSize; i += hn::MaxLanes(tag)) {
    const auto seen = hn::LoadU(tag, &brick->space[i]) & hn::Set(tag, kSeenEmpty | kSeenHidden);
    cells |= ToBits(tag, seen == hn::Set(tag, kSeenHidden)) << i;
  }
  return cells;
}

class Extractor {
 public:
  Extractor(const Field& field, const CubeKey& key, const Brick& brick, const Noise& noise,
            std::vector<Surfel>& surfels)
      : voxels_(field, key, *brick.shell),
        shell_(*brick.shell),
        noise_(noise),
        spacing_(field.Spacing(key.level)),
        first_center_(field.Bounds(key).min + 0.5F * spacing_),
        surfels_(surfels),
        hidden_(HiddenCells(&brick)) {
    for (int face = 0; face < 6 && !noise.IsExact(); ++face) {
      // Cells are 1, 4 or 16 bits apart along an axis, and the far face three times that.
      const int shift = 1 << (face / 2 * 2);
      const uint64_t own = hidden_ & ~kCellsOnFace[face ^ 1];
      const uint64_t other =
          HiddenCells(AsBrick(field.Find(key.Beside(FaceStep(face))))) & kCellsOnFace[face ^ 1];
      beside_hidden_[face] =
          face % 2 == 0 ? own << shift | other >> 3 * shift : own >> shift | other << 3 * shift;
    }
  }

  void Run() {
    for (size_t first = 0; first < shell_.anchors.size(); first += kLanes) {
      AddOutline(std::span(shell_.anchors)
                     .subspan(first, std::min<size_t>(kLanes, shell_.anchors.size() - first)));
    }
    std::array<int32_t, size_t{kCellSize} * kCellSize + kLanes> candidates;
    size_t count = 0;
    const Cell* cell = shell_.cells.data();
    for (uint64_t cells = shell_.mask; cells != 0; cells &= cells - 1, ++cell) {
      const int index = std::countr_zero(cells);
      uint64_t near = 0;
      uint64_t outside = 0;
      for (int i = 0; i < kCellSize; i += kLanes) {
        const Ints some = Read(&(*cell)[i]);
        const Mask known = hn::And(Evidences(some) > Splat(0), Distances(some) > Splat(-1));
        const Mask is_near = Distances(some) < Splat(kLastVoxelReach);
        near |= ToBits(FloatTag(), hn::And(known, is_near)) << static_cast<unsigned>(i);
        outside |= ToBits(FloatTag(), hn::And(known, Distances(some) >= Splat(0)))
                   << static_cast<unsigned>(i);
      }
      if (!noise_.IsExact() && outside != 0) {
        // Disagreeing views can make the distance steeper than the true one.
        const uint64_t last = outside & BesideInside(index);
        near |= last;
        Seal(index, outside & ~last);
      }
      ForEachBit(near & ~replaced_[index],
                 [&](int i) { candidates[count++] = kCellSize * index + i; });
    }
    std::fill_n(&candidates[count], kLanes, 0);
    for (size_t first = 0; first < count; first += kLanes) {
      AddFeet(Read(&candidates[first]),
              hn::FirstN(FloatTag(), std::min<size_t>(kLanes, count - first)));
    }
  }

 private:
  // In voxels: no true distance is greater at the last voxel before a surface.
  static constexpr float kLastVoxelReach = 1.1F;

  // A bit for each voxel of a cell that has a neighbour with a negative distance.
  [[nodiscard]] HWY_INLINE uint64_t BesideInside(int cell) const {
    const hn::CappedTag<int32_t, kCellSide> tag;
    uint64_t bits = 0;
    for (int i = 0; i < kCellSize; i += static_cast<int>(hn::MaxLanes(tag))) {
      const Voxel* first = voxels_.data() + Neighbourhood::IndexOf(cell, i);
      auto signs = hn::Zero(tag);
      for (const int32_t stride : Neighbourhood::kStrides) {
        signs = signs | hn::LoadU(tag, first - stride) | hn::LoadU(tag, first + stride);
      }
      bits |= ToBits(tag, signs < hn::Zero(tag)) << static_cast<unsigned>(i);
    }
    return bits;
  }

  // Noisy views may leave a pit in rough ground with no bottom. Where an empty voxel borders on
  // space that was only ever hidden, the surface is taken to lie between them.
  void Seal(int cell, uint64_t empty_voxels) {
    // A voxel's facing tells more than the axes do, but may point anywhere.
    constexpr float kFacingShare = 0.2F;
    std::array<uint64_t, 6> borders{};
    uint64_t any = 0;
    for (int face = 0; face < 6; ++face) {
      if (((hidden_ >> cell) & 1U) != 0) borders[face] |= ~kCellsOnFace[face];
      if (((beside_hidden_[face] >> cell) & 1U) != 0) borders[face] |= kCellsOnFace[face];
      any |= borders[face];
    }
    ForEachBit(empty_voxels & any, [&](int i) {
      const Voxel* voxel = voxels_.data() + Neighbourhood::IndexOf(cell, i);
      Index3 away(0);
      for (int face = 0; face < 6; ++face) {
        const int sign = face % 2 == 0 ? -1 : 1;
        const bool is_unknown = voxel[sign * Neighbourhood::kStrides[face / 2]] == 0;
        away[face / 2] -= sign * static_cast<int>(is_unknown & (borders[face] >> i));
      }
      if (away == Index3(0)) return;
      const Vec3 axes = glm::normalize(Vec3(away));
      const Vec3 normal = NormalizeOr(axes + kFacingShare * FacingStepsOf(*voxel), axes);
      const Vec3 place(kCellSide * PlaceInCube(cell) + PlaceInCube(i));
      surfels_.push_back({first_center_ + (place - 0.5F * normal) * spacing_, PackNormal(normal)});
    });
  }

  // Of voxels numbered as anchors number them.
  static HWY_INLINE Triple<Ints> PlacesOf(Ints voxel) {
    const auto coordinate = [](Ints bits) HWY_ATTR {
      return (bits & SplatInt(3)) | (hn::ShiftRight<4>(bits) & SplatInt(12));
    };
    return {coordinate(voxel), coordinate(hn::ShiftRight<2>(voxel)),
            coordinate(hn::ShiftRight<4>(voxel))};
  }
  HWY_INLINE LocalPlane PlaneAt(Ints voxel, Points& center) const {
    const auto [x, y, z] = PlacesOf(voxel);
    const FloatTag tag;
    center = TimesPlus(Points{hn::ConvertTo(tag, x), hn::ConvertTo(tag, y), hn::ConvertTo(tag, z)},
                       Splat(spacing_), Splat(first_center_));
    const Ints index = SplatInt(Neighbourhood::IndexOf(Index3(0))) + x +
                       y * SplatInt(Neighbourhood::kStrides[1]) +
                       z * SplatInt(Neighbourhood::kStrides[2]);
    return {voxels_, index, noise_};
  }

  HWY_INLINE void Emit(Mask emits, const Points& point, Ints normal) {
    const Lanes3 points(point);
    std::array<PackedNormal, kLanes> normals;
    Write(normal, normals.data());
    ForEachBit(ToBits(FloatTag(), emits),
               [&](int i) { surfels_.push_back({points[i], normals[i]}); });
  }

  void AddFeet(Ints voxel, Mask valid) {
    Points center;
    const LocalPlane plane = PlaneAt(voxel, center);
    // The last voxel on the empty side speaks for the surface, or if that is lacking the first
    // inside.
    const Mask outside = plane.distance >= Splat(0);
    const Mask crosses = hn::Or(hn::And(outside, plane.lowest < Splat(0)),
                                hn::AndNot(outside, plane.highest_unknown >= Splat(0)));
    const Mask emits = AllOf(valid, crosses, plane.neighbours >= Splat(fusion::kFewestNeighbours));
    if (!Any(emits)) return;
    const Floats height = plane.height + Splat(fusion::kSink * noise_.share);
    Emit(emits, TimesPlus(plane.normal, height * Splat(-spacing_), center),
         PackNormals(plane.normal));
  }

  void AddOutline(std::span<const Anchor> anchors) {
    std::array<int32_t, kLanes> voxels{}, normals{};
    std::array<std::array<float, kLanes>, 3> offsets{};
    for (size_t i = 0; i < anchors.size(); ++i) {
      voxels[i] = anchors[i].voxel;
      normals[i] = anchors[i].normal;
      for (int axis = 0; axis < 3; ++axis) offsets[axis][i] = anchors[i].Offset()[axis];
    }
    Points center;
    const LocalPlane plane = PlaneAt(Read(voxels.data()), center);
    const Points offset{Read(offsets[0].data()), Read(offsets[1].data()), Read(offsets[2].data())};
    // Other views may since have shown the surface to go on.
    const Mask ends = AllOf(hn::FirstN(FloatTag(), anchors.size()), plane.evidence > Splat(0),
                            plane.neighbours < Splat(6));
    // One pixel is exact, or else less sure than the voxels.
    const Points seen_normal = UnpackNormals(Read(normals.data()));
    const Points normal =
        Normalized(TimesPlus(Minus(plane.normal, seen_normal), Splat(noise_.share), seen_normal));
    const Floats above = Within(plane.height + Dot(plane.normal, offset), noise_.spread);
    const Points place = TimesPlus(plane.normal, hn::Neg(above), offset);
    const Points point = TimesPlus(place, Splat(spacing_), center);
    const Mask on_wire =
        hn::AndNot(IsZero(Read(normals.data()) & SplatInt(kOnWire)), plane.neighbours < Splat(4));
    const Ints flags = Choose(on_wire, SplatInt(kOnOutline | kOnWire), SplatInt(kOnOutline));
    Emit(ends, point, PackNormals(normal) | flags);
    // A voxel holds one face, but a wire is met from all sides.
    Emit(hn::And(ends, on_wire), point, PackNormals(Times(normal, Splat(-1))) | flags);
    // The voxel's own foot stays only if it is well within the outline.
    const Points to_foot = TimesPlus(plane.normal, hn::Neg(plane.height), Times(place, Splat(-1)));
    const Mask replaces = hn::And(ends, Dot(to_foot, plane.inward) < Splat(0.3F));
    ForEachBit(ToBits(FloatTag(), replaces), [&](int i) {
      replaced_[anchors[i].voxel / kCellSize] |= uint64_t{1} << (anchors[i].voxel % kCellSize);
    });
  }

  Neighbourhood voxels_;
  const Shell& shell_;
  Noise noise_;
  float spacing_;
  Vec3 first_center_;
  std::vector<Surfel>& surfels_;
  uint64_t hidden_;                          // A bit a cell,
  std::array<uint64_t, 6> beside_hidden_{};  // and one for its neighbour across each face.
  std::array<uint64_t, kCellSize> replaced_{};
};

}  // namespace

HWY_FLATTEN void FindSurfels(const Field& field, const CubeKey& key, const Brick& brick,
                             const Noise& noise, std::vector<Surfel>& surfels) {
  Extractor(field, key, brick, noise, surfels).Run();
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(FindSurfels);

std::shared_ptr<const BrickSurface> ExtractSurface(const Field& field, const CubeKey& key,
                                                   const Noise& noise, uint64_t revision) {
  const Brick* brick = AsBrick(field.Find(key));
  if (brick == nullptr || !brick->shell) return nullptr;
  thread_local std::vector<Surfel> surfels;
  surfels.clear();
  HWY_DYNAMIC_DISPATCH(FindSurfels)(field, key, *brick, noise, surfels);
  if (surfels.empty()) return nullptr;
  auto surface = std::make_shared<BrickSurface>();
  surface->Add(surfels, field.Spacing(key.level), revision);
  surface->Index();
  return surface;
}

}  // namespace splatcollide
#endif
