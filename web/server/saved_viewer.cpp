#include "web/server/saved_viewer.h"

#include <fmt/core.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "analysis/code/annotation_report.h"
#include "analysis/code/profile_search.h"
#include "analysis/code/runners.h"
#include "analysis/query/folded_profile.h"
#include "analysis/query/latest_levels.h"
#include "analysis/reports/runtime_lacks.h"
#include "analysis/reports/top.h"
#include "base/text.h"
#include "profile/metric.h"
#include "profile/names.h"
#include "profile/pprof/gzip.h"
#include "profile/processes.h"
#include "profile/schema.h"
#include "profile/transform/merge.h"
#include "web/server/page.h"
#include "web/server/queries.h"
#include "web/server/saved_incidents.h"
#include "web/server/saved_stalls.h"
#include "web/server/snapshot.h"

namespace wick {
namespace {

// A page can choose among so many. More are shown as one.
constexpr size_t kMostFiles = 16;

std::vector<Input> split_by_file(const Input& input) {
  if (input.paths.size() < 2 || input.paths.size() > kMostFiles) return {input};
  std::vector<Input> inputs(input.paths.size(), input);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i].paths = {input.paths[i]};
  return inputs;
}

// Whoever gets the file has to know that it is not the whole profile.
std::string filters_text(const Query& query) {
  std::string text;
  for (const LabelCondition& label : query.labels) text += " --label " + label.text();
  if (!query.focus.empty()) text += " --focus " + query.focus;
  if (!query.ignore.empty()) text += " --ignore " + query.ignore;
  if (!query.hide.empty()) text += " --hide " + query.hide;
  if (query.no_parked) text += " --no-parked";
  return text;
}

using nlohmann::json;

void drop_launcher(Profile& profile) {
  const std::vector<bool> is_launcher = find_launchers(profile);
  const size_t width = profile.columns.size();
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    if (is_launcher[profile.samples[i].labels])
      std::ranges::fill(std::span(profile.values).subspan(i * width, width), 0);
  }
}

std::set<std::string> kernel_functions(const Profile& profile) {
  std::set<std::string> names;
  for (const Location& location : profile.locations) {
    if (!is_in_kernel(profile, location)) continue;
    names.insert(address_name(profile, location));
    for (const Line& line : location.lines) names.insert(function_name(profile, location, line));
  }
  return names;
}

using Ranking = std::deque<std::string>;

struct Rankings {
  Ranking by_self;
  Ranking by_total;
};

Rankings rank_functions(const Profile& profile, const std::string& metric) {
  Top top(metric, "function");
  const auto names = [&](TopOrder order, int64_t TopRow::* amount) {
    Ranking ranking;
    TopTable table = top.table(order, 0).value_or(TopTable());
    for (TopRow& row : table.rows) {
      if (row.*amount != 0 && row.name != kNoStackName) ranking.push_back(std::move(row.name));
    }
    return ranking;
  };
  if (!top.add(profile)) return {};
  return {names(TopOrder::kSelf, &TopRow::self), names(TopOrder::kTotal, &TopRow::total)};
}

std::vector<std::string> choose_functions(Profile profile, const std::string& metric, FrameLevel frames,
                                          size_t count) {
  fold_frames(profile, frames);
  std::vector<Rankings> metrics = {rank_functions(profile, metric)};
  std::vector<std::string> others(profile.columns.size());
  std::ranges::transform(profile.columns, others.begin(), &Column::name);
  if (find_column(profile, kColumns.blocked))
    others.insert(others.end(), {std::string(kColumns.wall), std::string(kColumns.off_cpu)});
  for (const std::string& other : others) {
    if (other != metric) metrics.push_back(rank_functions(profile, other));
  }

  std::vector<std::string> names;
  const auto take = [&](const std::string& name) {
    const bool is_new = names.size() < count && std::ranges::count(names, name) == 0;
    if (is_new) names.push_back(name);
    return is_new;
  };
  // The Source view opens on each metric's first. But the kernel's code is seldom at hand, so it gets little
  // room, and none after these.
  const std::set<std::string> kernel = kernel_functions(profile);
  size_t room_for_kernel = count / 6;
  for (const Rankings& each : metrics) {
    if (each.by_self.empty()) continue;
    const bool is_kernels = kernel.contains(each.by_self.front());
    if ((!is_kernels || room_for_kernel > 0) && take(each.by_self.front()) && is_kernels) --room_for_kernel;
  }
  const auto take_next = [&](Ranking& ranking) {
    while (!ranking.empty() && (kernel.contains(ranking.front()) || !take(ranking.front())))
      ranking.pop_front();
    return !ranking.empty();
  };
  size_t next_metric = 0;
  for (size_t before = SIZE_MAX; std::exchange(before, names.size()) != names.size();) {
    take_next(metrics[0].by_total);
    for (size_t tried = 1; tried < metrics.size(); ++tried) {
      Rankings& other = metrics[1 + next_metric++ % (metrics.size() - 1)];
      if (take_next(other.by_self) || take_next(other.by_total)) break;
    }
    take_next(metrics[0].by_self);
  }
  return names;
}

// So that every sampled place is found, whatever metric the page shows later, while the advice follows this
// one.
Result<> weigh_every_sample(Profile& profile, const std::string& metric) {
  std::vector<int64_t> weights = WICK_TRY(Metric(metric).weigh(profile));
  for (int64_t& weight : weights) weight = std::clamp<int64_t>(weight, 0, INT64_MAX >> 24) * 1024 + 1;
  profile.columns = {{metric, std::string(kCountUnit)}};
  profile.values = std::move(weights);
  return {};
}

json sampled_places(const Annotation& annotation) {
  json places = json::array();
  for (size_t copy = 0; copy < annotation.copies.size(); ++copy) {
    const std::optional<CodeListing>& listing = annotation.copies[copy].listing;
    for (size_t i = 0; listing && i < listing->notes.size(); ++i) {
      for (const auto& [offset, is_leaf] : listing->notes[i].sampled_at) {
        places.push_back({{"copy", copy},
                          {"offset", fmt::format("{:x}", offset)},
                          {"is_leaf", is_leaf},
                          {"address", listing->graph.code[i].address}});
      }
    }
  }
  return places;
}

struct SavedCode {
  nlohmann::json functions;
  bool is_private = false;  // Not everyone may read one of the sources.
};

// Annotates up to `count` functions: the heaviest of every metric, and then alternately the next with their
// callees, of another metric, and by their own amount. Each is as from `wick annotate --json`, with
// `sampled_at`, by which the page weighs it anew for a range. A source that is private, and a file that is
// withheld, get a warning.
Result<SavedCode> annotate_heaviest(Profile profile, const std::string& metric, FrameLevel frames,
                                    size_t count, FileSearch& search,
                                    const std::function<void(const Error&)>& warn) {
  drop_launcher(profile);
  const std::vector<std::string> names = choose_functions(profile, metric, frames, count);
  WICK_CHECK(weigh_every_sample(profile, metric));
  json all = json::array();
  bool is_private = false;
  std::set<std::string> said;
  const auto say = [&](const Error& warning) {
    if (said.insert(warning.message).second) warn(warning);
  };
  for (const std::string& name : names) {
    CodeSampler sampler(metric, name);
    WICK_CHECK(sampler.add(profile));
    const Result<Annotation> annotation =
        std::move(sampler).finish().and_then([&search](CodeSamples samples) {
          return annotate(std::move(samples), search, {.listings = kViewerListings});
        });
    json& fields = all.emplace_back(json{{"name", name}});
    if (!annotation) {
      fields["error"] = one_line(annotation.error());
      continue;
    }
    add_annotation(*annotation, fields);
    fields["sampled_at"] = sampled_places(*annotation);
    fields["warnings"].clear();
    for (const Error& warning : annotation->warnings) {
      fields["warnings"].push_back(one_line(warning));
      if (is_withheld(warning)) say(warning);
    }
    for (const AnnotatedSource& source : annotation->sources) {
      if (!source.text->is_private) continue;
      is_private = true;
      say({printable(source.text->found_at) +
               " is not world-readable and the report quotes it, so the report is readable only by you",
           "--annotate 0 leaves them out"});
    }
  }
  return SavedCode{std::move(all), is_private};
}

}  // namespace

Result<SavedViewer> save_viewer(const Input& all, size_t most_annotated,
                                const std::vector<std::string>& source_paths, const std::string& note) {
  if (describes_processes(all.query.metric))
    return fail("a report cannot open on " + all.query.metric,
                "leave --metric out; its Findings view draws memory");
  FileSearch search = WICK_TRY(search_for(all.paths, source_paths));
  Snapshot snapshot(all.query.range);
  ProfileMerger merger;
  Metric metric(all.query.metric);
  RuntimeLacks lacks;
  SavedStalls stalls(all.query.range);
  ReportHeader header{.omissions = {.parked_is_left_out = all.query.no_parked, .range = all.query.range}};
  std::vector<std::string> files;
  Metric opening(all.query.metric);  // As `metric`, which may get a profile late.
  std::vector<std::string> lacking;
  // The page gets every snapshot, and chooses among them itself.
  LatestLevels totals([&](const Profile& profile) -> Result<> {
    header.summary.add(profile, WICK_TRY(metric.weigh(profile)));
    return {};
  });
  for (Input& input : split_by_file(all)) {
    input.opens_on_leak = true;
    input.query.frames = FrameLevel::kAll;  // The page can switch.
    bool has_opened = false;
    bool has_metric = false;
    const auto add = [&](const Profile& profile, const Readings& readings) -> Result<> {
      has_opened = true;
      std::ignore = opening.weigh(profile);
      has_metric |= !columns_of(profile, opening.name()).empty();
      WICK_CHECK(totals.add(profile, readings));
      lacks.add(profile);
      WICK_CHECK(stalls.add(profile));
      if (most_annotated != 0) merger.add(profile);
      return snapshot.add(profile, readings, files.size());
    };
    Result<Omissions> read = read_input(input, [](const Profile&) { return Result<>(); }, add);
    // As in other reports, a damaged file does not hide the others.
    if (!read && !has_opened && input.paths != all.paths && read.error().code != ENOENT) {
      all.warn({"skipped: " + read.error().message, read.error().fix});
      read = Omissions{.skipped = 1};
    }
    const Omissions omissions = WICK_TRY(std::move(read));
    header.omissions.parked += omissions.parked;
    header.omissions.skipped += omissions.skipped;
    if (omissions.due.is_bounded()) header.omissions.due = omissions.due;
    files.push_back(input.paths.size() == 1 ? input.paths[0] : "");
    if (has_opened && !has_metric && !files.back().empty()) lacking.push_back(files.back());
  }
  header.omissions.has_earlier_snapshots = WICK_TRY(totals.finish());
  WICK_CHECK(metric.check_found());
  if (header.summary.profiles == 0) return Failure(explain_empty(all, 0));
  if (snapshot.rows() == 0) all.warn(explain_empty(all, header.summary.profiles));
  for (const std::string& file : lacking) {
    all.warn({printable(file) + " has no metric " + quote(opening.name()) + ", on which the report opens",
              "choose another metric in the page, or give it alone"});
  }
  header.metric = metric.name();
  header.unit = metric.unit();

  nlohmann::json data = std::move(snapshot).finish();
  const TimeRange& due = header.omissions.due;
  data["due"] = nlohmann::json::object();
  if (due.since) data["due"]["since"] = std::chrono::duration<double>(due.since->time_since_epoch()).count();
  if (due.until) data["due"]["until"] = std::chrono::duration<double>(due.until->time_since_epoch()).count();
  // Where the report's own range has cut a second.
  for (const std::optional<WallTime>& end : {all.query.range.since, all.query.range.until}) {
    if (end && *end != second_of(*end)) data["cut_seconds"].push_back(number_of(second_of(*end)));
  }
  data.update({{"files", files},
               {"metric", all.query.metric.empty() ? "" : header.metric},
               {"frames", name_of(all.query.frames)},
               {"skipped", header.omissions.skipped},
               {"stalls", stalls.json()},
               {"incidents", WICK_TRY(saved_incidents(all))},
               {"note", note},
               {"jit_lacks", lacks.json()},
               {"filters", filters_text(all.query)}});
  SavedCode code = WICK_TRY(annotate_heaviest(std::move(merger).finish(), header.metric, all.query.frames,
                                              most_annotated, search, all.warn));
  SavedViewer saved{.header = header, .is_private = code.is_private};
  for (const nlohmann::json& function : code.functions) {
    if (!function.contains("error")) saved.annotated.push_back(function["name"]);
  }
  data["code"] = std::move(code.functions);
  saved.page = viewer_page(gzip(json_text(data)));
  return saved;
}

}  // namespace wick
