# For scripts/bench.
add_executable(simulated_host main.cpp)
target_link_libraries(simulated_host PRIVATE wick_recorder)
