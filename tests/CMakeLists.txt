find_package(absl CONFIG REQUIRED)
find_package(glm CONFIG REQUIRED)
find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests build faster with less optimisation; the code under test keeps its own.
if(SPLATCOLLIDE_SANITIZERS)
  set(test_optimisation -O0)
else()
  set(test_optimisation -O1)
endif()

# All test programs share one precompiled header, which needs a program to own it.
if(SPLATCOLLIDE_PRECOMPILE)
  file(CONFIGURE OUTPUT test_headers.cc CONTENT "")
  add_executable(test_headers ${CMAKE_CURRENT_BINARY_DIR}/test_headers.cc)
  target_compile_options(test_headers PRIVATE ${test_optimisation})
  target_link_libraries(test_headers PRIVATE absl::statusor glm::glm GTest::gmock GTest::gtest_main)
  splatcollide_precompile(
    test_headers <absl/status/statusor.h> <absl/strings/str_cat.h> <chrono> <filesystem>
    <glm/glm.hpp> <glm/gtc/quaternion.hpp> <gmock/gmock.h> <random> <span> <thread>)
endif()

# Each case becomes a test of ctest's, NAME.SUITE.CASE, and runs in a process of its own. Cases that
# share a costly fixture may be named after TOGETHER, as for --gtest_filter, to run as NAME.together.
function(splatcollide_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "TOGETHER" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  target_compile_options(${name} PRIVATE ${test_optimisation})
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gmock GTest::gtest_main)
  if(SPLATCOLLIDE_PRECOMPILE)
    target_precompile_headers(${name} REUSE_FROM test_headers)
  endif()
  if(test_TOGETHER)
    add_test(NAME ${name}.together COMMAND ${name} --gtest_filter=${test_TOGETHER})
    set(others TEST_FILTER -${test_TOGETHER})
  endif()
  # The list is made when ctest starts, so that building runs nothing. An emulator makes it slowly.
  gtest_discover_tests(${name} TEST_PREFIX ${name}. NO_PRETTY_VALUES ${others}
                       DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120)
endfunction()

add_subdirectory(support)
add_subdirectory(core)
if(SPLATCOLLIDE_BUILD_SERVICE)
  add_subdirectory(accuracy)
  add_subdirectory(browser)
  add_subdirectory(client)
  add_subdirectory(fuzz)
  add_subdirectory(scan)
  add_subdirectory(server)
endif()
if(SPLATCOLLIDE_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
