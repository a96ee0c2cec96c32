wick_tests(replay wick_test_made_up)

add_executable(replay_subject programs/subject.c)
target_link_libraries(replay_subject PRIVATE Threads::Threads)
target_compile_options(replay_subject PRIVATE -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls)
add_dependencies(replay_tests replay_subject)
