add_executable(onnx_ops_tests standard_cases_test.cpp)
target_link_libraries(onnx_ops_tests PRIVATE test_support GTest::gmock_main)
gtest_discover_tests(onnx_ops_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS onnx_ops TIMEOUT 600)

set(environment COMMAND_UNDER_TEST=$<TARGET_FILE:tegula_command>
                PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)
foreach(name StandardCasesTest FixturesTest JobsTest)
  add_test(NAME onnx_ops.${name}
           COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -B -m unittest onnx_ops_test.${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(onnx_ops.${name} PROPERTIES LABELS onnx_ops TIMEOUT 600
                       ENVIRONMENT "${environment}")
endforeach()
