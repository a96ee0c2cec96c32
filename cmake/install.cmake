# What `cmake --install` puts under the prefix. The target wick_distribution builds all of it.
target_link_libraries(wick PRIVATE wick_build_name)
target_link_libraries(wickd PRIVATE wick_build_name)
install(TARGETS wick wickd)
add_custom_target(wick_distribution ALL)
add_dependencies(wick_distribution wick wickd)

# wickd reads /etc/wick/wickd.yaml whatever the prefix, and that file is the operator's.
install(FILES config/wickd.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/wick)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(FILES systemd/wick.sysusers DESTINATION lib/sysusers.d RENAME wick.conf)
install(FILES packaging/prometheus/wick.rules.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/wick)
# The units name the programs by their paths, and `--prefix` is known only while installing.
install(CODE "set(units [[${PROJECT_SOURCE_DIR}/systemd]])
  set(programs [[${CMAKE_INSTALL_BINDIR}]])")
install(CODE [[
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
  cmake_path(ABSOLUTE_PATH programs BASE_DIRECTORY "${prefix}" NORMALIZE)
  if(programs MATCHES " ")
    set(quote "\"")
  endif()
  foreach(unit wickd.service wick-push.service wick-web.service)
    file(READ "${units}/${unit}" text)
    string(REPLACE "=/usr/bin/wickd" "=${quote}${programs}/wickd${quote}" text "${text}")
    string(REPLACE "=/usr/bin/wick " "=${quote}${programs}/wick${quote} " text "${text}")
    set(filled "$ENV{DESTDIR}${prefix}/lib/systemd/system/${unit}")
    message(STATUS "Installing: ${filled}")
    file(WRITE "${filled}" "${text}")
    file(CHMOD "${filled}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${prefix}/lib/systemd/system/${unit}")
  endforeach()
]])

add_subdirectory(packaging)
