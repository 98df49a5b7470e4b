cmake_minimum_required(VERSION 3.25)
project(tegula VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A task-graph runtime over MPI for matrix work")

option(TEGULA_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(TEGULA_BENCHMARKS "Build the benchmarks and their peers" OFF)
option(TEGULA_WERROR "Make warnings errors" OFF)
set(TEGULA_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

# Lowest layer first. A layer may include only those before it.
tegula_layer(base runtime/base fmt::fmt Boost::headers tomlplusplus::tomlplusplus)
tegula_layer(kernels kernels tegula_lapack tegula_blis hwy::hwy)
tegula_layer(task runtime/task Boost::serialization)
tegula_layer(io runtime/io PkgConfig::isal FastFloat::fast_float nlohmann_json::nlohmann_json
             PkgConfig::xxhash)
tegula_layer(graph runtime/graph)
tegula_layer(ops runtime/ops)
tegula_layer(passes runtime/passes tsl::robin_map)
tegula_layer(manager runtime/manager Boost::context tsl::robin_map)
tegula_layer(worker runtime/worker PkgConfig::xxhash tsl::robin_map)
tegula_layer(transport runtime/transport MPI::MPI_C)
tegula_layer(session runtime/session PkgConfig::hwloc Threads::Threads nlohmann_json::nlohmann_json)
tegula_layer(sim runtime/sim tomlplusplus::tomlplusplus)
tegula_layer(api runtime/api nlohmann_json::nlohmann_json PkgConfig::xxhash)
tegula_layer(job runtime/job nlohmann_json::nlohmann_json PkgConfig::xxhash)
tegula_layer(exec runtime/exec nlohmann_json::nlohmann_json Threads::Threads)
tegula_library()
target_compile_definitions(tegula_session PRIVATE TEGULA_VERSION="${PROJECT_VERSION}")

add_subdirectory(launcher)
include(cmake/install.cmake)

if(TEGULA_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
if(TEGULA_BENCHMARKS)
  add_subdirectory(tests/bench)
endif()
