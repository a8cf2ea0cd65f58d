#include "depth/exclusion.h"

#include <absl/strings/str_cat.h>

#include <optional>
#include <utility>
#include <vector>

#include "geometry/box_tree_search.h"
#include "geometry/checks.h"
#include "geometry/triangle.h"

namespace splatcollide {
namespace {

// A pixel may be off along its ray by this share of its depth: 3 cm at 3 m, the roughness of
// splats.
constexpr float kDepthNoise = 0.01F;
// A drawn outline is wider than its shape by up to this many pixels, through blur and rounding.
constexpr float kOutlinePixels = 1.5F;
// However narrow pixels are, the outline is this share of the noise, which caps a pixel's steps.
constexpr float kMinOutlinePerNoise = 0.125F;
// The work that a frame may take, in tests of a point against a face. A hull of 500 faces that
// fills the view stays within it; hundreds of them, all but touching the depth, would take minutes.
constexpr int64_t kTestsPerPixel = 256;
constexpr int64_t kSpareTests = int64_t{1} << 26U;
constexpr int64_t kTestsPerCapsule = 8;
constexpr int64_t kTestsPerTriangle = 16;
constexpr int kTileSide = 8;
constexpr int kGroupSide = 8 * kTileSide;

struct Face {
  [[nodiscard]] float Gap(Vec3 point) const { return glm::dot(normal, point) - offset; }

  Vec3 normal{0};
  float offset = 0;
};

// Any convex piece, in the camera's frame: the part of a capsule that lies behind all faces. Round
// pieces have no faces, and for the others the capsule is their bounding ball.
struct Solid {
  // At most the distance from `point`, and not above 0 inside.
  [[nodiscard]] float GapToCapsule(Vec3 point) const {
    const Vec3 from_center = point - center;
    const float along = std::clamp(glm::dot(from_center, axis), -half_length, half_length);
    return glm::length(from_center - along * axis) - radius;
  }
  [[nodiscard]] bool MayTouch(Vec3 ball_center, float ball_radius) const {
    return GapToCapsule(ball_center) <= ball_radius;
  }

  Vec3 center{0};
  Vec3 axis{0};
  float half_length = 0;
  float radius = kInfinity;
  std::vector<Face> faces;
};

Solid SolidOf(const Convex& piece, const FrameCamera& camera) {
  const Mat3 axes = glm::transpose(camera.axes) * piece.axes;
  const Vec3 origin = camera.ToCamera(piece.position);
  if (piece.kind == ShapeKind::kSphere || piece.kind == ShapeKind::kCapsule) {
    return {origin, axes[1], piece.half_extents.y, piece.radius};
  }
  Solid solid{.center = camera.ToCamera(piece.Center()), .radius = piece.BoundingRadius()};
  const auto add_face = [&](Vec3 normal, float offset) {
    solid.faces.push_back({normal, offset + glm::dot(normal, origin)});
  };
  if (piece.kind == ShapeKind::kHull) {
    for (const HullFace& face : piece.data->hull.faces) add_face(axes * face.normal, face.offset);
    return solid;
  }
  for (int i = 0; i < 3; ++i) {
    add_face(axes[i], piece.half_extents[i]);
    add_face(-axes[i], piece.half_extents[i]);
  }
  return solid;
}

// Only its boundary is drawn, so it is a slab of no thickness.
Solid SolidOfPlane(const PlacedShape& plane, const FrameCamera& camera) {
  const Vec3 normal = (plane.pose.rotation * plane.shape.plane_normal()) * camera.axes;
  const float offset = glm::dot(normal, camera.ToCamera(plane.pose.position));
  return {.faces = {{normal, offset}, {-normal, -offset}}};
}

// A mesh has no inside, so only its triangles are drawn.
struct Sheet {
  Sheet(const PlacedShape& mesh, const FrameCamera& camera)
      : data(*mesh.shape.data()),
        eye(ToLocal(mesh.pose, camera.origin)),
        from_camera(glm::mat3_cast(glm::conjugate(mesh.pose.rotation)) * camera.axes) {}

  // The ball is in the camera's frame.
  [[nodiscard]] bool MayTouch(Vec3 center, float radius) const {
    const Vec3 in_mesh = eye + from_camera * center;
    const auto stop = [](uint32_t /*index*/) { return false; };
    return !ForEachItemIn(data.tree, Inflate({in_mesh, in_mesh}, radius), stop);
  }

  const ShapeData& data;
  Vec3 eye;  // In the mesh's frame.
  Mat3 from_camera;
};

// Where a pixel's surface may really lie: a stretch of its ray, with a width around it.
struct Doubt {
  Vec3 point{0};  // In the camera's frame.
  float half_length = 0;
  float width = 0;
};

// A square of pixels, and a ball that holds the doubts of all that have depth.
struct Tile {
  Pixel corner;
  Vec3 center{0};
  float radius = 0;
};

// A square of tiles and a ball around theirs, by which a small solid skips most of the image.
struct Group {
  std::vector<Tile> tiles;
  Vec3 center{0};
  float radius = 0;
};

class Excluder {
 public:
  explicit Excluder(DepthImage& image)
      : image_(image),
        tests_left_(kSpareTests + kTestsPerPixel * image.camera().width * image.camera().height) {
    for (int v = 0; v < image.camera().height; v += kGroupSide) {
      for (int u = 0; u < image.camera().width; u += kGroupSide) AddGroup({u, v});
    }
  }

  // A Solid or a Sheet.
  void Exclude(const auto& solid) {
    for (Group& group : groups_) {
      if (!solid.MayTouch(group.center, group.radius)) continue;
      if (tests_left_ > 0) {
        for (const Tile& tile : group.tiles) ExcludeInTile(solid, tile);
        continue;
      }
      for (const Tile& tile : std::exchange(group.tiles, {})) {
        ForEachDepth(tile.corner, [](Pixel /*pixel*/, float& depth) { depth = kHole; });
      }
    }
  }

 private:
  void ExcludeInTile(const Solid& solid, const Tile& tile) {
    tests_left_ -= kTestsPerCapsule;
    if (!solid.MayTouch(tile.center, tile.radius) || !FindFacesNear(solid, tile)) return;
    ForEachDepth(tile.corner, [&](Pixel pixel, float& depth) {
      if (Touches(solid, DoubtAt(pixel, depth))) depth = kHole;
    });
  }

  void ExcludeInTile(const Sheet& sheet, const Tile& tile) {
    tests_left_ -= kTestsPerTriangle;
    if (!sheet.MayTouch(tile.center, tile.radius)) return;
    std::optional<uint32_t> last;  // The next pixel most likely shows the same triangle.
    ForEachDepth(tile.corner, [&](Pixel pixel, float& depth) {
      if (Touches(sheet, DoubtAt(pixel, depth), last)) depth = kHole;
    });
  }

  void ForEachDepth(Pixel corner, const auto& visit) {
    const int end_u = std::min(corner.u + kTileSide, image_.camera().width);
    const int end_v = std::min(corner.v + kTileSide, image_.camera().height);
    for (int v = corner.v; v < end_v; ++v) {
      float* row = image_.depth().Row(v);
      for (int u = corner.u; u < end_u; ++u) {
        if (HasDepth(row[u])) visit(Pixel{u, v}, row[u]);
      }
    }
  }

  [[nodiscard]] float NoiseAt(float depth) const {
    return kDepthNoise * depth + image_.resolution().StepAt(depth);
  }
  [[nodiscard]] float WidthAt(float depth, float ray_length) const {
    return std::max(kOutlinePixels * image_.camera().Pitch() * depth,
                    kMinOutlinePerNoise * ray_length * NoiseAt(depth));
  }

  [[nodiscard]] Doubt DoubtAt(Pixel pixel, float depth) const {
    const Vec3 ray = image_.RayInCamera(pixel.u, pixel.v);
    const float length = glm::length(ray);
    return {ray * depth, length * NoiseAt(depth), WidthAt(depth, length)};
  }

  void AddGroup(Pixel corner) {
    Group group;
    for (int v = 0; v < kGroupSide; v += kTileSide) {
      for (int u = 0; u < kGroupSide; u += kTileSide) AddTile({corner.u + u, corner.v + v}, group);
    }
    if (group.tiles.empty()) return;
    Aabb bounds;
    for (const Tile& tile : group.tiles) bounds = Union(bounds, tile.center);
    group.center = Center(bounds);
    for (const Tile& tile : group.tiles) {
      group.radius = std::max(group.radius, glm::distance(tile.center, group.center) + tile.radius);
    }
    groups_.push_back(std::move(group));
  }

  void AddTile(Pixel corner, Group& group) {
    float nearest = kInfinity;
    float farthest = 0;
    ForEachDepth(corner, [&](Pixel /*pixel*/, float depth) {
      nearest = std::min(nearest, depth);
      farthest = std::max(farthest, depth);
    });
    if (farthest == 0) return;
    // Neighbouring rays differ by at most a pitch, so the tile's lie within `spread` of its middle.
    const Vec3 ray = image_.RayInCamera(corner.u + kTileSide / 2, corner.v + kTileSide / 2);
    const float spread = kTileSide * image_.camera().Pitch();
    const float half_span = 0.5F * (farthest - nearest) + NoiseAt(farthest);
    const float across =
        spread * (farthest + NoiseAt(farthest)) + WidthAt(farthest, glm::length(ray) + spread);
    group.tiles.push_back(
        {corner, ray * (0.5F * (nearest + farthest)), glm::length(ray) * half_span + across});
  }

  // Keeps the faces whose planes cut the tile's ball. False if the ball is wholly outside one.
  bool FindFacesNear(const Solid& solid, const Tile& tile) {
    near_faces_.clear();
    for (const Face& face : solid.faces) {
      --tests_left_;
      const float gap = face.Gap(tile.center);
      if (gap > tile.radius) return false;
      if (gap > -tile.radius) near_faces_.push_back(face);
    }
    return true;
  }

  bool Touches(const Solid& solid, const Doubt& doubt) {
    return Reaches(doubt, [&](Vec3 point) {
      tests_left_ -= kTestsPerCapsule + std::ssize(near_faces_);
      float gap = solid.GapToCapsule(point);
      for (const Face& face : near_faces_) gap = std::max(gap, face.Gap(point));
      return gap;
    });
  }

  bool Touches(const Sheet& sheet, Doubt doubt, std::optional<uint32_t>& last) {
    doubt.point = sheet.from_camera * doubt.point;
    const auto touches = [&](uint32_t index) {
      const Triangle triangle(sheet.data.mesh, index, sheet.eye);
      return tests_left_ <= 0 || Reaches(doubt, [&](Vec3 point) {
               tests_left_ -= kTestsPerTriangle;
               return NearestOnTriangle(triangle, point).distance;
             });
    };
    if (last && touches(*last)) return true;
    const Vec3 middle = sheet.eye + doubt.point;
    const Vec3 reach = glm::abs(glm::normalize(doubt.point)) * doubt.half_length + doubt.width;
    // Triangles nearest to the pixel's own point come first, as they are the likeliest.
    const Aabb region{middle - reach, middle + reach};
    const GapFrom gap_from_middle{{middle, middle}};
    const auto order = [&](const Aabb& box) {
      return Overlaps(box, region) ? std::max(gap_from_middle(box), 0.F) : kInfinity;
    };
    float limit = kInfinity;
    ForEachItemWithin(sheet.data.tree, order, limit, [&](uint32_t index) {
      if (limit < 0 || !touches(index)) return;
      last = index;
      limit = -1;
    });
    return limit < 0;
  }

  // Steps along the stretch by the gap, which cannot jump over the solid (Hart's sphere tracing).
  static bool Reaches(const Doubt& doubt, const auto& gap_at) {
    const Vec3 direction = glm::normalize(doubt.point);
    const float length = 2 * doubt.half_length;
    const Vec3 start = doubt.point - doubt.half_length * direction;
    for (float travelled = 0;;) {
      const float gap = gap_at(start + travelled * direction);
      if (gap <= doubt.width) return true;
      if (!(travelled < length && travelled + gap <= length + doubt.width)) return false;
      travelled = std::min(travelled + gap, length);
    }
  }

  DepthImage& image_;
  int64_t tests_left_;
  std::vector<Group> groups_;
  std::vector<Face> near_faces_;
};

}  // namespace

size_t CountFaces(std::span<const PlacedShape> shapes) {
  constexpr size_t kBoxFaces = 6;
  size_t count = 0;
  for (const PlacedShape& placed : shapes) {
    const Shape& shape = placed.shape;
    if (shape.data() == nullptr || shape.kind() == ShapeKind::kTriangleMesh) {
      count += shape.kind() == ShapeKind::kBox ? kBoxFaces : 1;
    } else {
      count += shape.data()->hull.faces.size() + CountFaces(shape.parts());
    }
  }
  return count;
}

absl::Status CheckExcludedShapes(std::span<const PlacedShape> shapes) {
  for (size_t row = 0; row < shapes.size(); ++row) {
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckPose(RowField("excluded", row), shapes[row].pose));
  }
  const size_t faces = CountFaces(shapes);
  if (faces <= kMaxExcludedFaces) return absl::OkStatus();
  return Invalid("what is excluded", absl::StrCat("shapes of ", faces, " faces"),
                 absl::StrCat("at most ", kMaxExcludedFaces, " faces"));
}

void ExcludeShapes(std::span<const PlacedShape> shapes, DepthImage& image) {
  if (shapes.empty()) return;
  const FrameCamera& camera = image.camera();
  Excluder excluder(image);
  for (const PlacedShape& placed : shapes) {
    if (placed.shape.kind() == ShapeKind::kPlane) {
      excluder.Exclude(SolidOfPlane(placed, camera));
      continue;
    }
    if (placed.shape.kind() == ShapeKind::kTriangleMesh) {
      excluder.Exclude(Sheet(placed, camera));
      continue;
    }
    ForEachConvex(placed.shape, placed.pose,
                  [&](const Convex& piece) { excluder.Exclude(SolidOf(piece, camera)); });
  }
  for (int v = 0; v < camera.height; ++v) image.depth().FinishRow(v, camera.panorama);
}

void ExcludeBackground(DepthImage& image) {
  const FrameCamera& camera = image.camera();
  for (int v = 0; v < camera.height; ++v) {
    for (float& depth : std::span(image.depth().Row(v), camera.width)) {
      depth = depth == kTransparent ? kHole : depth;
    }
    image.depth().FinishRow(v, camera.panorama);
  }
}

}  // namespace splatcollide
