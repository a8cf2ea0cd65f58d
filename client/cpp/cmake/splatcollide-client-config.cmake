include(CMakeFindDependencyMacro)
# Debian's Protobuf has no config package, and gRPC's needs its targets to exist.
find_dependency(Protobuf MODULE)
find_dependency(absl CONFIG)
find_dependency(gRPC CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/splatcollide-client.cmake)
