splatcollide_add_test(scan_files_test SOURCES files_test.cc formats_test.cc
                      LIBRARIES splatcollide_scan_files)
target_compile_definitions(scan_files_test
                           PRIVATE SCAN_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
splatcollide_add_test(scan_test SOURCES plan_test.cc renderer_test.cc visit_test.cc
                      LIBRARIES splatcollide_scan splatcollide_test_support)
