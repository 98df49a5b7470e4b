add_executable(optimizers_tests ops_test.cpp optimizers_test.cpp)
target_link_libraries(optimizers_tests PRIVATE test_support GTest::gmock_main)
target_compile_definitions(optimizers_tests PRIVATE
                           FIXTURE="${CMAKE_CURRENT_SOURCE_DIR}/pytorch.safetensors")
gtest_discover_tests(optimizers_tests DISCOVERY_MODE PRE_TEST
                     PROPERTIES LABELS optimizers TIMEOUT 300)

add_test(NAME SparseNetwork.LearnsItsEvaluation COMMAND example_sparse_network)
set_tests_properties(SparseNetwork.LearnsItsEvaluation PROPERTIES
  LABELS optimizers TIMEOUT 300 ENVIRONMENT TEGULA_LOCAL_RANKS=2
  PASS_REGULAR_EXPRESSION "explains 9[5-9]% of the variance")
