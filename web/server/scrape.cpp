#include "web/server/scrape.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <thread>

#include "base/text.h"
#include "cli/reports/export.h"

namespace wick {
namespace {

constexpr int kDefaultSeconds = 30;
constexpr int kMostSeconds = 3600;
constexpr int kMostWaiting = 16;  // Each holds one of the server's threads.

}  // namespace

Result<std::string> Scrapes::answer(const ViewerSource& source, const HttpRequest& request, Turns& turns) {
  const std::string given = request.parameter("seconds");
  int seconds = kDefaultSeconds;
  if (!given.empty() && (!absl::SimpleAtoi(given, &seconds) || seconds < 1 || seconds > kMostSeconds))
    return fail(fmt::format("seconds={} is not a whole number from 1 to {}", quote(given), kMostSeconds),
                "for the past, give since and until");
  Input input = WICK_TRY(requested_input(source, request));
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
  return turns.run("", [&input](const Turns::CheckWanted&) { return export_pprof(input); });
}

}  // namespace wick
