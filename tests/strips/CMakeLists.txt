# These tests switch Highway's instruction set, so they link it themselves.
add_executable(strips_tests strips_test.cpp)
target_link_libraries(strips_tests PRIVATE test_support GTest::gmock_main hwy::hwy)
gtest_discover_tests(strips_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS strips TIMEOUT 300)
