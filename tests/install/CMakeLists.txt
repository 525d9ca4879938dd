# A project that uses an installed Pollux.
cmake_minimum_required(VERSION 4.4)
project(echo CXX)
set(CMAKE_CXX_STANDARD 23)

find_package(PkgConfig REQUIRED)
pkg_check_modules(pollux REQUIRED IMPORTED_TARGET pollux-engine)

foreach(program echo_server echo_client)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PkgConfig::pollux)
endforeach()
