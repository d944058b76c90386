# A separate project that uses Hodoscope, installed or fetched.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(HODO_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(hodo GIT_REPOSITORY ${HODO_REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(hodo)
else()
  find_package(hodo 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE hodo::hodo)
