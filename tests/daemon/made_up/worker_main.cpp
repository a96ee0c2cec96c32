// Takes the place of gtest's main(), since the pipeline starts its own program as the worker.
#include <gtest/gtest.h>

#include "runtimes/runtime.h"
#include "symbolizer/worker/worker.h"

int main(int argc, char** argv) {
  if (const auto status = wick::run_worker_if_asked(argc, argv, wick::runtime_parsers())) return *status;
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
