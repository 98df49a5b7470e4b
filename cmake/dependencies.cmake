find_package(Threads REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_package(Boost 1.74 REQUIRED COMPONENTS context serialization)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Open MPI starts under a launcher without PMIx only if it was built with one of these parts.
get_filename_component(mpi_programs "${MPIEXEC_EXECUTABLE}" DIRECTORY)
execute_process(COMMAND ${mpi_programs}/ompi_info --parsable OUTPUT_VARIABLE mpi_parts ERROR_QUIET)
if(mpi_parts MATCHES "mca:pmix:(s1|s2|cray):")
  target_compile_definitions(MPI::MPI_C INTERFACE TEGULA_OPEN_MPI_HAS_PMI)
endif()

# The serial BLIS by path: plain -lblis follows Debian's alternatives, so speed and bits would
# depend on what else is installed.
set(arch ${CMAKE_LIBRARY_ARCHITECTURE})
find_path(BLIS_INCLUDE_DIR blis.h HINTS /usr/include/${arch}/blis-serial PATH_SUFFIXES blis REQUIRED)
find_library(BLIS_LIBRARY blis HINTS /usr/lib/${arch}/blis-serial REQUIRED)
add_library(tegula_blis INTERFACE IMPORTED)
target_include_directories(tegula_blis INTERFACE ${BLIS_INCLUDE_DIR})
target_link_libraries(tegula_blis INTERFACE ${BLIS_LIBRARY})

# LAPACK likewise, as the reference archive. It calls BLIS, and its symbols stay inside the library.
find_library(LAPACKE_ARCHIVE liblapacke.a REQUIRED)
find_library(LAPACK_ARCHIVE liblapack.a HINTS /usr/lib/${arch}/lapack REQUIRED)
find_library(FORTRAN_RUNTIME NAMES libgfortran.so.5 gfortran REQUIRED)
add_library(tegula_lapack INTERFACE IMPORTED)
target_link_libraries(tegula_lapack INTERFACE ${LAPACKE_ARCHIVE} ${LAPACK_ARCHIVE} tegula_blis
                      ${FORTRAN_RUNTIME})
