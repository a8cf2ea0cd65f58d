# It needs a server, so tests/e2e runs it.
add_executable(client_test client_test.cc)
target_compile_options(client_test PRIVATE -O0)
target_link_libraries(client_test PRIVATE splatcollide::client GTest::gtest_main)
