wick_tests(engines wick_runtimes)
# As objects, so that their wick_read_memory() takes the place of the library's.
file(GLOB made_up CONFIGURE_DEPENDS made_up/*.cpp)
target_sources(engines_tests PRIVATE ${made_up})

# unknown_engine(NAME MACRO): a program that passes for an engine of a version that Wick does not know.
function(unknown_engine name macro)
  add_executable(${name} programs/unknown_engine.c)
  # Without wick_options, which may have the sanitizers.
  target_compile_options(${name} PRIVATE -O2 -Wall -Wextra -Werror -D${macro})
  target_link_options(${name} PRIVATE -rdynamic -Wl,-z,noseparate-code,-z,norelro)
  add_dependencies(engines_tests ${name})
endfunction()
unknown_engine(unknown_v8 AS_V8)
unknown_engine(unknown_jvm AS_JVM)
