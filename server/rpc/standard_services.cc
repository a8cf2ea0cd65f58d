#include "rpc/standard_services.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1/reflection.pb.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

using google::protobuf::FileDescriptor;
using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using grpc::reflection::v1::ServerReflectionRequest;
using grpc::reflection::v1::ServerReflectionResponse;

constexpr int kMaxHealthCalls = 256;
constexpr std::chrono::milliseconds kHealthWatchInterval(100);

// Adds `file` and all that it imports.
void AddFiles(const FileDescriptor* file, ServerReflectionResponse& response) {
  std::vector<const FileDescriptor*> files = {file};
  for (size_t next = 0; next < files.size(); ++next) {
    google::protobuf::FileDescriptorProto proto;
    files[next]->CopyTo(&proto);
    files[next]->CopyJsonNameTo(&proto);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(
        proto.SerializeAsString());
    for (int index = 0; index < files[next]->dependency_count(); ++index) {
      const FileDescriptor* imported = files[next]->dependency(index);
      if (std::ranges::find(files, imported) == files.end()) files.push_back(imported);
    }
  }
}

ServerReflectionResponse Answer(const ServerReflectionRequest& request) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  ServerReflectionResponse response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;

  const FileDescriptor* file = nullptr;
  if (request.has_file_by_filename()) file = pool.FindFileByName(request.file_by_filename());
  if (request.has_file_containing_symbol()) {
    file = pool.FindFileContainingSymbol(request.file_containing_symbol());
  }
  if (file != nullptr) {
    AddFiles(file, response);
  } else if (request.has_list_services()) {
    for (const auto* service :
         {&Service::Descriptor(), &Health::Descriptor(), &ReflectionDescriptor()}) {
      response.mutable_list_services_response()->add_service()->set_name(service->full_name());
    }
  } else if (pool.FindMessageTypeByName(request.all_extension_numbers_of_type()) != nullptr) {
    // The API has no extensions.
    response.mutable_all_extension_numbers_response()->set_base_type_name(
        request.all_extension_numbers_of_type());
  } else {
    response.mutable_error_response()->set_error_code(
        static_cast<int>(absl::StatusCode::kNotFound));
    response.mutable_error_response()->set_error_message("no such file, symbol or extension");
  }
  return response;
}

}  // namespace

const google::protobuf::ServiceDescriptor& Health::Descriptor() {
  return *HealthCheckRequest::descriptor()->file()->service(0);
}

absl::Status Health::Call(const google::protobuf::MethodDescriptor& method, const Caller& caller,
                          MessageStream& stream) {
  // Watches may fill only half of the places, so that checks always find one.
  const int limit = method.server_streaming() ? kMaxHealthCalls / 2 : kMaxHealthCalls;
  const absl::Cleanup leave = [this] { --calls_; };
  if (++calls_ > limit) {
    return absl::ResourceExhaustedError(absl::StrCat("more than ", limit, " health calls at once"));
  }

  HealthCheckRequest request;
  RETURN_IF_ERROR(stream.Read(request).status());
  const bool known =
      request.service().empty() || request.service() == Service::Descriptor().full_name();
  if (!known && !method.server_streaming()) return absl::NotFoundError("no such service");

  HealthCheckResponse response;
  while (true) {
    const auto status = !known             ? HealthCheckResponse::SERVICE_UNKNOWN
                        : gateway_.ready() ? HealthCheckResponse::SERVING
                                           : HealthCheckResponse::NOT_SERVING;
    if (status != response.status()) {
      response.set_status(status);
      if (!stream.Write(response)) return absl::CancelledError();
    }
    if (!method.server_streaming()) return absl::OkStatus();
    if (caller.gone()) return absl::CancelledError();
    std::this_thread::sleep_for(kHealthWatchInterval);
  }
}

const google::protobuf::ServiceDescriptor& ReflectionDescriptor() {
  return *ServerReflectionRequest::descriptor()->file()->service(0);
}

absl::Status Reflect(Gateway& gateway, const Caller& caller, MessageStream& stream) {
  RETURN_IF_ERROR(gateway.Authenticate(caller.header("authorization")).status());
  return gateway.Admit([&stream] {
    ServerReflectionRequest request;
    while (true) {
      const absl::StatusOr<bool> read = stream.Read(request);
      if (!read.value_or(false)) return read.status();
      if (!stream.Write(Answer(request))) return absl::CancelledError();
    }
  });
}

}  // namespace splatcollide::server
