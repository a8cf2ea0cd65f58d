find_package(absl CONFIG REQUIRED)
find_package(benchmark CONFIG REQUIRED)
find_package(Bullet MODULE REQUIRED)
find_package(fcl CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)

add_executable(splatcollide-bench body_rows.cc frame_rows.cc main.cc pair_rows.cc query_rows.cc
                                  stage.cc suite.cc)
target_include_directories(splatcollide-bench SYSTEM PRIVATE ${BULLET_INCLUDE_DIRS})
target_link_libraries(
  splatcollide-bench PRIVATE splatcollide_test_support absl::str_format benchmark::benchmark
                             ${BULLET_LIBRARIES} fcl TBB::tbb)
