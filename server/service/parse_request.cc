// Two bytes on the wire can become a message object of a hundred, so a request is weighed before
// it is parsed.
#include <absl/strings/str_cat.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message.h>

#include <limits>

#include "service/service.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::io::CodedInputStream;

constexpr uint64_t kBytesPerObject = 48;
constexpr uint64_t kBytesPerField = 16;

// A tag is a field's number and then three bits for its wire type. The API has no groups.
constexpr uint32_t kWireTypeBits = 3;
enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5 };

bool SkipNumber(CodedInputStream& input, uint32_t wire_type) {
  uint64_t ignored = 0;
  return (wire_type == kVarint && input.ReadVarint64(&ignored)) ||
         (wire_type == kFixed64 && input.Skip(sizeof(uint64_t))) ||
         (wire_type == kFixed32 && input.Skip(sizeof(uint32_t)));
}

// Such a list may take eight times its bytes once it is parsed.
bool IsListOfVarints(const FieldDescriptor* field) {
  return field != nullptr && field->is_packable() && field->type() != FieldDescriptor::TYPE_FLOAT &&
         field->type() != FieldDescriptor::TYPE_DOUBLE;
}

// Adds about what parsing would allocate beyond a copy of the bytes. False if they are malformed.
bool AddOverhead(CodedInputStream& input, const Descriptor& type, uint64_t& bytes) {
  while (const uint32_t tag = input.ReadTag()) {
    const FieldDescriptor* field = type.FindFieldByNumber(static_cast<int>(tag >> kWireTypeBits));
    const uint32_t wire_type = tag % (1U << kWireTypeBits);
    if (wire_type != kLengthDelimited) {
      bytes += kBytesPerField;
      if (!SkipNumber(input, wire_type)) return false;
      continue;
    }
    int length = 0;
    if (!input.ReadVarintSizeAsInt(&length) || length > input.BytesUntilLimit()) return false;
    bytes += kBytesPerObject;
    if (field != nullptr && field->message_type() != nullptr) {
      bytes += kBytesPerField * static_cast<uint64_t>(field->message_type()->field_count());
      const auto [outer_limit, depth_left] = input.IncrementRecursionDepthAndPushLimit(length);
      if (depth_left < 0 || !AddOverhead(input, *field->message_type(), bytes) ||
          !input.DecrementRecursionDepthAndPopLimit(outer_limit)) {
        return false;
      }
      continue;
    }
    if (IsListOfVarints(field)) bytes += sizeof(uint64_t) * static_cast<uint64_t>(length);
    if (!input.Skip(length)) return false;
  }
  return input.ConsumedEntireMessage();
}

}  // namespace

absl::Status ParseRequest(std::string_view bytes, const Limits& limits,
                          google::protobuf::Message& request) {
  constexpr size_t kHarmlessBytes = 4096;
  const auto malformed = [&] {
    return Invalid("the request", "malformed",
                   absl::StrCat("a ", request.GetTypeName(), " whose strings are UTF-8"));
  };
  const uint64_t most =
      std::min<uint64_t>(limits.MaxRequestBytes(), std::numeric_limits<int>::max() - 1);
  RETURN_IF_ERROR(CheckLimit("the request's size in bytes", bytes.size(), "largest request", most));
  const int size = static_cast<int>(bytes.size());
  if (bytes.size() > kHarmlessBytes) {
    CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()), size);

    uint64_t overhead = 0;
    if (!AddOverhead(input, *request.GetDescriptor(), overhead)) return malformed();
    RETURN_IF_ERROR(CheckLimit(
        "the request has too many small fields; send packed columns: its parsed size in bytes",
        overhead, "largest request", most));
  }
  return request.ParseFromArray(bytes.data(), size) ? absl::OkStatus() : malformed();
}

}  // namespace splatcollide::server
