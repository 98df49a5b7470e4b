# The built command, driven from Python so that Python and NumPy 2 can supply the expected values.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.py)
foreach(module IN LISTS modules)
  get_filename_component(name ${module} NAME_WE)
  add_test(NAME launcher.${name} COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -B -m unittest ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(launcher.${name} PROPERTIES LABELS launcher TIMEOUT 600
                       ENVIRONMENT COMMAND_UNDER_TEST=$<TARGET_FILE:tegula_command>)
endforeach()
