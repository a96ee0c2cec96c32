# The quick checks of what is installed. scripts/test-package has those that need a machine of their own.
if(CMAKE_CROSSCOMPILING OR WICK_SANITIZE)
  return()
endif()
foreach(case BuildName Installation Manuals Completion)
  add_test(NAME Package.${case} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/package_test.py ${case})
  set_tests_properties(Package.${case} PROPERTIES LABELS package TIMEOUT 300
    ENVIRONMENT "WICK_BUILD_DIR=${PROJECT_BINARY_DIR};WICK_RELEASE=${PROJECT_VERSION}")
endforeach()
