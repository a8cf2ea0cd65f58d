splatcollide_add_test(
  surface_test
  SOURCES ground_test.cc mesh_test.cc
  LIBRARIES splatcollide_test_support)
