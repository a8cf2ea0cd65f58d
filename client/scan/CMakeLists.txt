find_package(absl CONFIG REQUIRED)
find_package(glm CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd CONFIG REQUIRED)
pkg_check_modules(formats REQUIRED IMPORTED_TARGET libwebp libzip tinygltf)

# All that needs no server stands apart, so that tests and fuzzers build without gRPC.
file(GLOB format_sources CONFIGURE_DEPENDS formats/*.cc)
add_library(splatcollide_scan_files STATIC camera_file.cc files.cc json.cc principal_axes.cc
                                           splat_file.cc splats.cc ${format_sources})
target_include_directories(splatcollide_scan_files PUBLIC ..)
target_link_libraries(
  splatcollide_scan_files
  PUBLIC absl::statusor absl::strings glm::glm nlohmann_json::nlohmann_json
  PRIVATE PkgConfig::formats ZLIB::ZLIB zstd::libzstd_shared)

file(GLOB planning_sources CONFIGURE_DEPENDS circle/*.cc ground/*.cc visit/*.cc)
add_library(splatcollide_scan STATIC plan.cc plan_picture.cc ray_depth.cc renderer.cc ${planning_sources})
target_compile_options(splatcollide_scan PRIVATE -fno-math-errno)
# The renderer is built for the same instruction sets as the core's kernels.
target_compile_definitions(
  splatcollide_scan PRIVATE GLM_ENABLE_EXPERIMENTAL
                            $<TARGET_PROPERTY:splatcollide_core,INTERFACE_COMPILE_DEFINITIONS>)
target_link_libraries(splatcollide_scan PUBLIC splatcollide_scan_files absl::flat_hash_map TBB::tbb
                      PRIVATE absl::flat_hash_set hwy::hwy hwy::hwy_contrib PNG::PNG)
foreach(library splatcollide_scan_files splatcollide_scan)
  splatcollide_precompile(${library} <absl/status/statusor.h> <absl/strings/str_cat.h> <algorithm>
                          <filesystem> <glm/glm.hpp> <glm/gtc/quaternion.hpp> <map> <span>)
endforeach()

add_executable(splatcollide-scan flags.cc floor_check.cc main.cc upload.cc verdict.cc)
target_compile_definitions(splatcollide-scan PRIVATE SPLATCOLLIDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(splatcollide-scan PRIVATE splatcollide_scan splatcollide::client absl::flags
                                                absl::flags_parse absl::str_format)
install(TARGETS splatcollide-scan COMPONENT scan)
