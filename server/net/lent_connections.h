// Counts connections that a library has taken over, and closes without a word.
#pragma once

#include <sys/stat.h>

#include <cassert>
#include <cstdint>
#include <map>

namespace splatcollide::server {

class LentConnections {
 public:
  explicit LentConnections(uint64_t limit) : limit_(limit) {}

  // False if as many as the limit are still open.
  bool Add(int descriptor) {
    assert(InodeOf(descriptor) != 0 && inodes_.size() <= limit_);
    if (inodes_.size() >= limit_) {
      std::erase_if(inodes_, [](const auto& lent) { return InodeOf(lent.first) != lent.second; });
    }
    if (inodes_.size() >= limit_) return false;
    inodes_[descriptor] = InodeOf(descriptor);
    return true;
  }

 private:
  // A closed descriptor's number is used again at once, but its socket's inode is not.
  static ino_t InodeOf(int descriptor) {
    struct stat facts{};
    return fstat(descriptor, &facts) == 0 ? facts.st_ino : 0;
  }

  const uint64_t limit_;
  std::map<int, ino_t> inodes_;
};

}  // namespace splatcollide::server
