# Runs the examples of the README and the docs. Those in C++ become one program.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT examples.cpp DEPENDS ${pages} examples.py
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/examples.py examples.cpp)
add_executable(docs_examples examples.cpp main.cpp)
target_link_libraries(docs_examples PRIVATE tegula tegula_internal tsl::robin_map)
target_compile_options(docs_examples PRIVATE -O0 -Wno-unused -Wno-unused-parameter -Wno-shadow)

add_test(NAME Docs.HaveExamplesThatRun
         COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -B -m unittest examples_test
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Docs.HaveExamplesThatRun PROPERTIES LABELS docs TIMEOUT 900
  ENVIRONMENT "BUILD_UNDER_TEST=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher")
