pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
wick_library(analysis "query;reports" wick_control wick_profile PkgConfig::libzip PkgConfig::re2)
add_subdirectory(code)

# Only the header: the library is loaded when a server is to be asked.
find_path(DEBUGINFOD_HEADERS elfutils/debuginfod.h REQUIRED)
wick_library(symbolize symbolize wick_profile wick_symbols wick_worker)
