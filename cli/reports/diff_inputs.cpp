#include "cli/reports/diff_inputs.h"

#include <unistd.h>

#include <algorithm>

#include "cli/common/input_options.h"
#include "cli/common/times.h"

namespace wick {
namespace {

// A slash makes it a path, unless it starts with a time, as now-1d/d..now/d does.
bool is_range(const std::string& word) {
  const size_t dots = word.find("..");
  return dots != std::string::npos && ::access(word.c_str(), F_OK) != 0 &&
         (word.find('/') == std::string::npos ||
          parse_time(word.substr(0, dots), std::chrono::system_clock::now()));
}

}  // namespace

Result<DiffInputs> parse_diff_inputs(const Daemons& daemons, std::vector<std::string> words,
                                     const QueryArguments& arguments, WallTime now) {
  std::vector<QueryArguments> ranges;
  for (const std::string& word : words) {
    if (!is_range(word)) continue;
    QueryArguments& range = ranges.emplace_back(arguments);
    range.since = word.substr(0, word.find(".."));
    range.until = word.substr(range.since.size() + 2);
  }
  std::erase_if(words, is_range);
  WICK_CHECK(check_one_source(daemons, words));
  if (!arguments.since.empty() || !arguments.until.empty() || (ranges.empty() && words.empty()))
    ranges.push_back(arguments);

  if (ranges.size() > 2 || (ranges.empty() && words.size() != 2)) {
    return fail("diff compares two profiles or two time ranges",
                "give BASE NEW, or 03:00..03:10 03:10..03:20, or --since to compare with the stretch before");
  }
  if (std::ranges::count(words, "-") > (ranges.empty() ? 1 : 0))
    return fail("standard input cannot be read twice", "save it to a file first");
  if (ranges.empty()) {
    const Query query = WICK_TRY(parse_query(arguments, false, now));
    return DiffInputs{{daemons, {words[0]}, query}, {daemons, {words[1]}, query}};
  }

  const Query first = WICK_TRY(parse_query(ranges.front(), words.empty(), now));
  const Query last = WICK_TRY(parse_query(ranges.back(), words.empty(), now));
  DiffInputs inputs{{daemons, words, first}, {daemons, words, last}, ranges.size() == 1};
  if (inputs.base_is_the_stretch_before) {
    if (!last.range.since) return fail("a range without a start has no stretch before it", "add --since");
    inputs.base.query.range = {.until = last.range.since};
  }
  return inputs;
}

}  // namespace wick
