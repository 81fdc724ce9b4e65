cmake_minimum_required(VERSION 4.4)
# MLIR's package needs a C compiler too.
project(ExamplePlugin LANGUAGES C CXX)

find_package(Latten REQUIRED COMPONENTS Dialect)

# A plugin links no library: latten-opt has them, and there must be one of each.
add_library(ExamplePlugin MODULE Plugin.cpp)
target_link_libraries(ExamplePlugin PRIVATE Latten::DialectHeaders)
