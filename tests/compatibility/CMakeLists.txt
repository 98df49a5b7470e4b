# A folder holds a program that uses what one release added to the installed headers. Once that
# release is out, the folder never changes: every later one must build and run it as it is.
foreach(release 0.1)
  file(GLOB sources CONFIGURE_DEPENDS ${release}/*.cpp)
  add_executable(program_of_${release} ${sources})
  target_link_libraries(program_of_${release} PRIVATE tegula::tegula)
  target_compile_options(program_of_${release} PRIVATE -O0)
  add_test(NAME Compatibility.RunsAProgramOfRelease${release} COMMAND program_of_${release})
endforeach()
add_test(NAME Compatibility.UsesEveryPublicName
         COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -B ${CMAKE_CURRENT_SOURCE_DIR}/names_test.py)
