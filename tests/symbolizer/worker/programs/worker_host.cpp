// A worker program. Started under any name but its own, it misbehaves in the way that the name says.
#include <sys/auxv.h>
#include <unistd.h>

#include <string_view>

#include "runtimes/runtime.h"
#include "symbolizer/worker/messages.h"
#include "symbolizer/worker/sandbox.h"
#include "symbolizer/worker/worker_process.h"

namespace wick {
namespace {

int misbehave(std::string_view how) {
  const Channel channel{Fd(kWorkerSocket)};
  const auto send = [&](const Reply& reply) { return channel.send(encode(reply)); };
  if (!enter_sandbox(kWorkerSocket, kWorkerLifeline, SIZE_MAX) || !send({})) return 1;
  while (const Result<Request> request = channel.receive().and_then(decode_request)) {
    if (how == "crash") ::_exit(7);
    if (how == "hang") {
      for (volatile bool spinning = true; spinning;) {
      }
    }
    if (how == "garble") channel.send("\x08\x01");
    if (how == "miscount")
      send({.symbols = {.symbols = std::vector<Symbolized>(request->places.size() + 1)}});
    if (how == "want_kallsyms") send({.wants_kallsyms = true});
    if (how == "nag") {
      while (send({.wants_debug_file = DebugPath{}}) && channel.receive()) {
      }
    }
  }
  return 0;
}

}  // namespace
}  // namespace wick

int main(int argc, char** argv) {
  const std::string_view path = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name != "worker_host") return wick::misbehave(name);
  return wick::run_worker_if_asked(argc, argv, wick::runtime_parsers()).value_or(2);
}
