wick_library(profile ".;pprof;store;transform" wick_base ZLIB::ZLIB deflate)
