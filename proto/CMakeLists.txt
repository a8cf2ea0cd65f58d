# Debian's Protobuf has no config package, and gRPC's needs its targets to exist.
find_package(Protobuf MODULE REQUIRED GLOBAL)
find_package(gRPC CONFIG REQUIRED GLOBAL)

file(GLOB protos CONFIGURE_DEPENDS splatcollide/v1/*.proto)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/splatcollide/v1)
set(message_sources ${protos})
list(TRANSFORM message_sources REPLACE ".*/(.*)\\.proto" "${generated}/\\1.pb.cc")
set(message_headers ${message_sources})
list(TRANSFORM message_headers REPLACE "\\.cc$" ".h")

add_custom_command(
  OUTPUT ${message_sources} ${message_headers} ${generated}/service.grpc.pb.cc
         ${generated}/service.grpc.pb.h
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${CMAKE_CURRENT_BINARY_DIR}
          ${protos}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --grpc_out=${CMAKE_CURRENT_BINARY_DIR}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
          ${CMAKE_CURRENT_SOURCE_DIR}/splatcollide/v1/service.proto
  DEPENDS ${protos})

# The messages stand apart from the stubs so that session code builds without gRPC.
add_library(splatcollide_messages STATIC ${message_sources})
target_include_directories(
  splatcollide_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>
                                      $<INSTALL_INTERFACE:include>)
target_link_libraries(splatcollide_messages PUBLIC protobuf::libprotobuf)

add_library(splatcollide_stubs STATIC ${generated}/service.grpc.pb.cc)
target_link_libraries(splatcollide_stubs PUBLIC splatcollide_messages gRPC::grpc++)
