add_executable(importing_tests imported_test.cpp)
target_link_libraries(importing_tests PRIVATE test_support GTest::gmock_main)
target_compile_definitions(importing_tests PRIVATE
                           FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures/")
gtest_discover_tests(importing_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS importing TIMEOUT 300)

set(environment COMMAND_UNDER_TEST=$<TARGET_FILE:tegula_command>
                PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)
foreach(name commands_test folding_test patterns_test reader_test refusals_test)
  add_test(NAME importing.${name} COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -B -m unittest ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(importing.${name} PROPERTIES LABELS importing TIMEOUT 600
                       ENVIRONMENT "${environment}")
endforeach()
