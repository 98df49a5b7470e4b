foreach(name folding models ops refusals)
  add_test(NAME coreml.${name} COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -B -m unittest ${name}_test
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(coreml.${name} PROPERTIES LABELS coreml TIMEOUT 600 ENVIRONMENT
    "COMMAND_UNDER_TEST=$<TARGET_FILE:tegula_command>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher")
endforeach()
