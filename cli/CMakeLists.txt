# A group of commands uses cli/common, and no other group.
wick_library(cli_common common wick_analysis)
wick_library(cli_code code wick_cli_common wick_code wick_symbolize)
wick_library(cli_daemon daemon wick_cli_common wick_recorder)
wick_library(cli_export export wick_cli_common wick_code)
wick_library(cli_incidents incidents wick_cli_common)
wick_library(cli_push push wick_cli_common)
wick_library(cli_record record wick_cli_common wick_recorder)
wick_library(cli_reports reports wick_cli_common)
wick_library(cli_viewer viewer wick_cli_common wick_web)
wick_library(cli . wick_cli_code wick_cli_daemon wick_cli_export wick_cli_incidents wick_cli_push wick_cli_record
  wick_cli_reports wick_cli_viewer)

wick_program(wick wick_cli)
add_dependencies(wick wick_disassembler)
