wick_library(summaries . wick_parked zstd)
