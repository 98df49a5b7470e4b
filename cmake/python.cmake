# The Python package. It is put together in <build>/python, and installed only into a wheel.
option(TEGULA_PYTHON "Build the Python package if Python and nanobind are found"
       ${PROJECT_IS_TOP_LEVEL})
if(NOT TEGULA_PYTHON)
  return()
endif()

if(SKBUILD)
  set(need REQUIRED)
else()
  set(need QUIET)
  if(NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
    set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  endif()
endif()
find_package(Python 3.11 ${need} COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  return()
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_folder
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind 3 CONFIG ${need} HINTS ${nanobind_folder})
if(NOT nanobind_FOUND)
  return()
endif()
message(STATUS "Building the Python package for ${Python_EXECUTABLE}")

set(source ${PROJECT_SOURCE_DIR}/runtime/python)
set(package ${PROJECT_BINARY_DIR}/python/tegula)

file(GLOB native CONFIGURE_DEPENDS ${source}/native/*.cpp)
nanobind_add_module(tegula_python NOMINSIZE PROTECT_STACK NB_SUPPRESS_WARNINGS ${native})
target_link_libraries(tegula_python PRIVATE tegula tegula_internal)
target_compile_definitions(tegula_python PRIVATE TEGULA_VERSION="${PROJECT_VERSION}")
set_target_properties(tegula_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
add_dependencies(tegula_python tegula_backends)
# These only pass calls on, and optimising their templates would triple the time to compile them.
list(FILTER native INCLUDE REGEX "/(checkpoints|executables|models|sessions|training)\\.cpp$")
set_source_files_properties(${native} PROPERTIES COMPILE_OPTIONS -O0)
# nanobind's own sources are not held to this project's warnings and lint.
set_target_properties(nanobind-static-ps PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(nanobind-static-ps PRIVATE -w)
# It needs a later robin_map than Debian's, and brings one.
target_include_directories(nanobind-static-ps BEFORE PRIVATE ${NB_DIR}/ext/robin_map/include)

# Links, so that a change to the Python code needs no build.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${source}/tegula ${source}/tegula/*)
list(REMOVE_ITEM entries __pycache__)
file(MAKE_DIRECTORY ${package})
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${source}/tegula/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

add_custom_target(python_stubs
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python
          ${Python_EXECUTABLE} -B -P ${source}/write_stubs.py ${source}/tegula/_functions.pyi
  DEPENDS tegula_python)

if(SKBUILD)
  # The package's folder is the prefix. A wheel holds no links, so the library has one name.
  set_property(TARGET tegula PROPERTY VERSION)
  set_property(TARGET tegula PROPERTY SOVERSION)
  install(TARGETS tegula_python LIBRARY DESTINATION .)
  install(PROGRAMS ${source}/command.py RENAME tegula DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
