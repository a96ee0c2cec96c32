wick_library(analysis . wick_profile PkgConfig::re2)
