#include "sessions/state_folder.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

namespace fs = std::filesystem;

constexpr absl::string_view kBase32 = "abcdefghijklmnopqrstuvwxyz234567";  // RFC 4648.
constexpr const char* kSnapshot = ".snapshot";
constexpr const char* kClock = ".clock";
constexpr const char* kPartial = ".partial";
constexpr const char* kClockVersion = "clock-1";

// Regroups a string of `from`-bit digits into `to`-bit ones, dropping the bits left over.
std::string Regroup(const std::string& digits, unsigned from, unsigned to) {
  std::string result;
  unsigned bits = 0;
  unsigned count = 0;
  for (const char digit : digits) {
    bits = (bits << from) | static_cast<unsigned char>(digit);
    for (count += from; count >= to; count -= to) {
      result += static_cast<char>((bits >> (count - to)) & ((1U << to) - 1));
    }
  }
  return result;
}

std::string Stem(const std::string& name) {
  std::string stem = Regroup(name + '\0', 8, 5);
  stem.resize((name.size() * 8 + 4) / 5);
  for (char& digit : stem) digit = kBase32[static_cast<size_t>(digit)];
  return stem;
}

// The session whose snapshot `file` is, if any.
std::optional<std::string> SessionOf(absl::string_view file) {
  if (!absl::ConsumeSuffix(&file, kSnapshot)) return std::nullopt;
  std::string digits(file);
  for (char& digit : digits) digit = static_cast<char>(kBase32.find(digit));
  std::string name = Regroup(digits, 5, 8);
  if (!CheckSessionName(name).ok() || Stem(name) != file) return std::nullopt;
  return name;
}

absl::Status SystemError(absl::string_view action) {
  const int error = errno;
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  return {full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
          absl::StrCat("cannot ", action, ": ", std::generic_category().message(error))};
}

std::vector<fs::directory_entry> Entries(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    entries.push_back(*it);
  }
  return entries;
}

absl::StatusOr<std::string> ReadFile(int folder, const std::string& file, uint64_t max_bytes) {
  constexpr const char* kAction = "read from the state folder";
  const int descriptor = openat(folder, file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return SystemError(kAction);
  const absl::Cleanup closer = [&] { close(descriptor); };
  struct stat facts{};
  if (fstat(descriptor, &facts) != 0) return SystemError(kAction);
  const auto size = static_cast<uint64_t>(facts.st_size);
  RETURN_IF_ERROR(CheckLimit("its size in bytes", size, "max_session_bytes", max_bytes));
  std::string contents(size, '\0');
  for (size_t done = 0; done < contents.size();) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(read(descriptor, contents.data() + done, contents.size() - done));
    if (count < 0) return SystemError(kAction);
    if (count == 0) contents.resize(done);
    done += static_cast<size_t>(count);
  }
  return contents;
}

// "clock-1 running 0.01". Anything else gives a paused clock: the session itself is still whole.
ClockState ParseClock(const std::string& text) {
  const std::vector<std::string> words = absl::StrSplit(text, ' ');
  double dt = 0;
  if (words.size() != 3 || words[0] != kClockVersion || !absl::SimpleAtod(words[2], &dt) ||
      !ClockState::IsValidDt(dt)) {
    return {};
  }
  return {words[1] == "running", dt};
}

// Creates `path` and its parents such that they outlive a power cut.
absl::Status CreateDurably(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path, ignored) || !path.has_relative_path()) return absl::OkStatus();
  RETURN_IF_ERROR(CreateDurably(path.parent_path()));
  if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) return SystemError("create it");
  const int parent = open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (parent >= 0) {
    fsync(parent);
    close(parent);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<StateFolder>> StateFolder::Open(const fs::path& path) {
  const std::string subject = absl::StrCat("state_dir ", Quoted(path.string()), ": ");
  const fs::path absolute = fs::absolute(path);
  RETURN_IF_ERROR(Prefixed(subject, CreateDurably(absolute)));
  const int descriptor = open(absolute.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return Prefixed(subject, SystemError("open it"));
  auto folder = std::make_unique<StateFolder>(absolute, descriptor);
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return Prefixed(subject, SystemError("lock it"));
    return absl::FailedPreconditionError(
        absl::StrCat(subject, "another server is using it; each needs a folder of its own"));
  }
  if (access(absolute.c_str(), W_OK) != 0) return Prefixed(subject, SystemError("write to it"));
  for (const fs::directory_entry& entry : Entries(absolute)) {
    const std::string file = entry.path().filename();
    if (absl::EndsWith(file, absl::StrCat(kSnapshot, kPartial)) ||
        absl::EndsWith(file, absl::StrCat(kClock, kPartial))) {
      folder->Unlink(file).IgnoreError();  // What a crash left.
    }
  }
  return folder;
}

StateFolder::StateFolder(fs::path path, int descriptor)
    : path_(std::move(path)), descriptor_(descriptor) {}

StateFolder::~StateFolder() { close(descriptor_); }

std::vector<std::string> StateFolder::Names() const {
  std::vector<std::pair<fs::file_time_type, std::string>> found;
  for (const fs::directory_entry& entry : Entries(path_)) {
    if (std::optional<std::string> name = SessionOf(entry.path().filename().string())) {
      std::error_code ignored;
      found.emplace_back(entry.last_write_time(ignored), *std::move(name));
    }
  }
  std::sort(found.rbegin(), found.rend());
  std::vector<std::string> names;
  names.reserve(found.size());
  for (auto& [time, name] : found) names.push_back(std::move(name));
  return names;
}

// A file that cannot be examined counts as there, so that an empty session never takes its place.
bool StateFolder::Contains(const std::string& name) const {
  return faccessat(descriptor_, (Stem(name) + kSnapshot).c_str(), F_OK, 0) == 0 || errno != ENOENT;
}

absl::StatusOr<StateFolder::Saved> StateFolder::Read(const std::string& name,
                                                     uint64_t max_bytes) const {
  constexpr uint64_t kMaxClockBytes = 256;
  Saved saved;
  ASSIGN_OR_RETURN(saved.snapshot, ReadFile(descriptor_, Stem(name) + kSnapshot, max_bytes));
  saved.clock = ParseClock(ReadFile(descriptor_, Stem(name) + kClock, kMaxClockBytes).value_or(""));
  return saved;
}

absl::Status StateFolder::Write(const std::string& name, const Saved& saved) {
  const std::string stem = Stem(name);
  RETURN_IF_ERROR(Replace(stem + kSnapshot, saved.snapshot));
  if (saved.clock == ClockState()) {
    RETURN_IF_ERROR(Unlink(stem + kClock));
  } else {
    RETURN_IF_ERROR(
        Replace(stem + kClock,
                absl::StrFormat("%s %s %.17g\n", kClockVersion,
                                saved.clock.running ? "running" : "paused", saved.clock.dt)));
  }
  return Sync();
}

absl::Status StateFolder::Remove(const std::string& name) {
  RETURN_IF_ERROR(Unlink(Stem(name) + kSnapshot));
  RETURN_IF_ERROR(Unlink(Stem(name) + kClock));
  return Sync();
}

absl::StatusOr<std::string> StateFolder::SetAside(const std::string& name) {
  const std::string file = Stem(name) + kSnapshot;
  std::string aside = file + ".damaged";
  for (int copy = 2; faccessat(descriptor_, aside.c_str(), F_OK, 0) == 0; ++copy) {
    aside = absl::StrCat(file, ".damaged-", copy);
  }
  if (renameat(descriptor_, file.c_str(), descriptor_, aside.c_str()) != 0) {
    return SystemError("set the damaged file aside");
  }
  RETURN_IF_ERROR(Remove(name));
  return aside;
}

absl::Status StateFolder::Replace(const std::string& file, const std::string& contents) {
  constexpr const char* kAction = "write to the state folder";
  const std::string partial = file + kPartial;
  const int descriptor = openat(descriptor_, partial.c_str(),
                                O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (descriptor < 0) return SystemError(kAction);
  const absl::Cleanup tidy = [&] {
    close(descriptor);
    Unlink(partial).IgnoreError();
  };
  for (size_t done = 0; done < contents.size();) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(write(descriptor, contents.data() + done, contents.size() - done));
    if (count < 0) return SystemError(kAction);
    done += static_cast<size_t>(count);
  }
  if (fsync(descriptor) != 0 ||
      renameat(descriptor_, partial.c_str(), descriptor_, file.c_str()) != 0) {
    return SystemError(kAction);
  }
  return absl::OkStatus();
}

absl::Status StateFolder::Unlink(const std::string& file) {
  if (unlinkat(descriptor_, file.c_str(), 0) == 0 || errno == ENOENT) return absl::OkStatus();
  return SystemError("delete from the state folder");
}

absl::Status StateFolder::Sync() {
  return fsync(descriptor_) == 0 ? absl::OkStatus() : SystemError("flush the state folder");
}

}  // namespace splatcollide::server
