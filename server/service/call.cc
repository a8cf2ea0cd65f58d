#include "service/call.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

namespace splatcollide::server {
namespace {

// A % that starts no escape stands for itself.
std::string PercentDecoded(absl::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && absl::ascii_isxdigit(text[i + 1]) &&
        absl::ascii_isxdigit(text[i + 2])) {
      decoded += absl::HexStringToBytes(text.substr(i + 1, 2));
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

// Clients know by these words that the call changed nothing.
absl::Status ShuttingDown() { return absl::UnavailableError("the server is shutting down"); }

}  // namespace

Call::Call(Sessions& sessions, const CallContext& context)
    : sessions_(sessions), context_(context), cancelled_([this] {
        return (session_ != nullptr && session_->ended()) || host().PastDrainDeadline() ||
               (context_.cancelled && context_.cancelled());
      }) {}

absl::Status Call::CheckRunning() {
  if (host().draining) return ShuttingDown();
  return cancelled_() ? Explain(absl::CancelledError("the call was cancelled")) : absl::OkStatus();
}

absl::Status Call::Explain(absl::Status status) const {
  if (!absl::IsCancelled(status)) return status;
  if (session_ != nullptr && session_->ended()) return session_->View().status();
  return sessions_.host().PastDrainDeadline() && !took_effect_ ? ShuttingDown() : status;
}

absl::Status Call::CheckMayWrite() const {
  if (context_.grant.player == 0) return CheckMayPlay();
  return absl::PermissionDeniedError(
      "the token is for play, and this call would change more than its own bodies");
}

absl::Status Call::CheckMayPlay() const {
  if (!context_.grant.read_only) return absl::OkStatus();
  return absl::PermissionDeniedError("the token is read-only, and this call would change state");
}

bool Call::MaySee(const std::string& name) const {
  return name.starts_with(context_.grant.session_prefix);
}

absl::Status Call::CheckMaySee(const std::string& name, absl::string_view field) const {
  RETURN_IF_ERROR(CheckSessionName(name, field));
  if (MaySee(name)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("the token is for sessions that start with ",
                                                  Quoted(context_.grant.session_prefix), ", not ",
                                                  Quoted(name)));
}

absl::Status Call::CheckName(const std::string& name) const {
  RETURN_IF_ERROR(CheckMaySee(name, "session"));
  if (context_.session_header && PercentDecoded(*context_.session_header) != name) {
    return Invalid("the header x-splatcollide-session", Quoted(*context_.session_header),
                   absl::StrCat("the request's session ", Quoted(name), ", percent-encoded"));
  }
  return absl::OkStatus();
}

absl::Status Call::Attach(const std::string& name) {
  if (session_ != nullptr) {
    if (name.empty() || name == session_->name()) return absl::OkStatus();
    return Invalid("session", Quoted(name),
                   absl::StrCat(Quoted(session_->name()), ": a stream serves one session"));
  }
  RETURN_IF_ERROR(CheckName(name));
  ASSIGN_OR_RETURN(Lease session, sessions_.Find(name, cancelled_));
  if (context_.instance_header) RETURN_IF_ERROR(session->CheckInstance(*context_.instance_header));
  session_ = std::move(session);
  return absl::OkStatus();
}

absl::StatusOr<SessionView> Call::View() {
  if (session_ == nullptr) return SessionView();
  return session_->View();
}

absl::Status Call::ChangeWorld(absl::FunctionRef<absl::Status(WorldChange&)> change) {
  return session_->ChangeWorld(cancelled_, [&](WorldChange& work) {
    if (cancelled_()) return absl::CancelledError("the call was cancelled");
    RETURN_IF_ERROR(change(work));
    took_effect_ = !work.only_read;
    return absl::OkStatus();
  });
}

absl::Status Call::Reserve(uint64_t bytes) {
  // Small calls go uncounted: they touch no shared counter, and still work on a full server.
  working_bytes_ += bytes;
  if (working_bytes_ <= kSmallCallBytes) return absl::OkStatus();
  if (!reservation_) reservation_.emplace(working_memory());
  return reservation_->Resize("the bytes in use with this call", working_bytes_);
}

absl::Status Call::ReserveCopy(uint64_t bytes) {
  return Reserve(std::min(bytes, limits().max_session_bytes / 2));
}

void Call::Release() {
  took_effect_ = false;
  working_bytes_ = 0;
  reservation_.reset();
}

MemoryPool& Call::working_memory() {
  return session_ != nullptr ? session_->working_memory() : host().working_memory;
}

absl::StatusOr<FairSemaphore::Hold> Call::BeginWork(uint64_t work) {
  RETURN_IF_ERROR(CheckLimit("the work of this call (convex parts tested)", work,
                             "max_work_per_call", limits().max_work_per_call));
  if (work <= kLightWork) return FairSemaphore::Hold();
  return BeginHeavyWork();
}

absl::StatusOr<FairSemaphore::Hold> Call::BeginHeavyWork() {
  return (session_ != nullptr ? session_->heavy_calls() : host().heavy_calls).Acquire(cancelled_);
}

absl::Status Send(MessageStream& stream, const google::protobuf::Message& response) {
  return stream.Write(response) ? absl::OkStatus() : absl::CancelledError("the caller has gone");
}

}  // namespace splatcollide::server
