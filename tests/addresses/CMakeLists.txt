# For scripts/bench.
add_executable(name_addresses main.cpp)
target_link_libraries(name_addresses PRIVATE wick_symbols)
