find_package(absl CONFIG REQUIRED)

add_library(splatcollide_client STATIC src/client.cc src/connection.cc src/edits.cc
                                       src/types.cc)
add_library(splatcollide::client ALIAS splatcollide_client)
target_compile_features(splatcollide_client PUBLIC cxx_std_20)
target_include_directories(
  splatcollide_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:include>)
target_link_libraries(
  splatcollide_client
  PUBLIC splatcollide_stubs absl::span absl::status absl::statusor
  PRIVATE absl::strings absl::str_format)

add_executable(splatcollide-drop-ball examples/drop_ball.cc)
target_link_libraries(splatcollide-drop-ball PRIVATE splatcollide::client)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/splatcollide-client)
foreach(name client messages stubs)
  set_target_properties(splatcollide_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS splatcollide_${name} EXPORT splatcollide-client COMPONENT client)
endforeach()
install(DIRECTORY include/ TYPE INCLUDE COMPONENT client)
install(DIRECTORY ${PROJECT_BINARY_DIR}/proto/splatcollide TYPE INCLUDE COMPONENT client
        FILES_MATCHING PATTERN "*.h")
install(EXPORT splatcollide-client NAMESPACE splatcollide:: DESTINATION ${package_dir}
        COMPONENT client)
write_basic_package_version_file(splatcollide-client-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES cmake/splatcollide-client-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/splatcollide-client-config-version.cmake
        DESTINATION ${package_dir} COMPONENT client)
