add_library(splatcollide_test_server STATIC test_server.cc)
target_compile_options(splatcollide_test_server PRIVATE -O1)
target_include_directories(splatcollide_test_server PUBLIC .)
target_link_libraries(splatcollide_test_server PUBLIC splatcollide_service absl::strings)

splatcollide_add_test(
  server_test
  SOURCES bodies_test.cc calls_test.cc fork_test.cc overload_test.cc play_test.cc refusals_test.cc
          state_test.cc watch_test.cc
  LIBRARIES splatcollide_test_server)

# Apart from the rest, because it replaces operator new.
splatcollide_add_test(
  out_of_memory_test
  SOURCES out_of_memory_test.cc
  LIBRARIES splatcollide_test_server)

find_package(TBB CONFIG REQUIRED)
splatcollide_add_test(
  server_concurrency_test
  SOURCES concurrency_test.cc
  LIBRARIES splatcollide_test_server TBB::tbb)
