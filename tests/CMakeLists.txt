find_package(GTest REQUIRED)
include(GoogleTest)

wick_library(test_support support wick_base GTest::gmock)
target_compile_definitions(wick_test_support PUBLIC
  WICK_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WICK_BUILD_DIR="${PROJECT_BINARY_DIR}")

# Test code compiles three times as fast unoptimised.
wick_precompile(test <gmock/gmock.h>)
target_link_libraries(wick_test_headers PRIVATE GTest::gmock)
foreach(target wick_test_headers wick_test_support)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
wick_use_precompiled(wick_test_support test)

# wick_tests(NAME DEPENDENCY...): this folder's sources as NAME_tests, with the ctest label NAME.
function(wick_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE ${ARGN} wick_test_support GTest::gtest_main)
  target_compile_options(${name}_tests PRIVATE -O0)
  wick_use_precompiled(${name}_tests test)
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name}_tests TEST_FILTER -*Alone.* DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${name})
  # A suite whose name ends in Alone copes with a busy machine, but not with other profilers beside it.
  if(name STREQUAL e2e)
    gtest_discover_tests(${name}_tests TEST_FILTER *Alone.* DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
      PROPERTIES LABELS ${name} RUN_SERIAL ON)
  endif()
endfunction()

# wick_node_tests(NAME): this folder's *.test.js, which run the real programs, with the ctest label NAME.
function(wick_node_tests name)
  file(GLOB tests CONFIGURE_DEPENDS *.test.js)
  foreach(test ${tests})
    cmake_path(GET test STEM stem)
    add_test(NAME ${name}.${stem} COMMAND node ${test})
    set_tests_properties(${name}.${stem} PROPERTIES
      LABELS ${name} SKIP_RETURN_CODE 77 ENVIRONMENT WICK_BUILD_DIR=${PROJECT_BINARY_DIR})
  endforeach()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
if(WICK_SANITIZE)
  # These measure time and memory, which the sanitizers multiply.
  list(FILTER lists EXCLUDE REGEX "/tests/(e2e|fleet|limits|programs|web)/CMakeLists.txt$")
endif()
if(CMAKE_CROSSCOMPILING)
  # Only these can run in scripts/test-vm.
  list(FILTER lists INCLUDE REGEX "/tests/(e2e|programs)/CMakeLists.txt$")
elseif(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # These are about x86-64's instructions and registers.
  list(FILTER lists EXCLUDE REGEX "/tests/(bpf|symbolizer/unwind|symbolizer/symbols)/CMakeLists.txt$")
endif()
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
