find_package(TBB CONFIG REQUIRED)

splatcollide_add_test(
  dynamics_test
  SOURCES bodies_test.cc character_body_test.cc character_test.cc joints_test.cc limits_test.cc
          many_worlds_test.cc readings_test.cc recorded_test.cc robustness_test.cc simulation.cc
          surface_test.cc world_test.cc
  LIBRARIES splatcollide_test_support TBB::tbb
  TOGETHER "Rooms.*:Cabinet.*")

# Apart from the rest, because it replaces operator new.
splatcollide_add_test(
  steady_step_test
  SOURCES steady_step_test.cc
  LIBRARIES splatcollide_test_support)
