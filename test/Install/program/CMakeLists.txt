cmake_minimum_required(VERSION 4.4)
project(Program LANGUAGES CXX)

if(LATTEN_URL)
  include(FetchContent)
  FetchContent_Declare(Latten
    GIT_REPOSITORY ${LATTEN_URL} GIT_TAG ${LATTEN_COMMIT})
  FetchContent_MakeAvailable(Latten)
else()
  find_package(Latten 0.1 REQUIRED)
endif()

add_executable(program main.cpp)
target_compile_options(program PRIVATE -Wall -Wextra -Werror)
target_link_libraries(program PRIVATE Latten::latten)
