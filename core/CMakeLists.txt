find_package(absl CONFIG REQUIRED)
find_package(glm CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(meshoptimizer CONFIG REQUIRED)
find_package(Qhull CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cc)
add_library(splatcollide_core STATIC ${core_sources})
add_library(splatcollide::core ALIAS splatcollide_core)
set_target_properties(splatcollide_core PROPERTIES EXPORT_NAME core)
target_compile_features(splatcollide_core PUBLIC cxx_std_20)
target_include_directories(
  splatcollide_core
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
target_compile_options(splatcollide_core PRIVATE -fno-math-errno)
# Kernels keep vectors in structs, which SVE and RVV forbid. SSSE3 and AVX3_DL would add build time
# and no speed.
target_compile_definitions(
  splatcollide_core
  PUBLIC "$<BUILD_INTERFACE:HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)>")
target_link_libraries(
  splatcollide_core
  PUBLIC absl::status absl::statusor glm::glm
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::strings
          absl::str_format hwy::hwy meshoptimizer::meshoptimizer Qhull::qhull_r TBB::tbb
          ZLIB::ZLIB zstd::libzstd_shared)
splatcollide_precompile(
  splatcollide_core <absl/container/flat_hash_map.h> <absl/strings/str_cat.h> <geometry/math.h>
  <splatcollide/world.h> <algorithm> <atomic> <chrono> <mutex> <numeric>)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/splatcollide)
install(TARGETS splatcollide_core EXPORT splatcollide-core COMPONENT core)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT core)
install(EXPORT splatcollide-core NAMESPACE splatcollide:: DESTINATION ${package_dir} COMPONENT core)
write_basic_package_version_file(splatcollide-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/splatcollide-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/splatcollide-config-version.cmake
        DESTINATION ${package_dir} COMPONENT core)
