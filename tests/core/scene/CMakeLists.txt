file(GLOB scene_tests CONFIGURE_DEPENDS *_test.cc)
splatcollide_add_test(scene_test SOURCES ${scene_tests} LIBRARIES splatcollide_test_support)
target_compile_definitions(scene_test PRIVATE FIXTURE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
