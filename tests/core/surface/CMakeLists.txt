splatcollide_add_test(
  surface_test
  SOURCES collider_test.cc ground_test.cc mesh_test.cc standing_test.cc
  LIBRARIES splatcollide_test_support)
