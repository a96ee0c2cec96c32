wick_library(code . wick_analysis wick_symbols wick_worker)

# From the folder above that of `wick`, both in the build tree and once installed.
set(module_folder lib/wick)
set_source_files_properties(disassembler.cpp PROPERTIES
  COMPILE_DEFINITIONS WICK_MODULE_PATH="${module_folder}/disassembler.so")

include(CMakeDependentOption)
cmake_dependent_option(WICK_DISASSEMBLER "Build the LLVM module, without which annotate shows only source lines"
  ON "NOT CMAKE_CROSSCOMPILING" OFF)
if(WICK_DISASSEMBLER)
  find_path(LLVM_HEADERS llvm/MCA/Context.h PATHS /usr/lib/llvm-19/include NO_DEFAULT_PATH REQUIRED)
  find_library(LLVM_LIBRARY LLVM-19 REQUIRED)
  set(sources llvm/decoding.cpp llvm/simulation.cpp)
  add_library(wick_disassembler MODULE ${sources})
  target_include_directories(wick_disassembler SYSTEM PRIVATE ${LLVM_HEADERS})
  target_link_libraries(wick_disassembler PRIVATE wick_options ${LLVM_LIBRARY})
  # The classes of LLVM's headers must be those of its library, which has no assertions.
  target_compile_definitions(wick_disassembler PRIVATE NDEBUG)
  # Nor has it sanitizers.
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
  set_target_properties(wick_disassembler PROPERTIES PREFIX "" OUTPUT_NAME disassembler
    CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${module_folder})
  install(TARGETS wick_disassembler LIBRARY DESTINATION ${module_folder})
endif()
