pkg_check_modules(scalapack REQUIRED IMPORTED_TARGET scalapack-openmpi)
pkg_check_modules(starpu REQUIRED IMPORTED_TARGET starpumpi-1.3)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)

# Every contestant links the same inputs, checks and task bodies.
add_library(bench_common STATIC common/harness.cpp common/product.cpp common/task_bench.cpp)
target_include_directories(bench_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(bench_common PUBLIC OMPI_SKIP_MPICXX)
target_link_libraries(bench_common PUBLIC MPI::MPI_C)

add_custom_target(benchmarks)
add_dependencies(benchmarks tegula_command)

# Makes the program bench/bin/<name> from <folder>/<name>.cpp, with the libraries that follow.
function(bench_program folder name)
  add_executable(bench_${name} ${folder}/${name}.cpp)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(bench_${name} PRIVATE bench_common ${ARGN})
  add_dependencies(benchmarks bench_${name})
endfunction()

bench_program(peers blis_product tegula_blis)
bench_program(peers scalapack_product PkgConfig::scalapack)
bench_program(peers mpi_task_bench)
bench_program(peers starpu_empty_tasks PkgConfig::starpu)
bench_program(peers starpu_task_bench PkgConfig::starpu)
bench_program(ours tegula_product tegula)
bench_program(ours tegula_arrays tegula)
bench_program(ours tegula_empty_tasks tegula tegula_internal)
bench_program(ours tegula_task_bench tegula tegula_internal)
