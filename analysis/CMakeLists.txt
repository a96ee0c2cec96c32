pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
wick_library(analysis "query;reports;incidents" wick_control wick_import wick_summaries PkgConfig::libzip PkgConfig::re2)
add_subdirectory(code)

wick_library(symbolize symbolize wick_profile wick_symbols wick_worker)
