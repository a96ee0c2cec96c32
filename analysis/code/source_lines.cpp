#include "analysis/code/source_lines.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace wick {
namespace {

// A longer run of lines without code is taken to lie outside the function.
constexpr uint32_t longest_gap = 100;
constexpr size_t max_lines = 1 << 20;

SourceText read_text(const std::string& path, FileSearch& search, WallTime profiled,
                     std::vector<Error>* warnings) {
  const std::optional<FoundFile> file = search.find_source(path);
  const Result<std::string> bytes = file ? read_all(file->fd.get(), max_source_bytes) : fail("");
  if (!bytes) {
    if (warnings != nullptr)
      warnings->push_back({fmt::format("the source {} is missing", printable(path)),
                           "give --source-path its folder, or one above that"});
    return {};
  }
  if (warnings != nullptr && profiled != WallTime() && file->modified > profiled) {
    warnings->push_back(
        {fmt::format("{} is newer than the profile, so its lines may have moved", printable(file->place))});
  }
  SourceText text{file->place};
  const absl::string_view content = absl::StripSuffix(absl::StripPrefix(*bytes, "\xef\xbb\xbf"), "\n");
  for (const absl::string_view line : absl::StrSplit(content, absl::MaxSplits('\n', max_lines)))
    text.lines.emplace_back(absl::StripSuffix(line, "\r"));
  return text;
}

// Comments and declarations have no code, and belong to the function all the same. So may its closing brace.
void fill_gaps(const SourceText& text, std::map<uint32_t, CodeWeight>& lines) {
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const auto next = std::next(line);
    if (line->first != 0 && next != lines.end() && next->first - line->first <= longest_gap &&
        line->first < text.lines.size())
      lines.try_emplace(line->first + 1);
  }
  const uint32_t after = lines.rbegin()->first + 1;
  if (text.line(after) == "}") lines.try_emplace(after);
}

}  // namespace

void add_source_lines(const CodeSamples& samples, std::span<const uint32_t> sites, FileSearch& search,
                      Annotation& annotation) {
  std::map<std::string, std::map<uint32_t, std::vector<uint32_t>>> files;  // The sites of each line.
  for (const uint32_t id : sites) {
    const std::vector<SourceFrame>& frames = samples.sites[id].frames;
    if (frames.empty() || frames.back().file.empty()) continue;
    auto& lines = files[frames.back().file];
    lines[frames.back().line].push_back(id);
    if (frames.back().start_line != 0) lines.try_emplace(frames.back().start_line);
  }
  std::set<std::string> inlined_files;
  for (const FunctionCopy& copy : annotation.copies) {
    if (!copy.listing) continue;
    for (const InstructionNotes& notes : copy.listing->notes) {
      if (!notes.is_own || notes.frames.empty() || notes.frames.back().line == 0) continue;
      if (!notes.frames.back().file.empty())
        files[notes.frames.back().file].try_emplace(notes.frames.back().line);
      if (notes.weight.total != 0) inlined_files.insert(notes.frames.front().file);
    }
  }

  for (const auto& [file, lines] : files) {
    AnnotatedSource& source = annotation.sources.emplace_back(AnnotatedSource{file});
    std::vector<uint32_t> all;
    for (const auto& [number, at_line] : lines) {
      source.lines[number] = samples.weigh(at_line);
      all.insert(all.end(), at_line.begin(), at_line.end());
    }
    source.weight = samples.weigh(all);
    fill_gaps(annotation.texts[file] = read_text(file, search, samples.summary.end, &annotation.warnings),
              source.lines);
  }
  std::ranges::stable_sort(annotation.sources, std::greater(),
                           [](const AnnotatedSource& s) { return s.weight.total; });
  for (const std::string& file : inlined_files) {
    if (!annotation.texts.contains(file)) annotation.texts[file] = read_text(file, search, {}, nullptr);
  }
}

}  // namespace wick
