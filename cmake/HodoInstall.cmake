include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hodo)
install(TARGETS libhodo EXPORT hodo)
install(DIRECTORY include/ TYPE INCLUDE)
if(NOT HODO_STATIC)
  install(TARGETS libhodo_static hodo_compat EXPORT hodo)
  install(TARGETS libpapi liblikwid DESTINATION ${CMAKE_INSTALL_LIBDIR}/hodo)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE)
endif()
install(EXPORT hodo NAMESPACE hodo:: FILE hodoConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(hodoConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/hodoConfigVersion.cmake DESTINATION ${package_folder})

# The pkg-config files find the prefix from their own place, since it may be chosen only when installing.
file(RELATIVE_PATH pkgconfig_to_libraries ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pkgconfig_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name hodo hodo-compat)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(NOT HODO_BUILD_COMMAND)
  return()
endif()

# The manual pages and completions come from the command's own table of flags.
set(manual ${PROJECT_BINARY_DIR}/manual)
add_custom_command(OUTPUT ${manual}/hodo.1 DEPENDS hodo
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}
  COMMAND hodo manual --completion bash -o ${manual}/hodo
  COMMAND hodo manual --completion zsh -o ${manual}/_hodo
  COMMAND hodo manual --pages ${manual})
add_custom_target(manual ALL DEPENDS ${manual}/hodo.1)

install(TARGETS hodo)
install(DIRECTORY ${manual}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 FILES_MATCHING PATTERN *.1)
install(FILES ${manual}/hodo DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${manual}/_hodo DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Hodoscope developers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libpfm4)  # Loaded on demand, so no link shows it.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libdebuginfod1)
include(CPack)
