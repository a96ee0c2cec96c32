wick_library(profile ".;pprof;store;transform" wick_base ZLIB::ZLIB deflate)
wick_library(import import wick_profile nlohmann_json::nlohmann_json)
