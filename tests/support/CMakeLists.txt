find_package(ZLIB REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS *.cc)
add_library(splatcollide_test_support STATIC ${support_sources})
target_include_directories(splatcollide_test_support PUBLIC .. ${PROJECT_SOURCE_DIR}/core/src)
target_compile_definitions(splatcollide_test_support
                           PRIVATE SPLATCOLLIDE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(splatcollide_test_support PUBLIC splatcollide::core hwy::hwy
                      PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
