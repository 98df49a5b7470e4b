# The linter's own tests need clang-tidy, so `.ci/run tidy` runs those.
add_test(NAME LayerCheck.PassesItsOwnTests COMMAND /usr/bin/python3 -m unittest layers_test
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(LayerCheck.PassesItsOwnTests PROPERTIES LABELS ci TIMEOUT 300
                     ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/.ci)

if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  add_test(NAME PrecompiledHeaders.KeepEachSourcesOptimisation
           COMMAND /usr/bin/python3 -m unittest precompiled_test
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(PrecompiledHeaders.KeepEachSourcesOptimisation PROPERTIES LABELS ci
                       ENVIRONMENT COMPILE_COMMANDS=${CMAKE_BINARY_DIR}/compile_commands.json)
endif()
