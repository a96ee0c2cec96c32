# Files that are made to waste memory, given to the real programs. The sanitizer build leaves these out.
wick_tests(limits wick_profile wick_stacks)
add_dependencies(limits_tests wick worker_host worker_subject)
