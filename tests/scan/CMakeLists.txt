splatcollide_add_test(scan_test SOURCES files_test.cc plan_test.cc renderer_test.cc
                      LIBRARIES splatcollide_scan splatcollide_test_support)
