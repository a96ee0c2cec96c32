wick_library(summaries . wick_parked zstd)
# GCC makes vectors of the loops over frames only at this level.
target_compile_options(wick_summaries PRIVATE $<$<CONFIG:Release>:-O3>)
