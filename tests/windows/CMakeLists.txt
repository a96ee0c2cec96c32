# For scripts/bench.
add_executable(make_windows calendar.cpp host.cpp main.cpp merged_hour.cpp names.cpp recording.cpp
  stack_growth.cpp)
target_link_libraries(make_windows PRIVATE wick_profile)
