// A few small frames in any encoding, through any camera, into one scene.
#include <bit>

#include "exercise.h"
#include "fuzz.h"

namespace splatcollide::fuzz {
namespace {

// A valid camera of any model, with a few of its numbers then replaced.
Camera TakeCamera(Input& input, uint32_t width, uint32_t height) {
  const double focal = width;
  Camera camera{.model = static_cast<CameraModel>(input.Take() % 8),
                .intrinsics = {focal, 0, width / 2.0, 0, focal, height / 2.0, 0, 0, 1},
                .projection = {2, 0, 0, 0, 0, 2, 0, 0, 0, 0, -1, -0.2, 0, 0, -1, 0},
                .fov_x_rad = 1,
                .fov_y_rad = 1};
  for (int changes = input.Take() % 5; changes > 0; --changes) {
    const size_t place = input.Take() % 44;
    const double number = input.Number();
    if (place < 16) {
      camera.pose[place] = number;
    } else if (place < 32) {
      camera.projection[place - 16] = number;
    } else if (place < 41) {
      camera.intrinsics[place - 32] = number;
    } else if (place < 43) {
      (place == 41 ? camera.fov_x_rad : camera.fov_y_rad) = number;
    } else {
      for (const size_t diagonal : {0, 5, 10}) camera.pose[diagonal] *= number;
    }
  }
  return camera;
}

// Runs of one value, since noise alone would be cleaned away and never reach fusion.
ImageView TakeImage(Input& input, size_t pixels, std::string& bytes) {
  constexpr std::array<size_t, 4> kPixelBytes = {4, 2, 2, 1};
  const size_t type = input.Take() % kPixelBytes.size();
  const size_t size = pixels * kPixelBytes[type];
  while (bytes.size() < size) {
    const uint8_t run = input.Take();
    const auto bits = type == 0 ? std::bit_cast<uint32_t>(input.Number()) : input.Take<uint16_t>();
    for (size_t left = run == 0 ? pixels : run; left > 0; --left) {
      bytes.append(reinterpret_cast<const char*>(&bits), kPixelBytes[type]);
    }
  }
  bytes = std::string(bytes, 0, size);  // With no spare room, so that a read past it is caught.
  bytes.shrink_to_fit();
  return {static_cast<PixelType>(type), std::as_bytes(std::span(bytes))};
}

void TakeFrame(Input& input, SceneBuilder& builder) {
  DepthFrame frame{input.Take() % 48U, input.Take() % 40U};
  const uint8_t flags = input.Take();
  const auto flag = [&](unsigned bit) { return ((flags >> bit) & 1U) != 0; };
  frame.encoding = static_cast<DepthEncoding>(input.Take() % 7);
  frame.camera = TakeCamera(input, frame.width, frame.height);
  if (flag(0)) frame.scale = input.Number();
  if (flag(1)) {
    frame.near = input.Number();
    frame.far = input.Number();
  }
  frame.premultiplied = flag(2);
  frame.median_filter = flag(3);
  frame.row_order = flag(4) ? RowOrder::kBottomFirst : RowOrder::kCameraDefault;
  const size_t pixels = size_t{frame.width} * frame.height;
  std::string depth;
  std::string alpha;
  frame.depth = TakeImage(input, pixels + (flag(5) && flag(6) && flag(7) ? 1 : 0), depth);
  if (flag(5)) frame.alpha = TakeImage(input, pixels, alpha);

  const uint64_t before = builder.scene().stamp().frame_id;
  const bool valid = CheckFrame(frame).ok();
  Require(builder.Ingest(frame).ok() == valid, "CheckFrame foretells Ingest");
  Require(builder.scene().stamp().frame_id == before + (valid ? 1 : 0), "only good frames count");
}

void Run(Input input) {
  constexpr int kMaxFrames = 4;
  Settings settings{.gravity = Vec3(0, 0, 10), .memory_budget_bytes = 1U << 20U};
  settings.memory = input.Take() % 4 != 3;
  settings.voxel_size = input.Number();
  SceneBuilder builder;
  if (!builder.Configure(settings).ok()) return;
  for (int frame = 0; frame < kMaxFrames && !input.empty(); ++frame) TakeFrame(input, builder);
  World world;
  AddBodies(builder.scene(), world);
  Exercise(builder.scene(), world, {});
}

}  // namespace
}  // namespace splatcollide::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  splatcollide::fuzz::Run({data, size});
  return 0;
}
