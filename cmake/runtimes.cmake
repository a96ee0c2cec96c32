# wick_runtime(NAME FOLDER [INTERPRETER BPF_HEADER | ENGINE BPF_HEADER]): registers the runtime whose sources in
# FOLDER define NAME_runtime().
macro(wick_runtime name folder)
  list(LENGTH runtime_folders runtime_number)
  list(APPEND runtime_folders ${PROJECT_SOURCE_DIR}/${folder})
  string(APPEND all_runtimes " X(${name})")
  if(${ARGC} EQUAL 4)
    string(APPEND runtimes_of_${ARGV2} " X(${name}, ${runtime_number})")
    string(APPEND bpf_runtime_headers "#include \"${ARGV3}\"\n")
  endif()
endmacro()

# Writes those registered so far into bpf/runtime_list.h, in this build folder.
function(wick_write_runtime_list)
  file(CONFIGURE OUTPUT bpf/runtime_list.h CONTENT "#define WICK_RUNTIMES(X)${all_runtimes}
#define WICK_BPF_INTERPRETERS(X)${runtimes_of_INTERPRETER}
#define WICK_BPF_ENGINES(X)${runtimes_of_ENGINE}
#ifdef __bpf__\n${bpf_runtime_headers}#endif\n")
endfunction()

include(runtimes/list.cmake)
wick_write_runtime_list()
