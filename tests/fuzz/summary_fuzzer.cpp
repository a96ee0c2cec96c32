// Any bytes as a summary and its name. Checksums and zstd would stop nearly all of them, so they also become
// the unpacked streams of a section, and a profile that is summarized.
#include <absl/strings/str_split.h>

#include "analysis/query/summed_profiles.h"
#include "analysis/reports/summed_calls.h"
#include "analysis/reports/summed_names.h"
#include "profile/pprof/pprof.h"
#include "summaries/folder.h"
#include "summaries/merge.h"
#include "summaries/summarize.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

void query(const SummaryChoice& choice, const Query& filters) {
  const Filter filter = Filter::compile(filters).value();
  const auto step_for = [](std::chrono::nanoseconds) { return 1min; };
  std::ignore = read_summed(choice, {.step_for = step_for, .stalls = {nullptr}}, filter, 1min);
  std::ignore = read_summed(choice, {.rows = Needs::Rows::kCauses}, filter, 1min);
  std::ignore = reading_summary([&]() -> Result<> {
    const auto rows = std::make_shared<SummedRows>(choice, SummarySection::kWaiting, filter, "wall");
    const std::array names{add_up_names(rows, "", "function"), add_up_names(rows, "", "wait", true)};
    const auto calls = add_up_calls(rows, {.root = "wait", .least_share = 0.1});
    rows->tell_listeners();
    return {};
  });
}

// Whether it is sound.
bool use(std::string bytes) {
  const ReadSummary read = summary_in_memory(std::move(bytes));
  const Result<SummaryHead> head = read_head(read);
  if (!head || head->files.empty()) return false;
  const auto summary = std::make_shared<LoadedSummary>(LoadedSummary{*head});
  for (size_t i = 0; i < kSections; ++i)
    summary->sections[i] = std::make_shared<std::string>(read_section(read, head->places[i]).value_or(""));
  if (head->files[0].has_rows()) {
    query({summary, {0}}, {});
    query({summary, {0}}, {.no_parked = true, .focus = "a", .ignore = "b", .frames = FrameLevel::kScript});
    query({summary, {0}}, {.frames = FrameLevel::kApp});
  }
  const MergedSummary input{&*head, read, {0}};
  return merge_summaries({&input, 1}, [] { return true; }).has_value();
}

void use_as_streams(std::string_view input, const StoredProfile& file) {
  SummaryHead head = read_head(summary_in_memory(summarize_unread(file))).value();
  head.files[0].reach = {file.start, file.end()};
  head.files[0].facts = FileFacts{.columns = ~ColumnSet{0}}.encode();
  std::array<SectionBytes, kSections> sections;
  for (const auto& stream : absl::StrSplit(std::string(input), "\xff\xff"))
    put_packed(sections[0].bytes, {stream.data(), stream.size()}, Packing::kQuick);
  sections.fill(SectionBytes(sections[0]));
  for (SectionPlace& place : head.places) place.columns = ~ColumnSet{0};
  use(encode_summary(head, sections));
}

}  // namespace

void fuzz(std::string_view input) {
  if (const std::optional<StoredSummary> named = parse_summary_name(input))
    WICK_REQUIRE(named->name == input);
  use(std::string(input));
  std::ignore = reading_summary([&]() -> Result<FileFacts> { return FileFacts::decode(input); });
  use_as_streams(input, {profile_name(unix_second(1000), 60s), unix_second(1000), 60s});
  if (Result<Profile> profile = decode_pprof(input); profile && profile->start > WallTime()) {
    const StoredProfile file{profile_name(profile->start, profile->duration), profile->start,
                             profile->duration};
    if (parse_profile_name(file.name)) WICK_REQUIRE(use(summarize(file, std::move(*profile))));
  }
}

}  // namespace wick::test
