add_executable(optimizers_tests ops_test.cpp optimizers_test.cpp)
target_link_libraries(optimizers_tests PRIVATE test_support GTest::gmock_main)
target_compile_definitions(optimizers_tests PRIVATE
                           FIXTURE="${CMAKE_CURRENT_SOURCE_DIR}/pytorch.safetensors")
gtest_discover_tests(optimizers_tests DISCOVERY_MODE PRE_TEST
                     PROPERTIES LABELS optimizers TIMEOUT 300)
