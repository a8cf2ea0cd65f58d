// The image that the renderer blends into, and which parts of it still let light through.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace splatcollide::scan {

// Rows run from the top.
struct SplatImage {
  static constexpr uint32_t kNoSplat = UINT32_MAX;

  std::vector<uint32_t> median_splats;  // That at which a pixel's opacity passes one half.
  std::vector<uint8_t> alpha;
};

class TiledImage {
 public:
  // Most splats are a few pixels across, so a square wastes fewer lanes than a piece of a row.
  static constexpr int kTileSide = 4;
  struct alignas(64) Tile {
    float transmittance[kTileSide * kTileSide];
    uint32_t median_splat[kTileSide * kTileSide];
  };

  void Clear(int width, int height) {
    width_ = width;
    height_ = height;
    columns_ = (width + kTileSide - 1) / kTileSide;
    rows_ = (height + kTileSide - 1) / kTileSide;
    Tile clear{};
    std::ranges::fill(clear.transmittance, 1.0F);
    std::ranges::fill(clear.median_splat, SplatImage::kNoSplat);
    tiles_.assign(columns_ * rows_, clear);
    open_.assign(tiles_.size(), 1);
    open_before_.assign((columns_ + 1) * (rows_ + 1), 0);
  }

  std::span<Tile> Tiles(size_t row) { return std::span(tiles_).subspan(row * columns_, columns_); }
  // 1 for each tile that still lets light through.
  std::span<uint8_t> OpenFlags(size_t row) {
    return std::span(open_).subspan(row * columns_, columns_);
  }

  uint32_t CountOpenTiles() {
    for (size_t row = 0; row < rows_; ++row) {
      uint32_t in_row = 0;
      for (size_t column = 0; column < columns_; ++column) {
        in_row += open_[row * columns_ + column];
        open_before_[(row + 1) * (columns_ + 1) + column + 1] =
            OpenBefore(column + 1, row) + in_row;
      }
    }
    return open_before_.back();
  }

  // Whether no tile with one of these pixels, inclusive, was open at the last count.
  [[nodiscard]] bool Hides(size_t left, size_t right, size_t top, size_t bottom) const {
    const auto open_above = [&](size_t row) {
      return OpenBefore(right / kTileSide + 1, row) - OpenBefore(left / kTileSide, row);
    };
    return open_above(bottom / kTileSide + 1) == open_above(top / kTileSide);
  }

  [[nodiscard]] SplatImage ToRows() const {
    SplatImage image{std::vector<uint32_t>(width_ * height_),
                     std::vector<uint8_t>(width_ * height_)};
    for (size_t y = 0; y < height_; ++y) {
      for (size_t x = 0; x < width_; ++x) {
        const Tile& tile = tiles_[y / kTileSide * columns_ + x / kTileSide];
        const size_t i = y % kTileSide * kTileSide + x % kTileSide;
        image.median_splats[y * width_ + x] = tile.median_splat[i];
        image.alpha[y * width_ + x] = static_cast<uint8_t>(255.5F - 255 * tile.transmittance[i]);
      }
    }
    return image;
  }

 private:
  [[nodiscard]] uint32_t OpenBefore(size_t column, size_t row) const {
    return open_before_[row * (columns_ + 1) + column];
  }

  size_t width_ = 0;
  size_t height_ = 0;
  size_t columns_ = 0;
  size_t rows_ = 0;
  std::vector<Tile> tiles_;
  std::vector<uint8_t> open_;
  std::vector<uint32_t> open_before_;  // A summed-area table (Crow, 1984).
};

}  // namespace splatcollide::scan
