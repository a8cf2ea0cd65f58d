# The C++ programs that languages.test.js runs. One is the example in docs/clients.md.
set(page ${PROJECT_SOURCE_DIR}/docs/clients.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX MATCH "```cpp\n([^`]*)```" _ "${text}")
set(example "${CMAKE_MATCH_1}")
file(CONFIGURE OUTPUT docs_example.cc CONTENT "@example@" @ONLY)

add_executable(test-docs-example ${CMAKE_CURRENT_BINARY_DIR}/docs_example.cc)
add_executable(test-answers languages/answers.cc)
foreach(program test-docs-example test-answers)
  target_compile_options(${program} PRIVATE -O0)
  target_link_libraries(${program} PRIVATE splatcollide::client absl::strings)
endforeach()
