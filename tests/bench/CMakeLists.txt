pkg_check_modules(scalapack REQUIRED IMPORTED_TARGET scalapack-openmpi)
pkg_check_modules(starpu REQUIRED IMPORTED_TARGET starpumpi-1.3)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)

# Every contestant links the same inputs, checks and task bodies.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(bench_common STATIC ${common_sources})
target_include_directories(bench_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(bench_common PUBLIC OMPI_SKIP_MPICXX)
target_link_libraries(bench_common PUBLIC MPI::MPI_C)

add_custom_target(benchmarks)
add_dependencies(benchmarks tegula_command)

# Makes a program bench/bin/<name> of each <name>.cpp that matches, with the libraries that follow.
function(bench_programs pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(bench_${name} ${source})
    set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(bench_${name} PRIVATE bench_common ${ARGN})
    add_dependencies(benchmarks bench_${name})
  endforeach()
endfunction()

bench_programs(peers/blis_*.cpp tegula_blis)
bench_programs(peers/scalapack_*.cpp PkgConfig::scalapack)
bench_programs(peers/mpi_*.cpp)
bench_programs(peers/starpu_*.cpp PkgConfig::starpu)
bench_programs(ours/*.cpp tegula tegula_internal)
