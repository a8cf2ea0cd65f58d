#include "snapshot/sections.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>

#include "geometry/codec.h"
#include "snapshot/envelope.h"

namespace splatcollide {
namespace {

constexpr size_t kMaxNameBytes = 32;

using SectionBytes = std::map<std::string, std::string_view, std::less<>>;

void CodeHeading(auto& io, auto& name, auto& if_unknown) {
  CodeList(io, name, kMaxNameBytes);
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_';
  };
  Expect(io, !name.empty() && std::ranges::all_of(name, is_plain), "a section's name is not valid");
  CodeChoice(io, if_unknown, IfUnknown::kSkip, IfUnknown::kRefuse);
}

absl::Status Outcome(const ByteReader& in, std::string_view section) {
  if (in.ok()) return absl::OkStatus();
  const std::string quoted = absl::StrCat("\"", std::string(section), "\"");
  if (in.over_budget()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("snapshot needs more than the limit of ", in.budget_bytes(),
                     " bytes, which ran out in its section ", quoted));
  }
  return DamagedSnapshot(absl::StrCat("in its section ", quoted, ", ", in.problem()));
}

// The sections that have a reader.
absl::StatusOr<SectionBytes> FindSections(ByteReader& in, std::span<const SectionReader> readers) {
  SectionBytes found;
  while (in.remaining() > 0) {
    std::string name;
    IfUnknown if_unknown{};
    CodeHeading(in, name, if_unknown);
    const std::string_view bytes = in.Take(in.GetCount(1));
    if (!in.ok()) return DamagedSnapshot(in.problem());
    if (std::ranges::find(readers, name, &SectionReader::name) != readers.end()) {
      if (found.emplace(name, bytes).second) continue;
      return DamagedSnapshot(absl::StrCat("it has two sections \"", name, "\""));
    }
    if (if_unknown == IfUnknown::kRefuse) {
      return absl::FailedPreconditionError(
          absl::StrCat("snapshot has a section \"", name,
                       "\", which is newer than this build; upgrade splatcollide"));
    }
  }
  return found;
}

absl::Status ReadUnnamedSections(ByteReader& in, std::span<const SectionReader> readers) {
  for (const SectionReader& reader : readers) {
    if (!reader.may_be_absent) reader.read_fields();
    SPLATCOLLIDE_RETURN_IF_ERROR(Outcome(in, reader.name));
  }
  return in.remaining() == 0 ? absl::OkStatus() : DamagedSnapshot("bytes follow its contents");
}

}  // namespace

void WriteSection(ByteWriter& out, std::string_view name, IfUnknown if_unknown,
                  absl::FunctionRef<void()> write_fields) {
  CodeHeading(out, name, if_unknown);
  const size_t size_offset = out.bytes().size();
  out.Put<uint64_t>(0);
  const size_t start = out.bytes().size();
  write_fields();
  out.PutAt<uint64_t>(size_offset, out.bytes().size() - start);
}

absl::Status ReadSections(ByteReader& in, std::span<const SectionReader> readers) {
  if (in.version() == 1) return ReadUnnamedSections(in, readers);
  const absl::StatusOr<SectionBytes> found = FindSections(in, readers);
  SPLATCOLLIDE_RETURN_IF_ERROR(found.status());
  for (const SectionReader& reader : readers) {
    const auto section = found->find(reader.name);
    if (section == found->end()) {
      if (reader.may_be_absent) continue;
      return DamagedSnapshot(absl::StrCat("it has no section \"", std::string(reader.name), "\""));
    }
    in.ContinueWith(section->second);
    reader.read_fields();
    in.Require(in.remaining() == 0, "bytes follow the last field");
    SPLATCOLLIDE_RETURN_IF_ERROR(Outcome(in, reader.name));
  }
  return absl::OkStatus();
}

}  // namespace splatcollide
