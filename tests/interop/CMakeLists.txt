add_library(hide_folder MODULE hide_folder.cpp)
target_compile_options(hide_folder PRIVATE -U_FORTIFY_SOURCE -fno-sanitize=all)
target_link_options(hide_folder PRIVATE -fno-sanitize=all)
set(environment TEGULA=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tegula
                HIDE_FOLDER=$<TARGET_FILE:hide_folder>)

# `scripts/test` makes the virtual environment, with NumPy, SciPy and safetensors.
foreach(suite Reading Writing Ranks)
  add_test(NAME Interop.${suite}
           COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -m unittest files_test.${suite}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(Interop.${suite} PROPERTIES LABELS interop TIMEOUT 300
                       ENVIRONMENT "${environment}")
endforeach()
