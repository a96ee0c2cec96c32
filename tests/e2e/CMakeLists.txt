# Tests of the real programs. Those named Portable* also run in scripts/test-vm, so they need no other tool.
# They run side by side on a machine that may be busy: load.h has the rules.
wick_tests(e2e $<LINK_ONLY:wick_kernel> wick_profile nlohmann_json::nlohmann_json PkgConfig::re2)
add_dependencies(e2e_tests wick wickd)
if(NOT CMAKE_CROSSCOMPILING)
  add_dependencies(e2e_tests unknown_v8 unknown_ruby)
endif()
