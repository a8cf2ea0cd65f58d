#include "scene/frames/sight.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/frames/sight.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "scene/field/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

using Table = Grid<float> Sight::Level::*;
constexpr std::array<Table, 3> kTables{&Sight::Level::closeness, &Sight::Level::shadows,
                                       &Sight::Level::farthest};

// A pixel casts a shadow if the depth beside it falls away from its plane by this many pixel
// widths. Less would take every slanted plane for one, since depth is not linear across it.
constexpr float kShadowStep = 2;

HWY_INLINE Floats GreaterOfPairs(const float* row) {
  Floats even, odd;
  hn::LoadInterleaved2(FloatTag(), row, even, odd);
  return hn::Max(even, odd);
}

// Sets row i of `columns` to table i's greatest value in each column of some rows of pixels.
void ReduceRows(const DepthImage& image, float max_depth, int top, int rows, Grid<float>& columns) {
  const FrameCamera& camera = image.camera();
  const DepthResolution& rounding = image.resolution();
  const ptrdiff_t down = image.depth().stride();
  const Floats level = Splat(2 + kShadowStep * camera.Pitch() + 2 * rounding.relative);
  const Floats steepest = Splat(1 + image.jump());
  const Floats absolute = Splat(2 * rounding.absolute);
  const Floats inverse = Splat(2 * rounding.inverse);
  for (int u = 0; u < camera.width; u += kLanes) {
    Floats nearest = Splat(kInfinity);
    Floats nearest_caster = Splat(kInfinity);
    Floats farthest = Splat(0);
    const float* pixel = &image.depth().At(u, top);
    for (int row = 0; row < rows; ++row, pixel += down) {
      // Cache misses are the main cost, so each row fetches one of the next call's.
      __builtin_prefetch(pixel + (rows + 1) * down);
      const Floats z = Read(pixel);
      const Floats left = Read(pixel - 1), right = Read(pixel + 1);
      const Floats above = Read(pixel - down), below = Read(pixel + down);
      const Mask is_smooth =
          AllOf(hn::Max(left + right, above + below) <
                    hn::MulAdd(z, hn::MulAdd(z, inverse, level), absolute),
                hn::Max(hn::Max(left, right), hn::Max(above, below)) < z * steepest,
                hn::Min(hn::Min(left, right), hn::Min(above, below)) > Splat(kHole),
                z <= Splat(max_depth));
      const Floats known = hn::IfThenElse(z > Splat(kHole), z, Splat(kInfinity));
      nearest = hn::Min(nearest, known);
      nearest_caster = hn::IfThenElse(is_smooth, nearest_caster, hn::Min(nearest_caster, known));
      farthest = hn::Max(farthest, z);
    }
    Write(Splat(1) / nearest, &columns.At(u, 0));
    Write(Splat(1) / nearest_caster, &columns.At(u, 1));
    Write(farthest, &columns.At(u, 2));
  }
}

void FillFirstLevel(Sight::Pyramid& pyramid, float max_depth) {
  const FrameCamera& camera = pyramid.image->camera();
  const int side = 1 << pyramid.first_shift;
  Sight::Level& first = pyramid.levels[0];
  for (const Table table : kTables) {
    (first.*table).Resize(DivideUp(camera.width, side), DivideUp(camera.height, side));
  }
  Grid<float> columns;
  columns.Resize(camera.width, kTables.size());
  for (int v = 0; v < first.farthest.height(); ++v) {
    ReduceRows(*pyramid.image, max_depth, v * side, std::min(side, camera.height - v * side),
               columns);
    for (int i = 0; i < std::ssize(kTables); ++i) {
      Grid<float>& out = first.*kTables[i];
      float* row = columns.Row(i);
      for (int shift = 1, width = camera.width; shift <= pyramid.first_shift; ++shift) {
        row[width] = 0;
        width = DivideUp(width, 2);
        float* halved = shift == pyramid.first_shift ? out.Row(v) : row;
        for (ptrdiff_t u = 0; u < width; u += kLanes)
          Write(GreaterOfPairs(row + 2 * u), halved + u);
      }
      out.FinishRow(v, false);
    }
  }
}

// A hole that fills a square shows nothing, right up to the camera, and it reaches into the squares
// around. Narrower ones are mostly the pixels that cleaning took from a silhouette.
void ShadeHoles(Sight::Level& first) {
  const int width = first.farthest.width();
  const int height = first.farthest.height();
  for (int v = 0; v < height; ++v) {
    for (int u = 0; u < width; u += kLanes) {
      const Mask holes = hn::And(Read(&first.farthest.At(u, v)) == Splat(kHole),
                                 hn::FirstN(FloatTag(), width - u));
      if (!Any(holes)) continue;
      const Floats shade = hn::IfThenElseZero(holes, Splat(kInfinity));
      for (int row = std::max(v - 1, 0); row <= std::min(v + 1, height - 1); ++row) {
        for (Grid<float>* grid : {&first.closeness, &first.shadows}) {
          for (float* run : {&grid->At(u - 1, row), &grid->At(u, row), &grid->At(u + 1, row)}) {
            Write(hn::Max(Read(run), shade), run);
          }
        }
      }
    }
  }
}

void Halve(const Grid<float>& in, Grid<float>& out) {
  out.Resize(DivideUp(in.width(), 2), DivideUp(in.height(), 2));
  for (int v = 0; v < out.height(); ++v) {
    for (int u = 0; u < out.width(); u += kLanes) {
      Write(hn::Max(GreaterOfPairs(&in.At(2 * u, 2 * v)), GreaterOfPairs(&in.At(2 * u, 2 * v + 1))),
            &out.At(u, v));
    }
    out.FinishRow(v, false);
  }
}

void TakeInNeighbours(Grid<float>& grid) {
  for (int v = 0; v < grid.height(); ++v) {
    for (int u = 0; u < grid.width(); u += kLanes) {
      float* own = &grid.At(u, v);
      const float* below = own + grid.stride();
      Write(hn::Max(hn::Max(Read(own), Read(own + 1)), hn::Max(Read(below), Read(below + 1))), own);
    }
  }
}

// Some cubes of a block, as the camera sees them.
class Outlines {
 public:
  HWY_INLINE Outlines(const Sight::Pyramid& pyramid, const Points& center, float side)
      : pyramid_(pyramid), camera_(pyramid.image->camera()), center_(center) {
    camera_.panorama ? ProjectInPanorama(center, side) : ProjectInPinhole(center, side);
  }

  // Readies Greatest for the `wanted` cubes, which must be in front of the camera.
  HWY_INLINE void Choose(Mask wanted) {
    // A silhouette lies anywhere between two pixels, so those on both sides of the outline count.
    const Floats top = hn::Floor(InRows(v_ - half_v_));
    const Floats left = hn::Floor(InColumns(u_ - half_u_));
    const Floats down = InRows(v_ + half_v_) - top;
    const Floats span = camera_.panorama ? down : hn::Max(down, InColumns(u_ + half_u_) - left);
    const auto widest = static_cast<unsigned>(Most(hn::IfThenElseZero(wanted, span)));
    shift_ = std::max(static_cast<int>(std::bit_width(widest)), pyramid_.first_shift);
    chosen_ = wanted;
    row_ = SquareOf(top);
    column_ = SquareOf(left);
  }

  // The greatest of a table under each chosen cube.
  [[nodiscard]] HWY_INLINE Floats Greatest(Table table) const {
    const Grid<float>& grid = pyramid_.levels[shift_ - pyramid_.first_shift].*table;
    return camera_.panorama ? GreatestInPanorama(grid) : Gather(grid, column_, row_);
  }

  // The chosen cubes that are in view, and a margin nearer than all that a table has under them.
  [[nodiscard]] HWY_INLINE Mask AreBefore(Table table, float margin) const {
    return AllOf(chosen_, within,
                 Greatest(table) * (depth + half_depth + Splat(margin)) < Splat(1));
  }

  // Those of the wanted cubes whose centre, moved by `offset`, is not behind its own pixel.
  [[nodiscard]] HWY_INLINE Mask OpenAt(const Points& offset, Mask wanted) const {
    const Projection pixel = Project(camera_, Plus(center_, offset));
    const Floats shown = Gather(pyramid_.image->depth(), pixel.u, pixel.v);
    return AllOf(wanted, pixel.seen, hn::Or(shown > pixel.depth, shown == Splat(kHole)));
  }

  Floats depth, half_depth;
  Mask in_front;  // All of the cube is, so it has an outline,
  Mask within;    // and all of that is in the image,
  Mask meets;     // or some.

 private:
  static HWY_INLINE Floats SumOfSizes(const Points& p) {
    return hn::Abs(p.x) + hn::Abs(p.y) + hn::Abs(p.z);
  }
  [[nodiscard]] HWY_INLINE Floats InColumns(Floats u) const {
    return hn::Clamp(u, Splat(0), Splat(static_cast<float>(camera_.width - 1)));
  }
  [[nodiscard]] HWY_INLINE Floats InRows(Floats v) const {
    return hn::Clamp(v, Splat(0), Splat(static_cast<float>(camera_.height - 1)));
  }

  [[nodiscard]] HWY_INLINE Ints SquareOf(Floats pixel) const {
    return hn::ShiftRightSame(Truncate(hn::IfThenElseZero(chosen_, pixel)), shift_);
  }

  // An outline may cross the seam, and near a pole it is far wider than it is high.
  [[nodiscard]] HWY_INLINE Floats GreatestInPanorama(const Grid<float>& grid) const {
    const Floats width = Splat(static_cast<float>(camera_.width));
    const Floats left = hn::Floor(u_ - half_u_);
    const Floats right = hn::Floor(u_ + half_u_) + Splat(1);
    const auto across = static_cast<int>(Most(hn::IfThenElseZero(chosen_, right - left)));
    Floats greatest = hn::IfThenElseZero(hn::Or(left < Splat(0), right >= width),
                                         Gather(grid, SplatInt(0), row_));
    for (int step = 0; step < across; step += 1 << shift_) {
      const Floats column = hn::Min(left + Splat(static_cast<float>(step)), right);
      const Floats wrapped = InColumns(column - width * hn::Floor(column / width));
      greatest = hn::Max(greatest, Gather(grid, SquareOf(wrapped), row_));
    }
    return greatest;
  }

  // A step (dx, dz) from the centre changes x / z by (dx - dz x / z) / (z + dz).
  HWY_INLINE void ProjectInPinhole(const Points& center, float side) {
    const Mat3& axes = camera_.axes;
    depth = center.z;
    half_depth = Splat(0.5F * side) * SumOfSizes(Splat(axes[2]));
    in_front = depth - half_depth > Splat(FrameCamera::kMinDepth);
    const Floats per_depth = Splat(1) / depth;
    const Floats half_angle = Splat(0.5F * side) / (depth - half_depth);
    within = meets = in_front;
    const auto project = [&](Floats across, Vec3 axis, float focal, float middle, int size,
                             Floats& place, Floats& half) HWY_ATTR {
      const Floats slope = across * per_depth;
      place = hn::MulAdd(slope, Splat(focal), Splat(middle));
      half = SumOfSizes(TimesPlus(Splat(-axes[2]), slope, Splat(axis))) * half_angle * Splat(focal);
      const Floats to_edge = Splat(0.5F * static_cast<float>(size)) -
                             hn::AbsDiff(place, Splat(0.5F * static_cast<float>(size - 1)));
      within = hn::And(within, half < to_edge);
      meets = hn::And(meets, hn::Neg(half) < to_edge);
    };
    project(center.x, axes[0], camera_.fx, camera_.cx, camera_.width, u_, half_u_);
    project(center.y, axes[1], camera_.fy, camera_.cy, camera_.height, v_, half_v_);
  }

  // By the ball around each cube.
  HWY_INLINE void ProjectInPanorama(const Points& center, float side) {
    const Floats level_squared = hn::MulAdd(center.x, center.x, center.z * center.z);
    const Floats depth_squared = hn::MulAdd(center.y, center.y, level_squared);
    depth = hn::Sqrt(depth_squared);
    half_depth = Splat(0.5F * std::numbers::sqrt3_v<float> * side);
    in_front = within = meets = depth > half_depth;
    // The tangent of an angle exceeds it.
    const auto half_angle = [&](Floats range_squared) HWY_ATTR {
      const Floats rest = hn::NegMulAdd(half_depth, half_depth, range_squared);
      return hn::Min(half_depth / hn::Sqrt(hn::Max(rest, Splat(std::numeric_limits<float>::min()))),
                     Splat(std::numbers::pi_v<float>));
    };
    u_ = hn::MulAdd(Atan2(center.x, center.z), Splat(camera_.fx), Splat(camera_.cx));
    v_ = hn::MulAdd(Atan2(center.y, hn::Sqrt(level_squared)), Splat(camera_.fy), Splat(camera_.cy));
    half_u_ = half_angle(level_squared) * Splat(camera_.fx);
    half_v_ = half_angle(depth_squared) * Splat(camera_.fy);
  }

  const Sight::Pyramid& pyramid_;
  const FrameCamera& camera_;
  Points center_;
  Floats u_, v_, half_u_, half_v_;
  Mask chosen_;
  int shift_ = 0;
  Ints column_, row_;
};

// Calls visit(outlines, mask of the wanted, first bit) for each vector with a wanted cube.
template <class Visit>
HWY_INLINE void ForEachVector(const Sight::Pyramid& pyramid, const CubeBlock& block,
                              uint64_t wanted, const Visit& visit) {
  const FrameCamera& camera = pyramid.image->camera();
  const Mat3 steps = glm::transpose(camera.axes) * block.side;
  const Points first_center = Splat(camera.ToCamera(block.corner) + steps * Vec3(0.5F));
  for (int first = 0; first < kCellSize; first += kLanes) {
    const uint64_t bits = (wanted >> first) & ((uint64_t{1} << kLanes) - 1);
    if (bits == 0) continue;
    const Points center = Plus(FromFrame(steps, PlacesInCube(first)), first_center);
    visit(Outlines(pyramid, center, block.side),
          hn::LoadMaskBits(FloatTag(), reinterpret_cast<const uint8_t*>(&bits)), first);
  }
}

}  // namespace

void BuildSight(Sight::Pyramid& pyramid, float max_depth) {
  FillFirstLevel(pyramid, max_depth);
  ShadeHoles(pyramid.levels[0]);
  for (const Table table : kTables) {
    for (size_t i = 0; i < pyramid.levels.size(); ++i) {
      Grid<float>& grid = pyramid.levels[i].*table;
      if (i + 1 < pyramid.levels.size()) Halve(grid, pyramid.levels[i + 1].*table);
      TakeInNeighbours(grid);
    }
  }
}

Sighting LookAtCubes(const Sight::Pyramid& pyramid, const CubeBlock& block, uint64_t wanted) {
  Sighting sighting;
  ForEachVector(pyramid, block, wanted, [&](Outlines cubes, Mask asked, int first) HWY_ATTR {
    Mask maybe = AllOf(asked, hn::Not(cubes.in_front), cubes.depth + cubes.half_depth > Splat(0));
    if (const Mask met = hn::And(asked, cubes.meets); Any(met)) {
      cubes.Choose(met);
      const Floats farthest = cubes.Greatest(&Sight::Level::farthest);
      maybe = hn::Or(maybe, hn::And(met, farthest > cubes.depth - cubes.half_depth));
      sighting.whole |= ToBits(FloatTag(), cubes.AreBefore(&Sight::Level::closeness, block.margin))
                        << first;
    }
    sighting.maybe |= ToBits(FloatTag(), maybe) << first;
  });
  return sighting;
}

uint64_t FindWholeCubes(const Sight::Pyramid& pyramid, const CubeBlock& block, uint64_t wanted) {
  uint64_t whole = 0;
  ForEachVector(pyramid, block, wanted, [&](Outlines cubes, Mask asked, int first) HWY_ATTR {
    const Mask in_view = hn::And(asked, cubes.within);
    if (!Any(in_view)) return;
    cubes.Choose(in_view);
    whole |= ToBits(FloatTag(), cubes.AreBefore(&Sight::Level::closeness, block.margin)) << first;
  });
  return whole;
}

// With no shadow across it, the depth behind a cube is a smooth sheet, which its corners find.
uint64_t LookCloselyAtCubes(const Sight::Pyramid& pyramid, const CubeBlock& block,
                            uint64_t wanted) {
  const FrameCamera& camera = pyramid.image->camera();
  uint64_t seen = FindWholeCubes(pyramid, block, wanted);
  ForEachVector(pyramid, block, wanted & ~seen,
                [&](Outlines cubes, Mask asked, int first) HWY_ATTR {
                  Mask open = hn::And(asked, cubes.within);
                  if (!Any(open)) return;
                  cubes.Choose(open);
                  open = cubes.AreBefore(&Sight::Level::shadows, block.margin);
                  // The pixel that is looked up lies as much as half its width to one side.
                  const Floats reach = hn::MulAdd(cubes.depth, Splat(0.5F * camera.Pitch()),
                                                  Splat(0.5F * block.side + block.margin));
                  for (int corner = 0; corner < 8 && Any(open); ++corner) {
                    const Vec3 outward = (2.0F * Vec3(OctantCorner(corner)) - 1.0F) * camera.axes;
                    open = cubes.OpenAt(Times(Splat(outward), reach), open);
                  }
                  seen |= ToBits(FloatTag(), open) << first;
                });
  return seen;
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(BuildSight);
HWY_EXPORT(LookAtCubes);
HWY_EXPORT(FindWholeCubes);
HWY_EXPORT(LookCloselyAtCubes);

void Sight::Build(const DepthImage& image, float max_depth) {
  // In radians: the first level's squares are at most this wide, a little over the usual voxel at
  // the end of its range, unless that is under two pixels.
  constexpr float kFinestAngle = 0.01F;
  constexpr int kMostFirstShift = 3;
  const FrameCamera& camera = image.camera();
  const int last_shift = static_cast<int>(
      std::bit_width(static_cast<unsigned>(std::max(camera.width, camera.height))));
  pyramid_.image = &image;
  pyramid_.first_shift = std::clamp(std::ilogb(kFinestAngle / camera.Pitch()), 1,
                                    std::min(kMostFirstShift, last_shift));
  pyramid_.levels.resize(last_shift - pyramid_.first_shift + 1);
  HWY_DYNAMIC_DISPATCH(BuildSight)(pyramid_, max_depth);
}

Sighting Sight::Look(const CubeBlock& block, uint64_t wanted) const {
  return HWY_DYNAMIC_DISPATCH(LookAtCubes)(pyramid_, block, wanted);
}

uint64_t Sight::FindWhole(const CubeBlock& block, uint64_t wanted) const {
  return HWY_DYNAMIC_DISPATCH(FindWholeCubes)(pyramid_, block, wanted);
}

uint64_t Sight::LookClosely(const CubeBlock& block, uint64_t wanted) const {
  return HWY_DYNAMIC_DISPATCH(LookCloselyAtCubes)(pyramid_, block, wanted);
}

}  // namespace splatcollide
#endif
