add_executable(models_tests layers_test.cpp model_test.cpp)
target_link_libraries(models_tests PRIVATE test_support GTest::gmock_main)
target_compile_definitions(models_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}")
gtest_discover_tests(models_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS models TIMEOUT 300)
