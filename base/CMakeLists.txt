wick_library(base . fmt::fmt absl::flat_hash_map absl::flat_hash_set absl::strings absl::time Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS WICK_VERSION="${PROJECT_VERSION}")
