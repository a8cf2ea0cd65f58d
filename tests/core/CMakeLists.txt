# One program per folder, so that each area builds and runs alone.
file(GLOB areas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(area IN LISTS areas)
  cmake_path(GET area PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
