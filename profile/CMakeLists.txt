wick_library(profile . wick_base ZLIB::ZLIB deflate)
