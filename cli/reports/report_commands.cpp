// The options of the commands that report on profiles.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <memory>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/common/input_options.h"
#include "cli/reports/butterfly.h"
#include "cli/reports/diff.h"
#include "cli/reports/export.h"
#include "cli/reports/flame.h"
#include "cli/reports/ranks.h"
#include "cli/reports/timeline.h"
#include "cli/reports/top.h"
#include "cli/reports/tree.h"

namespace wick {
namespace {

constexpr size_t kMostMetrics = 16;

// Of a command that shows the heaviest rows.
struct RowArguments : InputArguments {
  int rows = 20;

  Option rows_option() {
    return {"-n,--rows", &rows, "N", "How many rows; 0 shows all", std::to_string(rows)};
  }

  [[nodiscard]] Result<size_t> limit() const {
    if (rows < 0) return fail("-n takes a number of rows, or 0 for all of them");
    return static_cast<size_t>(rows);
  }
};

// Of a command that shows the call tree.
struct TreeArguments : InputArguments {
  bool bottom_up = false;
  std::string min;
  std::optional<uint32_t> depth;

  std::vector<Option> options(std::vector<Option> own, const std::string& default_min) {
    min = default_min;
    own.insert(own.end(), {{"--bottom-up", &bottom_up, "", "Start at the leaves, and go on to their callers"},
                           {"--min", &min, "PERCENT", "Cut calls with less of the total; 0 cuts none", min},
                           {"--depth", &depth, "N", "Cut calls below this level"}});
    return after(std::move(own));
  }

  [[nodiscard]] Result<TreeOptions> tree(const Daemons& daemons) const {
    double percent = 0;
    if (!absl::SimpleAtod(absl::StripSuffix(min, "%"), &percent) || !(percent >= 0 && percent <= 100))
      return fail("--min takes a percentage from 0 to 100");
    return TreeOptions{WICK_TRY(input(daemons)),
                       bottom_up ? TreeDirection::kBottomUp : TreeDirection::kTopDown,
                       {percent / 100, depth.value_or(0)},
                       style()};
  }
};

Option by_option(std::string& by) {
  return {"--by", &by, "ROW", "function, line, instruction, module, process, thread or a label", by};
}

Command top_command() {
  struct Arguments : RowArguments {
    std::string by = "function";
    std::string sort = "self";
    bool splits_kernel = false;
  };
  const auto given = std::make_shared<Arguments>();
  return {"top", "Show the heaviest functions, processes or labels",
          given->after({
              by_option(given->by),
              given->rows_option(),
              {"--sort", &given->sort, "COLUMN", "The column to sort by", given->sort, {"self", "total"}},
              {"--user-kernel", &given->splits_kernel, "", "Split each row's total into user and kernel"},
          }),
          [given](const Daemons& daemons) -> Result<Action> {
            TopOptions options{.by = given->by,
                               .order = given->sort == "total" ? TopOrder::kTotal : TopOrder::kSelf,
                               .splits_kernel = given->splits_kernel,
                               .style = given->style()};
            options.rows = WICK_TRY(given->limit());
            options.input = WICK_TRY(given->input(daemons));
            std::vector<std::string> metrics = absl::StrSplit(given->query.metric, ',', absl::SkipEmpty());
            if (metrics.size() > kMostMetrics)
              return fail("--metric takes at most " + std::to_string(kMostMetrics));
            if (!metrics.empty()) {
              options.input.query.metric = metrics[0];
              options.other_metrics.assign(metrics.begin() + 1, metrics.end());
            }
            return action_of(run_top, options);
          },
          "Give --metric several names, as in cpu,blocked, to see them side by side."};
}

Command tree_command() {
  const auto given = std::make_shared<TreeArguments>();
  return {"tree", "Show the call tree", given->options({}, "1"),
          [given](const Daemons& daemons) -> Result<Action> {
            return action_of(run_tree, WICK_TRY(given->tree(daemons)));
          }};
}

Command ranks_command() {
  const auto given = std::make_shared<InputArguments>();
  return {"ranks", "Show the imbalance between the ranks of an MPI job", given->after({}),
          [given](const Daemons& daemons) -> Result<Action> {
            if (!given->query.metric.empty())
              return fail("ranks takes no --metric", "use `wick top --by rank` for that");
            return action_of(run_ranks, RanksOptions{WICK_TRY(given->input(daemons)), given->style()});
          }};
}

Command butterfly_command() {
  struct Arguments : RowArguments {
    std::string function;
  };
  const auto given = std::make_shared<Arguments>();
  return {"butterfly", "Show a function's callers and callees",
          given->after({
              {.names = "FUNCTION",
               .variable = &given->function,
               .help = "Its name; namespaces may be left out",
               .is_required = true},
              given->rows_option(),
          }),
          [given](const Daemons& daemons) -> Result<Action> {
            if (given->function.empty()) return fail("FUNCTION is empty");
            const size_t rows = WICK_TRY(given->limit());
            return action_of(run_butterfly, ButterflyOptions{WICK_TRY(given->input(daemons)), given->function,
                                                             rows, given->style()});
          }};
}

Result<std::chrono::seconds> parse_step(const std::string& text) {
  const std::chrono::nanoseconds step = WICK_TRY(parse_duration(text));
  const auto whole = std::chrono::floor<std::chrono::seconds>(step);
  if (whole != step || whole.count() == 0)
    return fail("samples are stamped to the second", "give --step whole seconds, such as 10s or 1h");
  return whole;
}

Command timeline_command() {
  struct Arguments : RowArguments {
    std::string step;
    std::string by;
  };
  const auto given = std::make_shared<Arguments>();
  return {"timeline", "Show the metric and the states of threads over time",
          given->after({
              {"--step", &given->step, "DURATION", "The length of a row, such as 10s"},
              {"--by", &given->by, "ROW", "A row of states for each thread, process or value of a label"},
              given->rows_option(),
          }),
          [given](const Daemons& daemons) -> Result<Action> {
            if (parse_detail(given->by) || given->by == "time")
              return fail("--by takes thread, process or a label", "follow a function with --focus");
            TimelineOptions options{.by = given->by, .style = given->style()};
            if (!given->step.empty()) options.step = WICK_TRY(parse_step(given->step));
            options.lanes = WICK_TRY(given->limit());
            options.input = WICK_TRY(given->input(daemons));
            return action_of(run_timeline, options);
          }};
}

Command diff_command() {
  struct Arguments : RowArguments {
    std::string by = "function";
    bool total = false;
    bool relative = false;
    std::string scale = "auto";
  };
  const auto given = std::make_shared<Arguments>();
  return {
      "diff", "Show what changed between two profiles or two time ranges",
      given->after({
          by_option(given->by),
          given->rows_option(),
          {"--total", &given->total, "", "Compare functions together with what they call"},
          {"--relative", &given->relative, "", "Compare shares of the total, not amounts"},
          {.names = "--scale",
           .variable = &given->scale,
           .type = "HOW",
           .help =
               "Scale the baseline by time, or not at all; auto leaves whole runs of a command as they are",
           .shown_default = "auto",
           .choices = {kScaleOptions.begin(), kScaleOptions.end()},
           .excludes = {"--relative"}},
      }),
      [given](const Daemons& daemons) -> Result<Action> {
        if (given->by == "time") return fail("diff has no rows by time", "use `wick timeline`");
        const ScaleOption scale = WICK_TRY(parse_scale_option(given->scale));
        DiffOptions options{.by = given->by,
                            .comparison = {given->total, given->relative ? ScaleOption::kShares : scale},
                            .style = given->style()};
        options.rows = WICK_TRY(given->limit());
        options.inputs = WICK_TRY(
            parse_diff_inputs(daemons, given->paths, given->query, std::chrono::system_clock::now()));
        return action_of(run_diff, options);
      },
      "The baseline comes first:\n"
      "  wick diff BASE NEW                                  two files or folders\n"
      "  wick diff 02:00..02:30 03:12..03:20 [PROFILE...]    two time ranges\n"
      "  wick diff --since 03:12 --until 03:20 [PROFILE...]  a range and the stretch before it"};
}

Command flame_command() {
  struct Arguments : TreeArguments {
    std::string output;
  };
  const auto given = std::make_shared<Arguments>();
  return {"flame", "Write an interactive flame graph as SVG",
          given->options({output_option(given->output)}, "0.02"),
          [given](const Daemons& daemons) -> Result<Action> {
            WICK_CHECK(given->check_output(given->output, OutputKind::kOther));
            FlameOptions options{WICK_TRY(given->tree(daemons)), given->output};
            options.tree.shape.by_name = true;
            return action_of(run_flame, options);
          }};
}

Command export_command() {
  struct Arguments : InputArguments {
    std::string output;
    std::string format = "pprof";
  };
  const auto given = std::make_shared<Arguments>();
  return {"export", "Write one merged profile",
          given->after({
              output_option(given->output),
              {"--format",
               &given->format,
               "FORMAT",
               "What to write",
               given->format,
               {"pprof", "folded", "speedscope"}},
          }),
          [given](const Daemons& daemons) -> Result<Action> {
            WICK_CHECK(given->check_output(given->output, kind_of_format(given->format)));
            return action_of(run_export, ExportOptions{WICK_TRY(given->input(daemons)), given->output,
                                                       given->format, given->json});
          }};
}

}  // namespace

std::vector<Command> report_commands() {
  return {top_command(),  tree_command(),  butterfly_command(), timeline_command(),
          diff_command(), ranks_command(), flame_command(),     export_command()};
}

}  // namespace wick
