#include <exception>
#include <new>

#include "cli/arguments.h"
#include "cli/common/output.h"
#include "runtimes/runtime.h"
#include "symbolizer/worker/worker.h"

namespace wick {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitWrongUsage = 2;

int report(const Error& error, int status) {
  print_error(error);
  return status;
}

int run(int argc, char** argv) {
  const Result<Action> action = parse_arguments(argc, argv);
  if (!action) return report(action.error(), kExitWrongUsage);
  const Result<int> status = (*action)();
  return status ? *status : report(status.error(), kExitFailed);
}

}  // namespace
}  // namespace wick

int main(int argc, char** argv) {
  if (const auto status = wick::run_worker_if_asked(argc, argv, wick::runtime_parsers())) return *status;
  try {
    return wick::run(argc, argv);
  } catch (const std::bad_alloc&) {
    return wick::report({"out of memory", "choose a shorter time range, or fewer files"}, wick::kExitFailed);
  } catch (const std::exception& error) {
    return wick::report({error.what()}, wick::kExitFailed);
  }
}
