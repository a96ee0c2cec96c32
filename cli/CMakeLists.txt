wick_library(cli ".;code;common;daemon;push;record;remote;reports;viewer;../web/server"
  wick_analysis wick_code wick_symbolize wick_control wick_recorder wick_viewer)

pkg_check_modules(httplib REQUIRED cpp-httplib)
target_link_libraries(wick_cli PRIVATE ${httplib_LIBRARIES})
set_source_files_properties(../web/server/http_server.cpp PROPERTIES COMPILE_OPTIONS "${httplib_CFLAGS_OTHER}")

wick_program(wick wick_cli)
if(TARGET wick_disassembler)
  add_dependencies(wick wick_disassembler)
endif()
