wick_library(elf elf wick_base PkgConfig::libelf)
wick_library(unwind unwind wick_elf ${ZYDIS})
wick_library(symbols symbols wick_elf PkgConfig::libdw deflate zstd ${IBERTY})
