wick_library(config config wick_base yaml-cpp)
wick_library(control control wick_base nlohmann_json::nlohmann_json spdlog::spdlog)
wick_library(worker worker wick_unwind wick_symbols PkgConfig::libseccomp spdlog::spdlog)
