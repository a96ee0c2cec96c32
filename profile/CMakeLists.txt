wick_library(profile . wick_base ZLIB::ZLIB nlohmann_json::nlohmann_json)
