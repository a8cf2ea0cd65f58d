// The offsets at which two boxes overlap form a zonotope, spanned by their six half axes. Each two
// axes span a face of it, whose normal is one of Gottschalk's fifteen separating axes. The depth of
// an overlap is the least depth under a face, and a gap is the least distance to one.
#include "collision/pairs/collide_boxes.h"

#include "collision/pairs/convex_pair.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "collision/pairs/collide_boxes.cc"
#include <hwy/foreach_target.h>
// Highway's main header must follow foreach_target.h.
#include <hwy/highway.h>

#include "geometry/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE {
namespace {

constexpr float kParallelSineSquared = 1e-12F;
// Rounding, as a share of the two boxes' size, and of the size of a face.
constexpr float kRoundingPerSize = 1e-6F;
constexpr float kRoundingPerFace = 1e-5F;
constexpr float kLeastStep = 1e-20F;  // Keeps 0 times infinity out of the clipping.
// Two rectangles can overlap in these corners: where each side of one enters and leaves the other,
// and the other's own four.
constexpr int kCandidates = 12;

using Column = std::array<float, kLanes>;

struct PointColumns {
  HWY_INLINE void Put(int lane, Vec3 v) {
    x[lane] = v.x;
    y[lane] = v.y;
    z[lane] = v.z;
  }
  HWY_INLINE void Put(const Points& points) {
    Write(points.x, x.data());
    Write(points.y, y.data());
    Write(points.z, z.data());
  }
  [[nodiscard]] HWY_INLINE Vec3 At(int lane) const { return {x[lane], y[lane], z[lane]}; }
  [[nodiscard]] HWY_INLINE Points All() const {
    return {Read(x.data()), Read(y.data()), Read(z.data())};
  }

  Column x, y, z;
};

HWY_INLINE Points Choose(Mask mask, const Points& yes, const Points& no) {
  return {hn::IfThenElse(mask, yes.x, no.x), hn::IfThenElse(mask, yes.y, no.y),
          hn::IfThenElse(mask, yes.z, no.z)};
}
HWY_INLINE Floats SignOf(Floats value) { return hn::CopySign(Splat(1), value); }
HWY_INLINE Floats Within(Floats value, Floats limit) {
  return hn::Min(hn::Max(value, hn::Neg(limit)), limit);
}

struct Axis {
  Points way;  // Of unit length.
  Floats half;
};

HWY_INLINE Axis Choose(Mask mask, const Axis& yes, const Axis& no) {
  return {Choose(mask, yes.way, no.way), hn::IfThenElse(mask, yes.half, no.half)};
}

struct BoxColumns {
  HWY_INLINE void Put(int lane, const PlacedShape& box) {
    const Quat& q = box.pose.rotation;
    position.Put(lane, box.pose.position);
    half_extents.Put(lane, box.shape.half_extents());
    rotation.Put(lane, {q.x, q.y, q.z});
    rotation_w[lane] = q.w;
  }

  HWY_INLINE void GetAxes(Axis* axes) const {
    const Points q = rotation.All();
    const Floats w = Read(rotation_w.data());
    const Points s = Times(q, Splat(2) / hn::MulAdd(w, w, Dot(q, q)));
    const Points half = half_extents.All();
    const Floats one = Splat(1);
    axes[0] = {{one - q.y * s.y - q.z * s.z, q.x * s.y + w * s.z, q.x * s.z - w * s.y}, half.x};
    axes[1] = {{q.x * s.y - w * s.z, one - q.x * s.x - q.z * s.z, q.y * s.z + w * s.x}, half.y};
    axes[2] = {{q.x * s.z + w * s.y, q.y * s.z - w * s.x, one - q.x * s.x - q.y * s.y}, half.z};
  }

  PointColumns position;
  PointColumns half_extents;
  PointColumns rotation;
  Column rotation_w;
};

struct Pair {
  [[nodiscard]] HWY_INLINE Floats SeparationAlong(const Points& normal) const {
    Floats separation = Dot(normal, offset);
    for (const Axis& axis : axes) {
      separation = hn::NegMulAdd(hn::Abs(Dot(normal, axis.way)), axis.half, separation);
    }
    return separation;
  }

  Axis axes[6];   // Three of a, then three of b.
  Points offset;  // From a to b.
};

struct Best {
  Floats separation;  // Along the best separating axis...
  Points normal;      // ...which is this.
  Floats gap_squared;
  Points gap;  // To b from the nearest point of any face.
};

// The face of axes i and j that is turned to the offset.
HWY_INLINE void TryFace(const Pair& pair, int i, int j, Best& best) {
  const Axis& first = pair.axes[i];
  const Axis& second = pair.axes[j];
  Points normal = Cross(first.way, second.way);
  const Floats sine_squared = Dot(normal, normal);
  const Floats inverse_sine =
      Splat(1) / hn::Sqrt(hn::Max(sine_squared, Splat(kParallelSineSquared)));
  normal = Times(normal, hn::CopySign(inverse_sine, Dot(normal, pair.offset)));
  Points gap = pair.offset;
  for (int k = 0; k < 6; ++k) {
    if (k == i || k == j) continue;
    const Axis& axis = pair.axes[k];
    gap = TimesPlus(axis.way, hn::CopySign(axis.half, hn::Neg(Dot(normal, axis.way))), gap);
  }
  // Nearly parallel axes give a normal that is not quite across them, and must not fake a gap.
  const Floats separation = Dot(normal, gap) - hn::Abs(Dot(normal, first.way)) * first.half -
                            hn::Abs(Dot(normal, second.way)) * second.half;
  const Mask is_better =
      hn::And(separation > best.separation, sine_squared > Splat(kParallelSineSquared));
  best.separation = hn::IfThenElse(is_better, separation, best.separation);
  best.normal = Choose(is_better, normal, best.normal);

  // The nearest point of a parallelogram, found as those of two segments are (Ericson 2005).
  const Floats cosine = Dot(first.way, second.way);
  const Floats on_first = Dot(gap, first.way);
  const Floats on_second = Dot(gap, second.way);
  const Floats guess =
      Within((on_first - cosine * on_second) * inverse_sine * inverse_sine, first.half);
  const Floats t = Within(on_second - cosine * guess, second.half);
  const Floats s = Within(on_first - cosine * t, first.half);
  gap = TimesPlus(first.way, hn::Neg(s), TimesPlus(second.way, hn::Neg(t), gap));
  const Floats gap_squared = Dot(gap, gap);
  best.gap = Choose(gap_squared < best.gap_squared, gap, best.gap);
  best.gap_squared = hn::Min(gap_squared, best.gap_squared);
}

// The boxes' own faces come first, so that they win a tie.
HWY_INLINE Best TryFaces(const Pair& pair) {
  Best best{Splat(-kInfinity), pair.axes[0].way, Splat(kInfinity), pair.offset};
  constexpr int kFaces[15][2] = {{1, 2}, {2, 0}, {0, 1}, {4, 5}, {5, 3}, {3, 4}, {0, 3}, {0, 4},
                                 {0, 5}, {1, 3}, {1, 4}, {1, 5}, {2, 3}, {2, 4}, {2, 5}};
  for (const auto& [i, j] : kFaces) TryFace(pair, i, j, best);
  return best;
}

// A box's face.
struct Rectangle {
  Points center;
  Points normal;
  Axis sides[2];
};

HWY_INLINE Rectangle Choose(Mask mask, const Rectangle& yes, const Rectangle& no) {
  return {Choose(mask, yes.center, no.center),
          Choose(mask, yes.normal, no.normal),
          {Choose(mask, yes.sides[0], no.sides[0]), Choose(mask, yes.sides[1], no.sides[1])}};
}

HWY_INLINE Rectangle FaceTowards(const Axis* axes, const Points& position,
                                 const Points& direction) {
  const Floats x = hn::Abs(Dot(axes[0].way, direction));
  const Floats y = hn::Abs(Dot(axes[1].way, direction));
  const Floats z = hn::Abs(Dot(axes[2].way, direction));
  const Mask is_x = x >= hn::Max(y, z);
  const Mask is_z = z > hn::Max(x, y);
  const Axis out = Choose(is_x, axes[0], Choose(is_z, axes[2], axes[1]));
  const Points normal = Times(out.way, SignOf(Dot(out.way, direction)));
  return {TimesPlus(normal, out.half, position),
          normal,
          {Choose(is_x, axes[1], axes[0]), Choose(is_z, axes[1], axes[2])}};
}

// Where the faces that the boxes turn to each other overlap, as ClipFaces finds it. The flatter one
// is the reference. A point's x and y run from -1 to 1 across that, and its z is its separation.
class FaceOverlap {
 public:
  HWY_INLINE FaceOverlap(const Pair& pair, const Points& position_a, const Points& normal) {
    const Points back = Times(normal, Splat(-1));
    const Rectangle of_a = FaceTowards(pair.axes, Splat(Vec3(0)), normal);
    const Rectangle of_b = FaceTowards(pair.axes + 3, pair.offset, back);
    const Mask a_is_flatter = Dot(Plus(of_a.normal, of_b.normal), normal) >= Splat(0);
    const Rectangle reference = Choose(a_is_flatter, of_a, of_b);
    const Rectangle incident = Choose(a_is_flatter, of_b, of_a);
    const Points direction = Choose(a_is_flatter, normal, back);
    origin_.Put(Plus(position_a, reference.center));
    to_world_[0].Put(Times(reference.sides[0].way, reference.sides[0].half));
    to_world_[1].Put(Times(reference.sides[1].way, reference.sides[1].half));
    to_world_[2].Put(Times(direction, Splat(0.5F)));

    const auto flatten = [&](const Points& offset) HWY_ATTR {
      const Floats separation = Dot(offset, reference.normal) / Dot(direction, reference.normal);
      const Points foot = TimesPlus(direction, hn::Neg(separation), offset);
      return Points{Dot(foot, reference.sides[0].way) / reference.sides[0].half,
                    Dot(foot, reference.sides[1].way) / reference.sides[1].half, separation};
    };
    Clip(flatten(Minus(incident.center, reference.center)),
         flatten(Times(incident.sides[0].way, incident.sides[0].half)),
         flatten(Times(incident.sides[1].way, incident.sides[1].half)));
  }

  // False if it has none.
  HWY_INLINE bool GetPoints(int lane, PairContact& contact) const {
    std::array<Vec3, kCandidates> flat;
    std::array<ManifoldPoint, kCandidates> points;
    uint32_t count = 0;
    for (auto bits = static_cast<uint32_t>(present_[lane]); bits != 0; bits &= bits - 1) {
      const Vec3 at = candidates_[std::countr_zero(bits)].At(lane);
      bool is_new = true;
      for (uint32_t i = 0; i < count; ++i) {
        is_new &= std::abs(at.x - flat[i].x) + std::abs(at.y - flat[i].y) > 4 * kRoundingPerFace;
      }
      flat[count] = at;
      points[count] = {
          origin_.At(lane) + (at.x * to_world_[0].At(lane) + at.y * to_world_[1].At(lane) +
                              at.z * to_world_[2].At(lane)),
          at.z};
      count += is_new ? 1 : 0;
    }
    const Manifold manifold = ReduceManifold(contact.normal, std::span(points).first(count));
    for (uint32_t i = 0; i < Manifold::kMaxPoints; ++i)
      contact.points[i] = manifold.points[i].point;
    contact.point_count = manifold.count;
    return count > 0;
  }

 private:
  // The incident face is center ± p ± q. Its sides are cut as by Liang and Barsky.
  HWY_INLINE void Clip(const Points& center, const Points& p, const Points& q) {
    Ints present = SplatInt(0);
    int count = 0;
    const auto add = [&](Mask mask, const Points& point) HWY_ATTR {
      const auto touches = hn::RebindMask(IntTag(), hn::And(mask, point.z <= Splat(0)));
      present = hn::Or(present, hn::IfThenElseZero(touches, SplatInt(1 << count)));
      candidates_[count++].Put(point);
    };
    const Floats determinant = p.x * q.y - p.y * q.x;
    constexpr float kSigns[5][2] = {{1, 1}, {-1, 1}, {-1, -1}, {1, -1}, {1, 1}};
    const auto corner = [&](int i) HWY_ATTR {
      return TimesPlus(p, Splat(kSigns[i][0]), TimesPlus(q, Splat(kSigns[i][1]), center));
    };
    for (int i = 0; i < 4; ++i) {
      const Points from = corner(i);
      const Points side = Minus(corner(i + 1), from);
      Floats enter = Splat(0);
      Floats leave = Splat(1);
      const auto cut = [&](Floats start, Floats step) HWY_ATTR {
        const Floats inverse = SignOf(step) / hn::Max(hn::Abs(step), Splat(kLeastStep));
        const Floats wall = hn::CopySign(Splat(1 + kRoundingPerFace), step);
        enter = hn::Max(enter, (hn::Neg(wall) - start) * inverse);
        leave = hn::Min(leave, (wall - start) * inverse);
      };
      cut(from.x, side.x);
      cut(from.y, side.y);
      add(enter <= leave, TimesPlus(side, enter, from));
      add(hn::And(enter < leave, leave < Splat(1)), TimesPlus(side, leave, from));

      const Floats x = Splat(kSigns[i][0]) - center.x;
      const Floats y = Splat(kSigns[i][1]) - center.y;
      const Floats on_p = (x * q.y - y * q.x) / determinant;
      const Floats on_q = (y * p.x - x * p.y) / determinant;
      add(hn::And(hn::Abs(on_p) <= Splat(1), hn::Abs(on_q) <= Splat(1)),
          {Splat(kSigns[i][0]), Splat(kSigns[i][1]), center.z + on_p * p.z + on_q * q.z});
    }
    Write(present, present_.data());
  }

  PointColumns origin_;
  std::array<PointColumns, 3> to_world_;  // They lead to midway between the surfaces.
  std::array<PointColumns, kCandidates> candidates_;
  std::array<int32_t, kLanes> present_;  // A bit for each candidate.
};

struct Batch {
  BoxColumns a;
  BoxColumns b;
  std::array<size_t, kLanes> rows;
  int count;
};

HWY_FLATTEN void Settle(const Batch& batch, std::span<PairContact> contacts,
                        absl::FunctionRef<void(size_t)> leave) {
  Pair pair;
  batch.a.GetAxes(pair.axes);
  batch.b.GetAxes(pair.axes + 3);
  pair.offset = Minus(batch.b.position.All(), batch.a.position.All());
  const Best best = TryFaces(pair);

  // No gap is less than the separation along any axis, so one that an axis reaches is the least.
  const Floats distance = hn::Sqrt(best.gap_squared);
  Floats size = distance;
  for (const Axis& axis : pair.axes) size = size + axis.half;
  const Floats enough = distance - Splat(kRoundingPerSize) * size;
  const Points along_gap = Normalized(best.gap);
  const Mask overlaps = best.separation < Splat(0);
  const Mask by_axis = hn::Or(overlaps, best.separation >= enough);
  const Mask by_gap = pair.SeparationAlong(along_gap) >= hn::Max(enough, best.separation);
  const uint64_t apart =
      ToBits(FloatTag(), hn::And(best.separation > Splat(0), hn::Or(by_axis, by_gap)));

  Column depths;
  PointColumns normals;
  Write(hn::Neg(hn::IfThenElse(by_axis, best.separation, distance)), depths.data());
  normals.Put(Choose(by_axis, best.normal, along_gap));
  for (int lane = 0; lane < batch.count; ++lane) {
    contacts[batch.rows[lane]] = {false, depths[lane], normals.At(lane)};
  }
  const uint64_t used = (uint64_t{1} << batch.count) - 1;
  uint64_t unsettled = used & ~apart;
  if (const uint64_t overlapping = used & ToBits(FloatTag(), overlaps); overlapping != 0) {
    const FaceOverlap faces(pair, batch.a.position.All(), best.normal);
    ForEachBit(overlapping, [&](int lane) HWY_ATTR {
      PairContact& contact = contacts[batch.rows[lane]];
      contact.overlap = faces.GetPoints(lane, contact);
      if (contact.overlap) unsettled &= ~(uint64_t{1} << lane);
    });
  }
  ForEachBit(unsettled, [&](int lane) { leave(batch.rows[lane]); });
}

bool IsSolidBox(const Shape& shape) {
  return shape.kind() == ShapeKind::kBox && MaxComponent(-shape.half_extents()) < 0;
}

void CollideBoxRows(const PairRows& rows, size_t begin, size_t end,
                    absl::FunctionRef<void(size_t)> leave) {
  Batch batch{};
  for (size_t row = begin; row < end; ++row) {
    if (IsSolidBox(rows.A(row).shape) && IsSolidBox(rows.B(row).shape)) {
      batch.a.Put(batch.count, rows.A(row));
      batch.b.Put(batch.count, rows.B(row));
      batch.rows[batch.count++] = row;
    } else {
      leave(row);
    }
    if (batch.count == kLanes || (batch.count > 0 && row + 1 == end)) {
      Settle(batch, rows.contacts, leave);
      batch.count = 0;
    }
  }
}

}  // namespace
}  // namespace splatcollide::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(CollideBoxRows);

void CollideBoxes(const PairRows& rows, size_t begin, size_t end,
                  absl::FunctionRef<void(size_t)> leave) {
  HWY_DYNAMIC_DISPATCH(CollideBoxRows)(rows, begin, end, leave);
}

}  // namespace splatcollide
#endif
