// `wick web`: the viewer, served.
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/common/input_arguments.h"
#include "control/push_progress.h"
#include "web/server/site.h"

namespace wick {
namespace {

struct WebArguments : InputArguments {
  WebArguments() { query.frames = name_of(FrameLevel::kScript); }

  SiteOptions site;
  std::string listen = "127.0.0.1:0";

  Result<> parse(const Daemons& daemons) {
    site.address = WICK_TRY(parse_listen_address(listen));
    if (!site.address.is_loopback && site.token_file.empty()) {
      return fail("listening on a non-loopback address needs --token-file",
                  "make one with `openssl rand -hex 16 >FILE`, or forward a port with `ssh -L`");
    }
    // Each query reads them anew.
    for (const std::string& path : input.paths) {
      if (std::error_code ignored; path == "-" || std::filesystem::is_other(path, ignored))
        return fail(quote(path) + " can be read only once", "save it to a file first, or use `wick report`");
    }
    if (site.push_state.empty() && !daemons[0].address().is_remote()) site.push_state = default_push_state();
    WICK_CHECK(InputArguments::parse(daemons));
    // The page then opens on the last minutes, whenever it is opened.
    if (query.since.empty() && query.until.empty()) input.query.range = {};
    return {};
  }
};

Result<> run_web(const WebArguments& given) {
  return serve_site(given.input, given.site, [&given](const std::string& url, uint16_t port) {
    // It writes nothing, so there is nothing to finish.
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { ::_exit(0); });
    if (!given.site.token_file.empty())
      print_error(
          {"add ?token=TOKEN after the slash, with the token in " + printable(given.site.token_file)});
    return print(given.json ? nlohmann::json{{"url", url}, {"port", port}}.dump() + "\n" : url + "\n");
  });
}

}  // namespace

Command web_command() {
  const auto given = std::make_shared<WebArguments>();
  SiteOptions& site = given->site;
  return {
      .name = "web",
      .description = "Serve the viewer, /metrics and /debug/pprof/profile",
      .options = given->after({
          {"--listen", &given->listen, "[ADDRESS:]PORT", "Where to listen; port 0 is any free one",
           given->listen},
          {"--token-file", &site.token_file, "FILE", "Use the token in this file, and not a random one"},
          {"--push-state", &site.push_state, "DIRECTORY", "The --state of `wick push`, for /metrics"},
          {"--allow-host", &site.allowed_hosts, "NAME", "Also answer requests for this host name"},
          source_path_option(site.source_paths),
      }),
      .prepare = parse_then(given, run_web),
      .footer =
          "It prints a URL, and runs until it is stopped. The filters set the view that the URL opens with.",
      .examples = {{"Browse the last hour", "wick web --since 1h"}}};
}

}  // namespace wick
