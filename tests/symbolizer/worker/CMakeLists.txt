wick_tests(worker wick_worker)

add_executable(worker_host programs/worker_host.cpp)
target_link_libraries(worker_host PRIVATE wick_runtimes)

# Its entry point tells the tests where `outer` is.
add_library(worker_subject MODULE programs/subject.c)
target_compile_options(worker_subject PRIVATE -O2 -g -fcf-protection=none)
target_link_options(worker_subject PRIVATE -Wl,--entry=outer,--build-id)

add_dependencies(worker_tests worker_host worker_subject)
