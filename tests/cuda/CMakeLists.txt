if(NOT TARGET tegula_cuda)
  return()
endif()

# NVRTC needs neither a GPU nor a driver.
add_executable(cuda_tests compiler_test.cpp $<TARGET_OBJECTS:tegula_cuda>)
target_link_libraries(cuda_tests PRIVATE test_support GTest::gmock_main tegula_cuda_headers
                      PkgConfig::xxhash ${CMAKE_DL_LIBS})
set_property(TARGET cuda_tests APPEND PROPERTY BUILD_RPATH
             $<TARGET_PROPERTY:tegula_cuda,BUILD_RPATH>)
gtest_discover_tests(cuda_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS cuda TIMEOUT 300)

foreach(name IN ITEMS imported libraries shipped)
  add_test(NAME cuda.${name} COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -B -m unittest ${name}_test
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cuda.${name} PROPERTIES LABELS cuda TIMEOUT 900 ENVIRONMENT
    "COMMAND_UNDER_TEST=$<TARGET_FILE:tegula_command>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher")
  # CTest lists it as not run.
  if(NOT EXISTS /dev/nvidiactl)
    set_tests_properties(cuda.${name} PROPERTIES DISABLED TRUE)
  endif()
endforeach()
