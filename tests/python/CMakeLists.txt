# The Python package, from inside and as scripts under mpirun.
if(NOT TARGET tegula_python)
  add_test(NAME python.is_built COMMAND sh -c
           "echo 'Python 3.11, its headers or nanobind was missing; scripts/test installs them'; exit 1")
  set_tests_properties(python.is_built PROPERTIES LABELS python)
  return()
endif()

set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/launcher
                COMMAND_UNDER_TEST=$<TARGET_FILE:tegula_command>
                PLUGIN_UNDER_TEST=$<TARGET_FILE:softplus>
                HYPOTHESIS_STORAGE_DIRECTORY=${CMAKE_CURRENT_BINARY_DIR}/hypothesis)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.py)
foreach(module IN LISTS modules)
  get_filename_component(name ${module} NAME_WE)
  add_test(NAME python.${name} COMMAND ${Python_EXECUTABLE} -B -m unittest ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python.${name} PROPERTIES LABELS python TIMEOUT 600
                       ENVIRONMENT "${environment}")
endforeach()
