#include "web/server/saved_code.h"

#include <fmt/core.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "analysis/code/annotation_report.h"
#include "analysis/code/launcher.h"
#include "analysis/query/names.h"
#include "analysis/reports/top.h"
#include "base/text.h"
#include "profile/schema.h"
#include "web/server/queries.h"

namespace wick {
namespace {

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

std::vector<std::string> choose_functions(const Profile& profile, const std::string& metric, size_t count) {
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

}  // namespace

Result<SavedCode> annotate_heaviest(Profile profile, const std::string& metric, size_t count,
                                    FileSearch& search, const std::function<void(const Error&)>& warn) {
  drop_launcher(profile);
  const std::vector<std::string> names = choose_functions(profile, metric, count);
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

}  // namespace wick
