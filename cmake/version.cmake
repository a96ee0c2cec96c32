# cmake -D SOURCE=FOLDER -D RELEASE=0.1.0 -D OUTPUT=FOLDER -P version.cmake
#
# Writes the build's name to OUTPUT/build_name.h, and leaves the file alone if that has not changed. The name is a
# Debian version that rises with the commit's time, in a shallow clone too: 0.1.0+git20260102150405.9f3a12b, then
# +dirty if tracked files were edited. At the tag v0.1.0, and without git, there is only the release.
function(ask_git answer)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env TZ=UTC git --no-optional-locks -C ${SOURCE} ${ARGN}
    OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${answer} "${output}" PARENT_SCOPE)
endfunction()

set(name ${RELEASE})
if(EXISTS ${SOURCE}/.git)  # Or else git would answer for a repository that the folder was unpacked in.
  ask_git(commit log -1 --no-show-signature --abbrev=7 --date=format-local:%Y%m%d%H%M%S --format=%cd.%h)
  ask_git(tag tag --points-at HEAD v${RELEASE})
  ask_git(edits status --porcelain --untracked-files=no)
  if(commit AND (edits OR NOT tag))
    string(APPEND name +git${commit})
    if(edits)
      string(APPEND name +dirty)
    endif()
  endif()
endif()
file(CONFIGURE OUTPUT ${OUTPUT}/build_name.h CONTENT "#define WICK_VERSION \"${name}\"\n")
