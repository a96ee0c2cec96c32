pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
wick_library(code . wick_analysis wick_symbols wick_unwind PkgConfig::libzip)
