find_package(GTest CONFIG REQUIRED)

# Tests build faster with less optimisation; the code under test keeps its own.
function(splatcollide_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_subdirectory(support)
add_subdirectory(core)
if(SPLATCOLLIDE_BUILD_SERVICE)
  add_subdirectory(browser)
  add_subdirectory(scan)
endif()
