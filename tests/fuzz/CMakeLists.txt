# The fuzzers need clang, so they are a project of their own, which `run` builds.
if(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  return()
endif()
cmake_minimum_required(VERSION 3.25)
project(tegula_fuzz LANGUAGES CXX)

find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
get_filename_component(root ../.. ABSOLUTE)
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${root} ${CCACHE})
endif()
include_directories(${root} ${root}/runtime ${root}/runtime/include)
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all
                    -fsanitize=fuzzer-no-link,address,undefined)
add_link_options(-fsanitize=fuzzer,address,undefined)
link_libraries(fmt::fmt)

set(base enums error half shape sizes)
list(TRANSFORM base REPLACE ".+" "${root}/runtime/base/\\0.cpp")
add_library(base OBJECT ${base})

file(GLOB io CONFIGURE_DEPENDS ${root}/runtime/io/*.cpp)
add_executable(files_fuzzer files_fuzzer.cpp ${io} ${root}/kernels/kernel.cpp)
target_link_libraries(files_fuzzer base PkgConfig::isal FastFloat::fast_float)

file(GLOB parser CONFIGURE_DEPENDS ${root}/runtime/job/*parser.cpp)
foreach(name lexer literals source token_reader)
  list(APPEND parser ${root}/runtime/job/${name}.cpp)
endforeach()
add_executable(job_fuzzer job_fuzzer.cpp ${parser})
target_link_libraries(job_fuzzer base)
