include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tegula)

# The library keeps the path to the BLIS that it was linked with, and the command finds the library
# by a relative path, so that the prefix can be moved.
set_target_properties(tegula PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tegula_command PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})

install(TARGETS tegula EXPORT tegula)
install(TARGETS tegula_command)
install(DIRECTORY runtime/include/tegula TYPE INCLUDE)

# Every dependency is private to the shared library, so the exported target is the whole config.
install(EXPORT tegula NAMESPACE tegula:: FILE tegula-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(tegula-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tegula-config-version.cmake DESTINATION ${package_dir})
