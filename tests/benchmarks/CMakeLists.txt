find_package(absl CONFIG REQUIRED)
find_package(benchmark CONFIG REQUIRED)
find_package(Bullet MODULE REQUIRED)
find_package(fcl CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)

add_executable(splatcollide-bench body_rows.cc character_rows.cc frame_rows.cc main.cc pair_rows.cc
                                  query_rows.cc stage.cc suite.cc)
target_include_directories(splatcollide-bench SYSTEM PRIVATE ${BULLET_INCLUDE_DIRS})
target_link_libraries(
  splatcollide-bench PRIVATE splatcollide_test_support absl::str_format benchmark::benchmark
                             ${BULLET_LIBRARIES} fcl TBB::tbb)

# Debian has no Jolt. Its compiler flags stay within a library of its own.
find_package(Jolt CONFIG QUIET)
if(TARGET Jolt::Jolt)
  add_library(splatcollide_jolt_crowd STATIC jolt_crowd.cc)
  target_link_libraries(splatcollide_jolt_crowd PRIVATE splatcollide_test_support Jolt::Jolt)
  # Jolt's package picks these features by our build type, though its library may lack them.
  get_target_property(jolt_builds Jolt::Jolt IMPORTED_CONFIGURATIONS)
  if(jolt_builds STREQUAL "DISTRIBUTION")
    target_compile_options(splatcollide_jolt_crowd PRIVATE -UJPH_PROFILE_ENABLED
                                                           -UJPH_DEBUG_RENDERER)
  endif()
  target_compile_definitions(splatcollide_jolt_crowd INTERFACE SPLATCOLLIDE_HAVE_JOLT)
  target_link_libraries(splatcollide-bench PRIVATE splatcollide_jolt_crowd)
endif()
