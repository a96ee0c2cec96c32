add_subdirectory(${PROJECT_SOURCE_DIR}/analysis/code ${PROJECT_BINARY_DIR}/analysis/code)
wick_library(cli . wick_analysis wick_code wick_control wick_recorder)
wick_program(wick wick_cli)
