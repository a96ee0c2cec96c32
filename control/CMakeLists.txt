wick_library(control . wick_profile nlohmann_json::nlohmann_json)
