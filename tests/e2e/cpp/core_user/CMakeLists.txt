cmake_minimum_required(VERSION 3.25)
project(core_user LANGUAGES CXX)

find_package(splatcollide REQUIRED)
add_executable(core_user main.cc)
target_link_libraries(core_user PRIVATE splatcollide::core)
