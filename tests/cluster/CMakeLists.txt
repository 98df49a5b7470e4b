# Real jobs on test hosts, which only root can make. The tests borrow the launcher's harness.
# Root gets its own home, or PoCL would leave a cache in the user's that only root can write.
set(as_root sh -c [[test "$(id -u)" = 0 || exec sudo --preserve-env --set-home "$@" && exec "$@"]] sh)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.py)
foreach(module IN LISTS modules)
  get_filename_component(name ${module} NAME_WE)
  add_test(NAME cluster.${name}
           COMMAND ${as_root} ${PROJECT_SOURCE_DIR}/.venv/bin/python -B -m unittest ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cluster.${name} PROPERTIES LABELS cluster TIMEOUT 600
                       ENVIRONMENT COMMAND_UNDER_TEST=$<TARGET_FILE:tegula_command>)
endforeach()
