# For scripts/bench.
add_executable(make_windows main.cpp)
target_link_libraries(make_windows PRIVATE wick_profile)
