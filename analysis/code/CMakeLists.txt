wick_library(code . wick_analysis wick_symbols wick_worker)

# From the folder above that of `wick`, both in the build tree and once installed.
set(module_folder lib/wick)
set_source_files_properties(disassembler.cpp PROPERTIES
  COMPILE_DEFINITIONS WICK_MODULE_PATH="${module_folder}/disassembler.so")

set(llvm ${CMAKE_SYSROOT}/usr/lib/llvm-19)
set(sources llvm/decoding.cpp llvm/simulation.cpp)
add_library(wick_disassembler MODULE ${sources})
target_include_directories(wick_disassembler SYSTEM PRIVATE ${llvm}/include)
# These parts are a tenth of the shared library.
set(parts AArch64Disassembler AArch64Desc AArch64Utils Core AArch64Info X86TargetMCA MCParser MCA X86Desc CodeGenTypes
  X86Disassembler X86Info MCDisassembler MC DebugInfoCodeView BinaryFormat TargetParser Support Demangle)
list(TRANSFORM parts REPLACE .+ ${llvm}/lib/libLLVM\\0.a)
target_link_libraries(wick_disassembler PRIVATE wick_options ${parts} -lz -lzstd -Wl,--gc-sections,--exclude-libs,ALL)
# The classes of LLVM's headers must be those of its library, which has no assertions.
target_compile_definitions(wick_disassembler PRIVATE NDEBUG)
# Nor has it sanitizers.
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
set_target_properties(wick_disassembler PROPERTIES PREFIX "" OUTPUT_NAME disassembler
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${module_folder})
install(TARGETS wick_disassembler LIBRARY DESTINATION ${module_folder})
