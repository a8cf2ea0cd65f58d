# generated_place.py loads it from beside the programs.
add_library(splat_depth MODULE splat_depth.cc)
find_package(glm CONFIG REQUIRED)
target_link_libraries(splat_depth PRIVATE glm::glm)
set_target_properties(splat_depth PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                                             ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
