wick_library(cli . wick_analysis wick_control wick_recorder)
wick_program(wick wick_cli)
