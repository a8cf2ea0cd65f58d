// A 2D array with a border, so that kernels read neighbours and whole vectors without tests.
#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <vector>

namespace splatcollide {

inline int DivideUp(int value, int by) { return (value + by - 1) / by; }

// Rows start on cache lines, which halves the cost of reading them in wide vectors.
template <class T>
struct CacheLineAllocator : std::allocator<T> {
  static constexpr std::align_val_t kAlignment{64};

  template <class U>
  struct rebind {
    using other = CacheLineAllocator<U>;
  };

  T* allocate(size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), kAlignment));
  }
  void deallocate(T* cells, size_t /*count*/) { ::operator delete(cells, kAlignment); }
};

template <class T>
class Grid {
 public:
  // Cells this far outside can be read. It is also the most lanes that a kernel uses.
  static constexpr int kBorder = 16;

  // The border is zero after a change of size, and otherwise stays as it was.
  void Resize(int width, int height) {
    if (width == width_ && height == height_) return;
    width_ = width;
    height_ = height;
    stride_ = DivideUp(width, kBorder) * kBorder + 2 * kBorder;
    // The extra rows let a kernel run several vectors past the last row's end.
    cells_ = Cells(static_cast<size_t>(stride_) * (height + 2 * kBorder + 2));
  }

  // Makes row `v`'s side borders its other end, or zero.
  void FinishRow(int v, bool wrap) {
    T* row = Row(v);
    std::fill(row + width_, row + stride_ - kBorder, T{});
    std::fill(row - kBorder, row, T{});
    if (!wrap || width_ < kBorder) return;
    std::copy_n(row, kBorder, row + width_);
    std::copy_n(row + width_ - kBorder, kBorder, row - kBorder);
  }

  [[nodiscard]] T* Row(int v) { return cells_.data() + (v + kBorder) * stride_ + kBorder; }
  [[nodiscard]] const T* Row(int v) const {
    return cells_.data() + (v + kBorder) * stride_ + kBorder;
  }
  [[nodiscard]] T& At(int u, int v) { return Row(v)[u]; }
  [[nodiscard]] const T& At(int u, int v) const { return Row(v)[u]; }

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] ptrdiff_t stride() const { return stride_; }
  [[nodiscard]] size_t ByteSize() const { return cells_.size() * sizeof(T); }

 private:
  using Cells = std::vector<T, CacheLineAllocator<T>>;

  int width_ = 0;
  int height_ = 0;
  ptrdiff_t stride_ = 0;
  Cells cells_;
};

}  // namespace splatcollide
