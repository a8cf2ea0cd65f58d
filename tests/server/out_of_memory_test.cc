// Calls during which one large allocation fails, whichever it is.
#include <cstdlib>

#include "expectations.h"

namespace {

constexpr size_t kLargeBytes = 2048;
thread_local int large_until_failure = 0;  // At 0, none fails.

}  // namespace

// Out of line, or the compiler takes the inlined free for a mismatch with new.
[[gnu::noinline]] void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  if (bytes >= kLargeBytes && large_until_failure > 0 && --large_until_failure == 0) return nullptr;
  return std::malloc(bytes + 1);
}
[[gnu::noinline]] void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace splatcollide::server::testing {
namespace {

// Fails each large allocation of the call in turn, and then retries it.
void ExpectAppliedOnce(const std::string& method, const std::string& text) {
  const std::string request = Encode(method, "session: 's' request_id: 'r' " + text);
  const std::string add = Encode("EditBodies", "session: 's' " + AddBalls(300));
  const auto prepare = [&](TestServer& server) {
    server.Do("OpenSession");
    ASSERT_TRUE(Succeeds(server.Run("EditBodies", {add}).status));
  };
  TestServer undisturbed;
  prepare(undisturbed);
  ASSERT_TRUE(Succeeds(undisturbed.Run(method, {request}).status));
  const std::string expected = undisturbed.Snapshot();

  for (int failing = 1;; ++failing) {
    TestServer server;
    prepare(server);
    std::vector<std::string> requests = {request};
    // The first poll shows that the test's own copies are behind us.
    bool armed = false;
    const auto arm = [&] {
      if (!std::exchange(armed, true)) large_until_failure = failing;
      return false;
    };
    absl::Status first = absl::ResourceExhaustedError("in the test's own transport");
    try {
      first = server.Run(method, requests, {.cancelled = arm}).status;
    } catch (const std::bad_alloc&) {
    }
    if (std::exchange(large_until_failure, 0) > 0) {
      EXPECT_GT(failing, 5);
      return;
    }
    EXPECT_TRUE(first.ok() || absl::IsResourceExhausted(first)) << first;
    const absl::Status retry = server.Run(method, requests).status;
    EXPECT_TRUE(retry.ok() || Fails(retry, kFailedPrecondition, "was applied")) << retry;
    EXPECT_TRUE(server.Snapshot() == expected) << "allocation " << failing;
  }
}

TEST(OutOfMemory, ARetriedStepIsAppliedOnce) { ExpectAppliedOnce("Step", "dt: 0.01"); }
TEST(OutOfMemory, ARetriedStepWithEditsAndRaysIsAppliedOnce) {
  ExpectAppliedOnce("Step",
                    "dt: 0.01 " + AddBalls(50) + "raycasts { origins { " + Repeat("0,0,0", 300) +
                        " } directions { values: [0,0,1] } targets { include_bodies: true } }");
}
TEST(OutOfMemory, ARetriedEditIsAppliedOnce) { ExpectAppliedOnce("EditBodies", AddBalls(300)); }

}  // namespace
}  // namespace splatcollide::server::testing
