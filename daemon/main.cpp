// wickd, the daemon.
#include <fmt/core.h>
#include <getopt.h>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>

#include <array>
#include <csignal>

#include "base/version.h"
#include "daemon/kernel/host_cpus.h"
#include "daemon/recorder/log.h"
#include "daemon/service/service.h"
#include "daemon/service/systemd.h"
#include "runtimes/runtime.h"
#include "symbolizer/worker/worker.h"

namespace {

constexpr std::string_view kUsage = R"(Usage: wickd [--config FILE] [--check-config]

Samples this host and stores symbolized pprof files. Stays in the foreground and logs to standard error.
SIGHUP reloads the configuration. SIGTERM stores the current window and exits.

  -c, --config FILE   Read FILE instead of /etc/wick/wickd.yaml
      --check-config  Check the configuration and exit
  -h, --help          Show this text
      --version       Show the version
)";

wick::Result<> check_config(const std::optional<std::string>& file) {
  WICK_CHECK(wick::load_daemon_config(file));
  fmt::print("the configuration is valid\n");
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  if (const auto status = wick::run_worker_if_asked(argc, argv, wick::runtime_parsers())) return *status;

  constexpr std::array<option, 5> kOptions = {{{"config", required_argument, nullptr, 'c'},
                                               {"check-config", no_argument, nullptr, 'k'},
                                               {"help", no_argument, nullptr, 'h'},
                                               {"version", no_argument, nullptr, 'v'},
                                               {}}};
  std::optional<std::string> file;
  bool only_check = false;
  for (int found = 0; (found = ::getopt_long(argc, argv, "c:h", kOptions.data(), nullptr)) != -1;) {
    if (found == 'c') {
      file = optarg;
    } else if (found == 'k') {
      only_check = true;
    } else if (found == 'h' || found == 'v') {
      fmt::print("{}", found == 'h' ? std::string(kUsage) : fmt::format("wickd {}\n", wick::version()));
      return 0;
    } else {
      fmt::print(stderr, "  fix: see wickd --help\n");
      return 2;
    }
  }
  if (optind < argc) {
    fmt::print(stderr, "wickd: unexpected argument {}\n  fix: name the configuration with --config\n",
               argv[optind]);
    return 2;
  }

  std::ignore = std::signal(SIGPIPE, SIG_IGN);  // Whatever reads the log may go away.
  ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);      // Each stack and heap would otherwise grow in steps of 2 MiB.
  wick::keep_off_isolated_cpus();               // Before the first thread.
  wick::log_to_standard_error("%Y-%m-%d %H:%M:%S%z %l: %v");
  const bool has_journal = wick::log_to_journal();
  const wick::Result<> outcome = only_check ? check_config(file) : wick::Service::run(file);
  if (!outcome && has_journal) spdlog::error("{}", outcome.error().text());
  if (!outcome && !has_journal) fmt::print(stderr, "wickd: {}\n", outcome.error().text());
  return outcome ? 0 : 1;
}
