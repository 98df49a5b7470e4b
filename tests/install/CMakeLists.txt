add_test(NAME Install.GivesAPackageAndACommandThatWorkFromAnyPrefix
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${PROJECT_BINARY_DIR})
set_tests_properties(Install.GivesAPackageAndACommandThatWorkFromAnyPrefix PROPERTIES
  LABELS install TIMEOUT 300
  ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
