# A runtime's folder worker/ has what parses files, and so runs only in the worker.
list(TRANSFORM runtime_folders APPEND /worker OUTPUT_VARIABLE worker_folders)
wick_library(runtimes ".;${runtime_folders};${worker_folders}" wick_worker wick_profile PkgConfig::re2)
target_include_directories(wick_runtimes SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
wick_library(parked parked wick_runtimes PkgConfig::re2)
