#include "web/server/site.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "analysis/code/profile_search.h"
#include "analysis/query/file_sources.h"
#include "analysis/query/read_cache.h"
#include "analysis/query/times.h"
#include "analysis/reports/report.h"
#include "base/text.h"
#include "profile/pprof/pprof.h"
#include "web/server/access.h"
#include "web/server/metrics.h"
#include "web/server/page.h"
#include "web/server/queries.h"

namespace wick {
namespace {

constexpr int kDefaultSeconds = 30;
constexpr int kMostSeconds = 3600;
constexpr size_t kCacheBytes = size_t{96} << 20;
constexpr int kMostWaiting = 16;  // Each holds one of the server's threads.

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
  if (query.range.since) add("from", format_unix_time(*query.range.since));
  if (query.range.until) add("to", format_unix_time(*query.range.until));
  add("metric", query.metric);
  for (const LabelCondition& label : query.labels) add("label", label.text());
  add("focus", query.focus);
  add("ignore", query.ignore);
  add("hide", query.hide);
  if (query.frames != FrameLevel::kScript) add("frames", std::string(name_of(query.frames)));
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

// Keeps the viewer's queries from piling up: a few run at a time, and one that the page has replaced stops.
class QuerySlots {
 public:
  // Fails once a later query of the same pane has come.
  using CheckWanted = std::function<Result<>()>;

  // Waits for a free slot, and runs `work`. `pane` names the part of a page that asks, or is empty.
  Result<std::string> run(const std::string& pane,
                          const std::function<Result<std::string>(const CheckWanted&)>& work) {
    std::unique_lock lock(mutex_);
    const uint64_t ticket = ++tickets_;
    if (!pane.empty()) latest_[pane] = ticket;
    const auto is_replaced = [&] {
      return !pane.empty() && (!latest_.contains(pane) || latest_[pane] != ticket);
    };
    const auto replaced = [] { return Failure({"this query was replaced by a newer one", "", ECANCELED}); };
    changed_.notify_all();
    changed_.wait(lock, [&] { return running_ < kMostRunning || is_replaced(); });
    if (is_replaced()) return replaced();

    ++running_;
    lock.unlock();
    const absl::Cleanup free_slot = [&] {
      const std::scoped_lock ending(mutex_);
      --running_;
      if (!is_replaced()) latest_.erase(pane);
      changed_.notify_all();
    };
    return work([&]() -> Result<> {
      const std::scoped_lock checking(mutex_);
      if (is_replaced()) return replaced();
      return {};
    });
  }

 private:
  static constexpr size_t kMostRunning = 4;  // Each may take some hundred megabytes.

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t running_ = 0;
  uint64_t tickets_ = 0;
  std::map<std::string, uint64_t> latest_;  // By pane, while that query waits or runs.
};

class Site {
 public:
  Site(const Input& input, const SiteOptions& options, Access access)
      : input_(input), options_(options), access_(std::move(access)) {
    input_.cache = std::make_shared<ReadCache>(kCacheBytes);
    input_.progress = nullptr;
  }

  HttpReply answer(const HttpRequest& request) {
    if (!access_.allows_host(request)) {
      return refusal(403,
                     {"the host " + quote(request.host) + " is not a name of this server",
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
      if (request.path == "/metrics" && input_.paths.empty())
        return {200, "text/plain; version=0.0.4; charset=utf-8",
                metrics_text(input_.daemons, options_.push_state)};
      if (request.path == "/debug/pprof/profile") return scrape(request);
      Result<std::string> body =
          slots_.run(request.parameter("pane"), [&](const QuerySlots::CheckWanted& check) {
            Input all = input_;
            all.check_wanted = check;
            return answer_query(all, options_.source_paths, request);
          });
      if (body) return json_reply(200, std::move(*body));
      return refusal(body.error().code == ENOSYS ? 404 : 400, body.error(), request);
    } catch (const std::bad_alloc&) {
      return refusal(500, {"out of memory", "choose a shorter time range"}, request);
    }
  }

 private:
  // That of the next `seconds`, once they have passed, as scrapers and `go tool pprof` expect. With a range,
  // or of files, it does not wait.
  Result<std::string> scraped_pprof(const HttpRequest& request) {
    const std::string given = request.parameter("seconds");
    int seconds = kDefaultSeconds;
    if (!given.empty() && (!absl::SimpleAtoi(given, &seconds) || seconds < 1 || seconds > kMostSeconds))
      return fail(fmt::format("seconds={} is not a whole number from 1 to {}", quote(given), kMostSeconds),
                  "for the past, give since and until");
    Input input = WICK_TRY(requested_input(input_, request));
    if (input.paths.empty() && (request.parameter("since") + request.parameter("until")).empty()) {
      const absl::Cleanup leave = [this] { --waiting_; };
      if (++waiting_ > kMostWaiting)
        return Failure(Error{"too many scrapes are under way", "try again later", EBUSY});
      // From the start of this second, so that a scraper that asks again at once gets each second once.
      TimeRange& range = input.query.range;
      range.since = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
      range.until = *range.since + std::chrono::seconds(seconds);
      std::this_thread::sleep_for(*range.until - std::chrono::system_clock::now() +
                                  std::chrono::milliseconds(20));
    }
    input.warn = [](const Error&) {};
    return slots_.run("", [&input](const QuerySlots::CheckWanted&) -> Result<std::string> {
      return encode_pprof(WICK_TRY(read_merged(input)).body);
    });
  }

  HttpReply scrape(const HttpRequest& request) {
    Result<std::string> pprof = scraped_pprof(request);
    if (pprof) return {200, "application/octet-stream", std::move(*pprof)};
    HttpReply reply = refusal(pprof.error().code == 0 ? 400 : 503, pprof.error(), request);
    reply.headers["X-Go-Pprof"] = "1";  // pprof then prints the text.
    return reply;
  }

  Input input_;
  const SiteOptions& options_;
  Access access_;
  QuerySlots slots_;
  std::atomic<int> waiting_ = 0;  // Scrapes.
};

// So that a wrong path or socket is told in the terminal, at once.
Result<> check_source(const Input& input, const SiteOptions& options) {
  WICK_CHECK(search_for({}, options.source_paths));
  if (input.paths.empty()) {
    const std::vector<Result<>> reached = connect_all(input.daemons);
    if (std::ranges::none_of(reached, &Result<>::has_value)) return reached[0];
  }
  for (const std::string& path : input.paths) WICK_CHECK(check_path(path));
  return {};
}

}  // namespace

Result<> serve_site(const Input& input, const SiteOptions& options,
                    const std::function<Result<>(const std::string& url, uint16_t port)>& listening) {
  const Access access = WICK_TRY(Access::create(options.token_file, options.allowed_hosts, options.address));
  WICK_CHECK(check_source(input, options));
  const auto announce = [&](uint16_t port) {
    const std::string& host = options.address.host;
    // A token from a file stays out of logs.
    const std::string url =
        fmt::format("http://{}:{}/{}{}", host.find(':') == std::string::npos ? host : "[" + host + "]", port,
                    options.token_file.empty() ? "?token=" + access.token() : "", opening_state(input.query));
    return listening(url, port);
  };
  Site site(input, options, access);
  return serve_http(options.address, announce,
                    [&site](const HttpRequest& request) { return site.answer(request); });
}

}  // namespace wick
