#include "analysis/code/source_lines.h"

#include <algorithm>

#include "analysis/code/source_versions.h"

namespace wick {
namespace {

// A longer run of lines without code is taken to lie outside the function.
constexpr uint32_t kLongestGap = 100;

using LineSites = std::map<uint32_t, std::vector<uint32_t>>;  // The sites of each line.

struct BuildLines {
  SourceBuild build;
  LineSites lines;  // None of a file that only inlined calls are in.
};

// Comments and declarations have no code, and belong to the function all the same. So may its closing brace.
void fill_gaps(const SourceText& text, std::map<uint32_t, CodeWeight>& lines) {
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const auto next = std::next(line);
    if (line->first != 0 && next != lines.end() && next->first - line->first <= kLongestGap &&
        line->first < text.lines.size())
      lines.try_emplace(line->first + 1);
  }
  const uint32_t after = lines.rbegin()->first + 1;
  if (text.line(after) == "}") lines.try_emplace(after);
}

AnnotatedSource weigh_lines(const std::string& file, std::shared_ptr<const SourceText> text,
                            const LineSites& lines, const CodeSamples& samples) {
  AnnotatedSource source{file, std::move(text)};
  std::vector<uint32_t> all;
  for (const auto& [number, at_line] : lines) {
    source.lines[number] = samples.weigh(at_line);
    all.insert(all.end(), at_line.begin(), at_line.end());
  }
  source.weight = samples.weigh(all);
  fill_gaps(*source.text, source.lines);
  return source;
}

class SourceFiles {
 public:
  SourceFiles(const CodeSamples& samples, const std::map<uint32_t, const Binary*>& binaries)
      : samples_(samples), binaries_(binaries) {}

  void add_site(uint32_t id) {
    const CodeSite& site = samples_.sites[id];
    module_runners_[site.module].add(site.runners);
    if (site.frames.empty() || site.frames.back().file.empty()) return;
    const SourceFrame& own = site.frames.back();
    BuildLines& known = build_of(site.module, own);
    known.build.runners.add(site.runners);
    known.lines[own.line].push_back(id);
    if (own.start_line == 0) return;
    known.lines.try_emplace(own.start_line);
    known.build.starts.try_emplace(own.start_line, own);
  }

  // After the sites.
  void add_listing(uint32_t module, const CodeListing& listing) {
    const auto add = [&](const SourceFrame& frame) -> BuildLines& {
      BuildLines& known = build_of(module, frame);
      known.build.runners.add(module_runners_[module]);
      return known;
    };
    for (const InstructionNotes& notes : listing.notes) {
      if (!notes.is_own || notes.frames.empty() || notes.frames.back().line == 0) continue;
      if (!notes.frames.back().file.empty())
        add(notes.frames.back()).lines.try_emplace(notes.frames.back().line);
      if (notes.weight.total != 0 && !notes.frames.front().file.empty()) add(notes.frames.front());
    }
  }

  std::vector<Error> finish(FileSearch& search, Annotation& annotation) && {
    std::vector<Error> warnings;
    for (auto& [file, by_build] : files_) {
      std::vector<SourceBuild*> builds;
      for (auto& [key, known] : by_build) builds.push_back(&known.build);
      const std::vector<Error> doubts = choose_versions(file, builds, search);

      std::map<size_t, BuildLines> versions;
      for (auto& [key, known] : by_build) {
        for (FunctionCopy& copy : annotation.copies) {
          if (copy.listing && copy.module_id == key.first) copy.texts[file] = known.build.text;
        }
        for (const auto& [number, at_line] : known.lines) {
          BuildLines& version = versions[known.build.text->version];
          version.build.text = known.build.text;
          std::ranges::copy(at_line, std::back_inserter(version.lines[number]));
        }
      }
      for (const auto& [number, version] : versions)
        annotation.sources.push_back(weigh_lines(file, version.build.text, version.lines, samples_));
      // That the header of an inlined call is missing is no news.
      std::ranges::copy_if(doubts, std::back_inserter(warnings),
                           [&](const Error& doubt) { return !versions.empty() || is_withheld(doubt); });
    }
    std::ranges::stable_sort(annotation.sources, std::greater(),
                             [](const AnnotatedSource& source) { return source.weight.total; });
    return warnings;
  }

 private:
  BuildLines& build_of(uint32_t module, const SourceFrame& frame) {
    const CodeModule& code = samples_.modules[module];
    const auto binary = binaries_.find(module);
    const bool is_script = binary == binaries_.end() && code.build_id.empty() && !code.path.starts_with('/');
    const uint32_t script_line = is_script ? frame.start_line : 0;
    BuildLines& known = files_[frame.file][{module, script_line}];
    known.build.module = &code;
    known.build.binary = binary != binaries_.end() ? binary->second : nullptr;
    known.build.script_line = script_line;
    return known;
  }

  const CodeSamples& samples_;
  const std::map<uint32_t, const Binary*>& binaries_;
  std::map<uint32_t, Runners> module_runners_;
  std::map<std::string, std::map<std::pair<uint32_t, uint32_t>, BuildLines>> files_;
};

}  // namespace

std::vector<Error> add_source_lines(const CodeSamples& samples, std::span<const uint32_t> sites,
                                    const std::map<uint32_t, const Binary*>& binaries, FileSearch& search,
                                    Annotation& annotation) {
  SourceFiles files(samples, binaries);
  for (const uint32_t id : sites) files.add_site(id);
  for (const FunctionCopy& copy : annotation.copies) {
    if (copy.listing) files.add_listing(copy.module_id, *copy.listing);
  }
  return std::move(files).finish(search, annotation);
}

}  // namespace wick
