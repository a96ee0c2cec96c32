# Tests of the real programs. Those named Portable* also run in scripts/test-vm, so they need no other tool and
# assert nothing about timing.
wick_tests(e2e wick_profile nlohmann_json::nlohmann_json)
add_dependencies(e2e_tests wick wickd)
