set(environment COMMAND_UNDER_TEST=$<TARGET_FILE:tegula_command>
                EXAMPLE_UNDER_TEST=$<TARGET_FILE:example_char_transformer>
                PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)
foreach(name OpsTest ExampleTest)
  add_test(NAME attention.${name}
           COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -B -m unittest attention_test.${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(attention.${name} PROPERTIES LABELS attention TIMEOUT 600
                       ENVIRONMENT "${environment}")
endforeach()
