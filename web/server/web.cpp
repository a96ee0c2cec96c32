#include "web/server/web.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "analysis/code/file_search.h"
#include "base/text.h"
#include "cli/common/output.h"
#include "cli/common/profile_files.h"
#include "web/server/access.h"
#include "web/server/metrics.h"
#include "web/server/page.h"
#include "web/server/queries.h"
#include "web/server/scrape.h"
#include "web/server/turns.h"

namespace wick {
namespace {

std::string url_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += absl::ascii_isalnum(c) ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  return escaped;
}

// As web/ui/state.ts reads it.
std::string opening_state(const Query& query) {
  std::string state;
  const auto add = [&state](std::string_view key, const std::string& value) {
    if (!value.empty()) state += fmt::format("{}{}={}", state.empty() ? '#' : '&', key, url_escaped(value));
  };
  if (query.range.since) add("from", std::to_string(query.range.since->time_since_epoch().count()));
  if (query.range.until) add("to", std::to_string(query.range.until->time_since_epoch().count()));
  add("metric", query.metric);
  for (const LabelCondition& label : query.labels) add("label", label.text());
  add("focus", query.focus);
  add("ignore", query.ignore);
  add("hide", query.hide);
  add("no_parked", query.no_parked ? "1" : "");
  return state;
}

HttpReply json_reply(int status, std::string body) { return {status, "application/json", std::move(body)}; }

HttpReply refusal(int status, const Error& error, const HttpRequest& request) {
  if (!request.path.starts_with("/api/")) return {.status = status, .body = "wick: " + error.text() + "\n"};
  // What the system refused has a code, and what is wrong with the query has none.
  const bool is_transient = status == 400 && error.code != 0;
  const nlohmann::json fields{
      {"error", {{"message", error.message}, {"fix", error.fix}, {"transient", is_transient}}}};
  return json_reply(status, json_text(fields));
}

class Site {
 public:
  Site(const WebOptions& options, Access access)
      : options_(options), source_{options.input, options.source_paths}, access_(std::move(access)) {}

  HttpReply answer(const HttpRequest& request) {
    if (!access_.allows_host(request)) {
      return refusal(403,
                     {"the host " + quote(request.host) + " is not this server's",
                      "use its address, or give `wick web` --allow-host"},
                     request);
    }
    // pprof asks this without the token, and gives up unless it is answered. Profiles have their names
    // already.
    if (request.path == "/debug/pprof/symbol") return {.body = "num_symbols: 0\n"};
    // They tell nothing about any process.
    const bool is_open = request.path == "/metrics" && options_.address.is_loopback;
    if (!is_open && !access_.has_token(request))
      return refusal(403, {"the token is missing or wrong", "open the URL that `wick web` printed"}, request);
    if (request.path == "/") return {200, "text/html; charset=utf-8", viewer_page()};
    try {
      if (request.path == "/metrics" && source_.input.paths.empty())
        return {200, "text/plain; version=0.0.4; charset=utf-8",
                metrics_text(source_.input.daemons, options_.push_state)};
      if (request.path == "/debug/pprof/profile") return scrape(request);
      Result<std::string> body = turns_.run(request.parameter("pane"), [&](const Turns::CheckWanted& check) {
        return answer_query({source_, request, check});
      });
      if (body) return json_reply(200, std::move(*body));
      return refusal(body.error().code == ENOSYS ? 404 : 400, body.error(), request);
    } catch (const std::bad_alloc&) {
      return refusal(500, {"out of memory", "choose a shorter time range"}, request);
    }
  }

 private:
  HttpReply scrape(const HttpRequest& request) {
    Result<std::string> pprof = scrapes_.answer(source_, request, turns_);
    if (pprof) return {200, "application/octet-stream", std::move(*pprof)};
    HttpReply reply = refusal(pprof.error().code == 0 ? 400 : 503, pprof.error(), request);
    reply.headers["X-Go-Pprof"] = "1";  // pprof then prints the text.
    return reply;
  }

  const WebOptions& options_;
  ViewerSource source_;
  Access access_;
  Turns turns_;
  Scrapes scrapes_;
};

// So that a wrong path or socket is told in the terminal, at once.
Result<> check_source(const WebOptions& options) {
  WICK_CHECK(FileSearch::open({}, options.source_paths));
  if (options.input.paths.empty()) {
    const std::vector<Result<>> reached = connect_all(options.input.daemons);
    if (std::ranges::none_of(reached, &Result<>::has_value)) return reached[0];
  }
  for (const std::string& path : options.input.paths) {
    if (::access(path.c_str(), R_OK) != 0) return cannot_read(path, errno);
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
      WICK_CHECK(find_profiles(path));
  }
  return {};
}

}  // namespace

Result<> run_web(const WebOptions& options) {
  const Access access = WICK_TRY(Access::create(options.token_file, options.allowed_hosts, options.address));
  WICK_CHECK(check_source(options));
  // It writes nothing, so there is nothing to finish.
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { ::_exit(0); });

  const auto announce = [&](uint16_t port) {
    const std::string& host = options.address.host;
    // A token from a file stays out of logs.
    const std::string url = fmt::format(
        "http://{}:{}/{}{}", host.find(':') == std::string::npos ? host : "[" + host + "]", port,
        options.token_file.empty() ? "?token=" + access.token() : "", opening_state(options.input.query));
    if (!options.token_file.empty())
      print_error({"add ?token=TOKEN after the slash, with the token in " + printable(options.token_file)});
    return print(options.json ? nlohmann::json{{"url", url}, {"port", port}}.dump() + "\n" : url + "\n");
  };
  Site site(options, access);
  return serve_http(options.address, announce,
                    [&site](const HttpRequest& request) { return site.answer(request); });
}

}  // namespace wick
