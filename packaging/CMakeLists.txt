# The manual pages and shell completion. What they say about commands and keys is generated, so it cannot go stale.

# wick_generate(TEMPLATE DESTINATION COMMAND WORD... DEPENDS FILE...): installs TEMPLATE as DESTINATION, with the
# command's output in place of the line with @GENERATED@.
function(wick_generate template destination)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "COMMAND;DEPENDS")
  cmake_path(GET template FILENAME name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/generated/${name})
  add_custom_command(OUTPUT ${output} VERBATIM
    COMMAND ${given_COMMAND} > ${name}.part
    COMMAND sed -e "/@GENERATED@/{r ${name}.part" -e "d}" ${CMAKE_CURRENT_SOURCE_DIR}/${template} > ${output}
    DEPENDS ${template} ${given_DEPENDS})
  target_sources(wick_manuals PRIVATE ${output})
  cmake_path(GET destination PARENT_PATH folder)
  cmake_path(GET destination FILENAME installed_name)
  install(FILES ${output} DESTINATION ${folder} RENAME ${installed_name})
endfunction()

add_custom_target(wick_manuals)
add_dependencies(wick_distribution wick_manuals)

install(FILES man/wickd.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
set(keys ${CMAKE_CURRENT_SOURCE_DIR}/man/keys.awk ${PROJECT_SOURCE_DIR}/config/wickd.yaml)
wick_generate(man/wickd.yaml.5 ${CMAKE_INSTALL_MANDIR}/man5/wickd.yaml.5 COMMAND awk -f ${keys} DEPENDS ${keys})

if(CMAKE_CROSSCOMPILING)
  message(STATUS "A cross build leaves out wick(1) and shell completion, which a program of the build writes")
  return()
endif()

wick_library(description . wick_cli)
add_executable(describe_commands main.cpp)
target_link_libraries(describe_commands PRIVATE wick_description)

function(wick_describe format template destination)
  wick_generate(${template} ${destination} COMMAND describe_commands ${format} DEPENDS describe_commands)
endfunction()

wick_describe(man man/wick.1 ${CMAKE_INSTALL_MANDIR}/man1/wick.1)
wick_describe(bash completion/wick.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/wick)
wick_describe(zsh completion/wick.zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_wick)
wick_describe(fish completion/wick.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/wick.fish)
