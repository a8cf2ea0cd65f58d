# A project of its own, built against an installed client.
cmake_minimum_required(VERSION 3.25)
project(drop_ball LANGUAGES C CXX)

find_package(splatcollide-client REQUIRED)
add_executable(drop_ball drop_ball.cc)
target_link_libraries(drop_ball PRIVATE splatcollide::client)
