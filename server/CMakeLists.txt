add_subdirectory(service)

find_package(absl CONFIG REQUIRED)
find_package(Boost CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

# Tokens, metrics and the whole HTTP port. It holds no gRPC, so it can be fuzzed and sanitized.
add_library(
  splatcollide_gateway STATIC
  gateway/gateway.cc gateway/gzip.cc gateway/log.cc gateway/metrics.cc gateway/tokens.cc
  http/connect.cc http/connection.cc http/grpc_web.cc http/http_call.cc http/http_server.cc
  http/json_request.cc http/routes.cc
  net/acceptor.cc net/address.cc net/event_loop.cc net/socket.cc net/tls.cc net/workers.cc)
# Parts of Asio that we do not use, and that are slow to compile.
target_compile_definitions(splatcollide_gateway PRIVATE BOOST_ASIO_DISABLE_BOOST_DATE_TIME
                                                        BOOST_ASIO_NO_TS_EXECUTORS)
target_link_libraries(
  splatcollide_gateway
  PUBLIC splatcollide_service
  PRIVATE absl::str_format absl::strings Boost::headers OpenSSL::SSL prometheus-cpp::core
          spdlog::spdlog ZLIB::ZLIB)
splatcollide_precompile(splatcollide_gateway <absl/status/statusor.h> <absl/strings/str_cat.h>
                        <chrono> <filesystem> <functional> <mutex> <thread>)

find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS /usr/share /usr/local/share
          PATH_SUFFIXES grpc-proto DOC "gRPC's own .proto files (github.com/grpc/grpc-proto)" REQUIRED)
set(standard_protos grpc/health/v1/health.proto grpc/reflection/v1/reflection.proto)
list(TRANSFORM standard_protos REPLACE "(.+)\\.proto" "${CMAKE_CURRENT_BINARY_DIR}/\\1.pb.cc"
     OUTPUT_VARIABLE standard_sources)
list(TRANSFORM standard_sources REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE standard_headers)
add_custom_command(
  OUTPUT ${standard_sources} ${standard_headers}
  COMMAND protobuf::protoc -I ${GRPC_PROTO_DIR} --cpp_out=${CMAKE_CURRENT_BINARY_DIR}
          ${standard_protos})
add_library(splatcollide_grpc_messages STATIC ${standard_sources})
target_include_directories(splatcollide_grpc_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(splatcollide_grpc_messages PUBLIC protobuf::libprotobuf)

add_executable(splatcollide-server program/flags.cc program/main.cc program/resources.cc
                                   rpc/grpc_server.cc rpc/standard_services.cc)
set_source_files_properties(program/flags.cc program/main.cc
                            PROPERTIES COMPILE_DEFINITIONS SPLATCOLLIDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(
  splatcollide-server
  PRIVATE splatcollide_gateway splatcollide_grpc_messages absl::flags absl::flags_parse absl::time
          gRPC::grpc++ TBB::tbb)
install(TARGETS splatcollide-server COMPONENT server)
