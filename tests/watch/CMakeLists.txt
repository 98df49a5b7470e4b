add_executable(watch_tests watch_test.cpp)
target_link_libraries(watch_tests PRIVATE test_support GTest::gmock_main)
gtest_discover_tests(watch_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS watch TIMEOUT 300)

add_executable(watch_scenarios scenarios.cpp)
target_link_libraries(watch_scenarios PRIVATE test_support)

# These borrow the launcher's harness.
foreach(name trace_test report_test stalls_test)
  add_test(NAME watch.${name} COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -B -m unittest ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(watch.${name} PROPERTIES LABELS watch TIMEOUT 600
                       ENVIRONMENT COMMAND_UNDER_TEST=$<TARGET_FILE:tegula_command>)
endforeach()
