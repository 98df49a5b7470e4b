find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(tegula_command ${sources})
set_target_properties(tegula_command PROPERTIES OUTPUT_NAME tegula)
target_link_libraries(tegula_command PRIVATE tegula tegula_internal CLI11::CLI11
                      nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
tegula_use_precompiled(tegula_command tegula_headers)
add_dependencies(tegula_command tegula_backends)
# The command line is read once, and optimising CLI11 would double the file's compile time.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(main.cpp manual.cpp PROPERTIES
                            COMPILE_DEFINITIONS TEGULA_VERSION="${PROJECT_VERSION}")
