#include "scan/plan_picture.h"

#include <png.h>

#include <algorithm>

namespace splatcollide::scan {
namespace {

using Color = glm::u8vec3;
constexpr Color kPaper(255, 255, 255);
constexpr Color kSplats(90, 90, 90);
constexpr Color kClosedFloor(178, 222, 178);
constexpr Color kGap(220, 30, 30);
constexpr Color kViews(30, 80, 220);
constexpr Color kStart(255, 150, 0);
constexpr float kLongerSidePixels = 1400;

// Takes points in the level frame.
class Canvas {
 public:
  Canvas(glm::vec2 low, glm::vec2 high)
      : low_(low),
        pixels_per_meter_(kLongerSidePixels / std::max(high.x - low.x, high.y - low.y)),
        size_(glm::ivec2((high - low) * pixels_per_meter_) + 1),
        pixels_(static_cast<size_t>(size_.x) * size_.y, kPaper) {}

  [[nodiscard]] float Meters(float pixels) const { return pixels / pixels_per_meter_; }

  void Square(glm::vec2 center, float side_meters, Color color, float opacity = 1) {
    const auto pixel_of = [&](glm::vec2 point) {
      return glm::ivec2(glm::floor(
          glm::clamp((point - low_) * pixels_per_meter_, glm::vec2(-1), glm::vec2(size_))));
    };
    const glm::ivec2 first = glm::max(pixel_of(center - side_meters / 2), 0);
    const glm::ivec2 last = glm::min(pixel_of(center + side_meters / 2), size_ - 1);
    for (int y = first.y; y <= last.y; ++y) {
      for (int x = first.x; x <= last.x; ++x) {
        Color& pixel = pixels_[static_cast<size_t>(size_.y - 1 - y) * size_.x + x];
        pixel = glm::mix(glm::vec3(pixel), glm::vec3(color), opacity);
      }
    }
  }

  [[nodiscard]] absl::Status Save(const std::filesystem::path& path) const {
    png_image image{.version = PNG_IMAGE_VERSION,
                    .width = static_cast<png_uint_32>(size_.x),
                    .height = static_cast<png_uint_32>(size_.y),
                    .format = PNG_FORMAT_RGB};
    if (png_image_write_to_file(&image, path.c_str(), 0, pixels_.data(), 0, nullptr) != 0) {
      return absl::OkStatus();
    }
    return absl::AbortedError(image.message);
  }

 private:
  glm::vec2 low_;
  float pixels_per_meter_;
  glm::ivec2 size_;
  std::vector<Color> pixels_;
};

Canvas CanvasFor(const Plan& plan, const LevelFrame& frame) {
  constexpr float kMarginShare = 0.08F;
  glm::vec2 low(INFINITY);
  glm::vec2 high(-INFINITY);
  const auto include = [&](glm::vec2 point) {
    low = glm::min(low, point);
    high = glm::max(high, point);
  };
  for (const View& view : plan.views) include(frame.FromScene(view.eye));
  if (plan.walk) {
    for (const FloorCell& cell : plan.walk->floor.cells()) include(cell.Center());
  }
  const float margin =
      std::max(kMarginShare * glm::distance(low, high), plan.typical_depth / frame.meter);
  return {low - margin, high + margin};
}

// As an architect's plan does, a place shows what stands between the knees and the eyes.
bool IsInSection(const Plan& plan, glm::vec3 point) {
  constexpr float kKneeMeters = 0.4F;
  constexpr float kEyeMeters = 1.6F;
  if (!plan.walk) return true;
  const float height = point.z - plan.walk->floor.cells().front().height;
  return height > kKneeMeters && height < kEyeMeters;
}

void DrawView(const View& view, const LevelFrame& frame, Canvas& canvas) {
  constexpr int kRayPixels = 8;
  const glm::vec2 eye = frame.FromScene(view.eye);
  const glm::vec2 forward = view.axes[2] * frame.axes;
  canvas.Square(eye, canvas.Meters(2), kViews);
  for (int step = 0; step < kRayPixels; ++step) {
    canvas.Square(eye + forward * canvas.Meters(static_cast<float>(step)), 0, kViews);
  }
}

}  // namespace

absl::Status DrawPlan(const Splats& splats, const Plan& plan, const std::vector<glm::vec3>& gaps,
                      float gap_meters, const std::filesystem::path& path) {
  constexpr float kSplatInk = 0.4F;
  const LevelFrame frame =
      plan.walk ? plan.walk->frame
                : LevelFrame{.axes = AxesAlong(plan.ground ? plan.ground->up : glm::vec3(0, 1, 0))};
  Canvas canvas = CanvasFor(plan, frame);
  if (plan.walk) {
    for (const FloorCell& cell : plan.walk->floor.cells()) {
      if (cell.IsWalkable()) canvas.Square(cell.Center(), kCellMeters, kClosedFloor);
    }
  }
  for (size_t i = 0; i < splats.size(); ++i) {
    const glm::vec3 point = frame.FromScene(splats.Center(i));
    if (IsInSection(plan, point)) canvas.Square(point, 0, kSplats, kSplatInk * splats.Opacity(i));
  }
  for (const View& view : plan.views) DrawView(view, frame, canvas);
  for (const glm::vec3 gap : gaps) canvas.Square(gap, gap_meters, kGap);
  if (plan.walk) canvas.Square(plan.walk->floor.cells()[0].Center(), canvas.Meters(10), kStart);
  return canvas.Save(path);
}

}  // namespace splatcollide::scan
