// Reuses large per-frame objects, whose fresh pages would cost more than filling them.
#pragma once

#include <memory>
#include <mutex>

namespace splatcollide {

template <class T>
class Recycler {
 public:
  // The object comes back, as its last owner left it, from whichever thread lets go of it last.
  // `on_return` drops what it should not hold meanwhile.
  std::shared_ptr<T> Take(void (*on_return)(T&) = nullptr) {
    std::unique_ptr<T> object;
    {
      const std::scoped_lock lock(bin_->mutex);
      object = std::move(bin_->spare);
    }
    if (!object) object = std::make_unique<T>();
    return {object.release(), [weak_bin = std::weak_ptr(bin_), on_return](T* returned) {
              std::unique_ptr<T> owned(returned);
              if (on_return != nullptr) on_return(*owned);
              if (const auto bin = weak_bin.lock()) {
                const std::scoped_lock lock(bin->mutex);
                std::swap(bin->spare, owned);
              }
            }};
  }

 private:
  struct Bin {
    std::mutex mutex;
    std::unique_ptr<T> spare;
  };

  std::shared_ptr<Bin> bin_ = std::make_shared<Bin>();
};

}  // namespace splatcollide
