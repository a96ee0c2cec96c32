wick_library(control . wick_base nlohmann_json::nlohmann_json)
