# Everything between the messages and the core. It holds no gRPC, so ThreadSanitizer can check it.
find_package(absl CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB service_sources CONFIGURE_DEPENDS *.cc ../sessions/*.cc)
add_library(splatcollide_service STATIC ${service_sources})
target_include_directories(splatcollide_service PUBLIC ..)
target_link_libraries(
  splatcollide_service
  PUBLIC splatcollide::core splatcollide_messages absl::status absl::statusor Threads::Threads
  PRIVATE absl::strings absl::str_format)
splatcollide_precompile(splatcollide_service <service/handlers.h>)
