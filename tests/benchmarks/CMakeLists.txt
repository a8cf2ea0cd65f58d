find_package(absl CONFIG REQUIRED)
find_package(benchmark CONFIG REQUIRED)
find_package(Bullet MODULE REQUIRED)
find_package(fcl CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)

file(GLOB row_sources CONFIGURE_DEPENDS *_rows.cc)
add_executable(splatcollide-bench ${row_sources} bullet.cc main.cc peers.cc stage.cc suite.cc)
target_include_directories(splatcollide-bench SYSTEM PRIVATE ${BULLET_INCLUDE_DIRS})
target_link_libraries(
  splatcollide-bench PRIVATE splatcollide_test_support absl::str_format benchmark::benchmark
                             ${BULLET_LIBRARIES} fcl TBB::tbb)
target_compile_definitions(
  splatcollide-bench PRIVATE SPLATCOLLIDE_OPEN3D_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/open3d_walk.py")

find_package(embree 3 CONFIG QUIET)
if(TARGET embree)
  target_sources(splatcollide-bench PRIVATE embree.cc)
  target_compile_definitions(splatcollide-bench PRIVATE SPLATCOLLIDE_HAVE_EMBREE)
  target_link_libraries(splatcollide-bench PRIVATE embree)
endif()

# Debian has no Jolt. Its compiler flags stay within a library of its own.
find_package(Jolt CONFIG QUIET)
if(TARGET Jolt::Jolt)
  add_library(splatcollide_jolt STATIC jolt_crowd.cc jolt_queries.cc jolt_simulation.cc)
  target_link_libraries(splatcollide_jolt PRIVATE splatcollide_test_support Jolt::Jolt)
  # Jolt's package picks these features by our build type, though its library may lack them.
  get_target_property(jolt_builds Jolt::Jolt IMPORTED_CONFIGURATIONS)
  if(jolt_builds STREQUAL "DISTRIBUTION")
    target_compile_options(splatcollide_jolt PRIVATE -UJPH_PROFILE_ENABLED -UJPH_DEBUG_RENDERER)
  endif()
  target_compile_definitions(splatcollide_jolt INTERFACE SPLATCOLLIDE_HAVE_JOLT)
  target_link_libraries(splatcollide-bench PRIVATE splatcollide_jolt)
endif()
