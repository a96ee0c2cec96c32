wick_library(elf elf wick_base PkgConfig::libelf)
wick_library(unwind unwind wick_elf)
# The arm64 rules are built everywhere, so that they are tested everywhere.
file(GLOB sources CONFIGURE_DEPENDS unwind/arm64/*.cpp unwind/${CMAKE_SYSTEM_PROCESSOR}/*.cpp)
target_sources(wick_unwind PRIVATE ${sources})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_link_libraries(wick_unwind PUBLIC ${ZYDIS})
endif()
wick_library(symbols symbols wick_elf PkgConfig::libdw deflate zstd ${IBERTY})
