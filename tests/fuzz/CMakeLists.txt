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
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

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

set(base enums error half origins shape sizes)
list(TRANSFORM base REPLACE ".+" "${root}/runtime/base/\\0.cpp")
add_library(base OBJECT ${base})

set(files file paths quoting)
list(TRANSFORM files REPLACE ".+" "${root}/runtime/io/\\0.cpp")
add_library(files OBJECT ${files})

file(GLOB io CONFIGURE_DEPENDS ${root}/runtime/io/*.cpp)
list(REMOVE_ITEM io ${files})
add_executable(files_fuzzer files_fuzzer.cpp ${io} ${root}/kernels/kernel.cpp)
target_link_libraries(files_fuzzer base files PkgConfig::isal PkgConfig::xxhash FastFloat::fast_float)

file(GLOB parser CONFIGURE_DEPENDS ${root}/runtime/job/*parser.cpp)
foreach(name lexer literals source token_reader)
  list(APPEND parser ${root}/runtime/job/${name}.cpp)
endforeach()
add_library(parser OBJECT ${parser})
add_executable(job_fuzzer job_fuzzer.cpp)
target_link_libraries(job_fuzzer base parser)

# A model's way from its reader to the text of its job.
include(${root}/cmake/schemas.cmake)
set(models constant elements file_beside format job_writer model model_checks ../job/writer
           ../io/checksum ../io/file_versions ../io/temporary_files ../ops/files/ledger)
list(TRANSFORM models REPLACE ".+" "${root}/runtime/import/\\0.cpp")
add_library(models OBJECT imported_model.cpp ${models})
set(model_libraries base files parser models tegula_schemas PkgConfig::xxhash)

set(onnx graph_reader ports reader tensors types)
list(TRANSFORM onnx REPLACE ".+" "${root}/runtime/import/onnx/\\0.cpp")
add_executable(onnx_fuzzer onnx_fuzzer.cpp ${onnx})
target_link_libraries(onnx_fuzzer ${model_libraries})

file(GLOB coreml CONFIGURE_DEPENDS ${root}/runtime/import/coreml/*.cpp)
add_executable(coreml_fuzzer coreml_fuzzer.cpp ${coreml})
target_link_libraries(coreml_fuzzer ${model_libraries})
