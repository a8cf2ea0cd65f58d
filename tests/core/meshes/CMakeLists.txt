find_package(TBB CONFIG REQUIRED)

splatcollide_add_test(
  meshes_test
  SOURCES mesh_bodies_test.cc mesh_queries_test.cc ../dynamics/simulation.cc
  LIBRARIES splatcollide_test_support TBB::tbb)
