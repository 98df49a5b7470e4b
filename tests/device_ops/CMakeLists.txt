# One process for all tests, so that each kernel is compiled once. TEGULA_TEST_DEVICE names the kind.
add_executable(device_ops_tests against_cpu_test.cpp)
target_link_libraries(device_ops_tests PRIVATE test_support GTest::gmock_main)
add_dependencies(device_ops_tests tegula_backends)
add_test(NAME device_ops COMMAND device_ops_tests)
set_tests_properties(device_ops PROPERTIES LABELS device_ops TIMEOUT 600)
