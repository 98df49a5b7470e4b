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
install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/tegula)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# The command writes its own manual page, which is therefore never stale.
set(manual ${PROJECT_BINARY_DIR}/tegula.1)
install(CODE "execute_process(COMMAND \"$<TARGET_FILE:tegula_command>\" manual
                              OUTPUT_FILE \"${manual}\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES launcher/completions/tegula.bash RENAME tegula
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES launcher/completions/tegula.fish
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES launcher/completions/tegula.zsh RENAME _tegula
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)

# Every dependency is private to the shared library, so the exported target is the whole config.
install(EXPORT tegula NAMESPACE tegula:: FILE tegula-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(tegula-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tegula-config-version.cmake DESTINATION ${package_dir})
