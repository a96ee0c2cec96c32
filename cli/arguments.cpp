#include "cli/arguments.h"

#include <absl/strings/str_join.h>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "base/units.h"
#include "base/version.h"
#include "cli/controls.h"
#include "cli/events.h"
#include "cli/export.h"
#include "cli/keep.h"
#include "cli/list.h"
#include "cli/output.h"
#include "cli/pull.h"
#include "cli/query_arguments.h"
#include "cli/record.h"
#include "cli/record_arguments.h"
#include "cli/reload.h"
#include "cli/rotate.h"
#include "cli/status.h"
#include "cli/top.h"

namespace wick {
namespace {

// An action for a command whose success is exit status 0.
template <typename Options>
Action action_of(Result<> (*command)(const Options&), Options options) {
  return [command, options = std::move(options)] { return command(options).map([] { return 0; }); };
}

Action printing(std::string text) {
  return [text = std::move(text)] { return print(text).map([] { return 0; }); };
}

// One command is parsed a run, so the commands share the variables of the options that they share.
class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "wick " + std::string(version()), "Print the version and exit");
    app_.add_option("--socket", control_.socket, "The daemon's control socket")
        ->envname("WICK_SOCKET")
        ->type_name("PATH")
        ->capture_default_str();
    app_.require_subcommand(0, 1);
    app_.fallthrough();
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    app_.footer("Run `wick COMMAND --help` for the options of a command.");

    add_record();
    add_top();
    add_export();
    add_events();
    add_control("status", "Show what the daemon samples, loses and costs", run_status);
    add_control("list", "List the profiles that the daemon has stored", run_list);
    add_control("rotate", "Store the open window now", run_rotate);
    add_control("reload", "Make the daemon read its config again", run_reload);
    add_steering();
    add_keep();
    add_pull();
  }

  Result<Action> parse(int argc, char** argv) {
    try {
      app_.parse(split_off_command(argc, argv), argv);
    } catch (const CLI::CallForHelp&) {
      return printing(app_.help());
    } catch (const CLI::CallForVersion& version) {
      return printing(version.what() + std::string("\n"));
    } catch (const CLI::ParseError& error) {
      return wrong_usage(error.what());
    }
    if (!prepare_) return wrong_usage("no command given");
    return prepare_();
  }

 private:
  // CLI11 would read a word such as [0-9] as a list, so the command that `record` runs never reaches it.
  // Returns how many words are Wick's own.
  int split_off_command(int argc, char** argv) {
    const CLI::App* scope = &app_;
    for (int i = 1; i < argc; ++i) {
      const std::string word = argv[i];
      if (word.starts_with('-') && word != "--") {
        const CLI::Option* option = scope->get_option_no_throw(word);
        if (option == nullptr) option = app_.get_option_no_throw(word);
        if (option != nullptr && option->get_items_expected_min() > 0) ++i;
      } else if (scope != &app_) {
        record_.command.assign(argv + i + (word == "--" ? 1 : 0), argv + argc);
        return i;
      } else if (word == "record") {
        scope = app_.get_subcommand(word);
      } else {
        break;
      }
    }
    return argc;
  }

  Failure wrong_usage(std::string_view message) {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    if (!chosen.empty()) return fail(printable(message), "see `wick " + chosen[0]->get_name() + " --help`");
    std::string names;
    for (const CLI::App* const command : app_.get_subcommands({})) names += command->get_name() + ", ";
    return fail(printable(message), "give one of " + names + "or --help");
  }

  // `prepare` runs after the whole line is parsed, if it names this command.
  CLI::App& add_command(const std::string& name, const std::string& description,
                        std::function<Result<Action>()> prepare) {
    CLI::App& command = *app_.add_subcommand(name, description)->group("Commands")->footer(std::string());
    command.callback([this, prepare = std::move(prepare)] { prepare_ = prepare; });
    return command;
  }

  void add_json(CLI::App& command) { command.add_flag("--json", control_.json, "Print JSON"); }

  void add_control(const std::string& name, const std::string& description,
                   Result<> (*command)(const ControlOptions&)) {
    add_json(add_command(name, description, [this, command] { return action_of(command, control_); }));
  }

  CLI::App& add_steering(const std::string& name, const std::string& description,
                         Result<> (*run)(const SteerOptions&)) {
    CLI::App& command = add_command(name, description, [this, run]() -> Result<Action> {
      steer_.control = control_;
      steer_.text = absl::StrJoin(words_, " ");
      if (!duration_.empty()) steer_.duration = WICK_TRY(parse_duration(duration_));
      if (stop_) steer_.duration.emplace(0);
      return action_of(run, steer_);
    });
    add_json(command);
    return command;
  }

  void add_steering() {
    add_steering("pause", "Stop sampling, and record that", run_pause)
        .add_option("-d,--duration", duration_, "Resume by itself after this long")
        ->type_name("DURATION");
    add_steering("resume", "Sample again after a pause", run_resume);
    add_steering("mark", "Put a note into the profile, such as a deployment", run_mark)
        .add_option("TEXT", words_, "The note")
        ->type_name("")
        ->required();
    CLI::App& boost =
        add_steering("boost", "Sample at a higher rate for a while, whatever the budgets", run_boost);
    CLI::Option* const frequency =
        boost.add_option("-F,--frequency", steer_.frequency, "Samples a second on each CPU; 999 unless told")
            ->check(CLI::Range(1U, kMaxFrequency).description(""))
            ->type_name("HZ");
    CLI::Option* const duration =
        boost.add_option("-d,--duration", duration_, "For how long; a minute unless told, an hour at most")
            ->type_name("DURATION");
    boost.add_flag("--stop", stop_, "End the boost now")->excludes(frequency, duration);
  }

  void add_keep() {
    CLI::App& command =
        add_command("keep", "Protect a time range from merging and deletion", [this]() -> Result<Action> {
          keep_.note = absl::StrJoin(words_, " ");
          return action_of(run_keep, WICK_TRY(parse_keep(keep_, control_, std::chrono::system_clock::now())));
        });
    command.add_option("--since", keep_.since, "Such as 10m, 14:03, yesterday or 2026-01-02T15:04:05Z")
        ->type_name("TIME");
    command.add_option("--until", keep_.until, "Now unless told; +2h is two hours from now")
        ->type_name("TIME");
    command.add_flag("--list", keep_.list, "List the kept ranges, as with no option");
    command.add_option("--release", keep_.release, "Stop keeping a range")->type_name("ID");
    command.add_option("NOTE", words_, "Why it is kept")->type_name("");
    add_json(command);
  }

  void add_pull() {
    CLI::App& command =
        add_command("pull", "Copy the daemon's new profiles into a folder", [this]() -> Result<Action> {
          if (pull_.folder.empty()) return wrong_usage("FOLDER is empty");
          pull_.control = control_;
          return action_of(run_pull, pull_);
        });
    command.add_option("FOLDER", pull_.folder, "Made if need be")->type_name("")->required();
    command.add_flag("--move", pull_.move, "Remove each original once its copy is safe, unless it is kept");
    add_json(command);
  }

  // The options of every command that analyses profiles.
  void add_input(CLI::App& command) {
    const auto add = [&command](const char* name, auto& variable, const char* type, const char* description) {
      return command.add_option(name, variable, description)
          ->type_name(type)
          ->allow_extra_args(false)
          ->group("Filters");
    };
    add("--since", query_.since, "TIME", "Such as 10m, 14:03, yesterday, 2026-01-02T15:04:05Z or @EPOCH");
    add("--until", query_.until, "TIME", "The end of the range, in the same forms");
    add("--metric", query_.metric, "NAME", "A column such as cpu or blocked, or off_cpu or wall");
    add("--pid", query_.pids, "PID", "Only these processes")->delimiter(',');
    add("--comm", query_.comms, "GLOB", "Only processes with this name");
    add("--label", query_.labels, "KEY=GLOB", "Only samples with this label; KEY!=GLOB leaves them out");
    add("--focus", query_.focus, "REGEX", "Only stacks with a matching frame");
    add("--ignore", query_.ignore, "REGEX", "Leave out stacks with a matching frame");
    add("--hide", query_.hide, "REGEX", "Leave out matching frames");
    command
        .add_flag("--no-parked", query_.no_parked, "Leave out the blocked time of threads that wait for work")
        ->group("Filters");
    add_json(command);
    command.add_option("--color", color_, "Colour the output; auto does on a terminal")
        ->check(CLI::IsMember({"auto", "always", "never"}))
        ->type_name("WHEN");
    command.add_option("PROFILE", paths_, "Files or folders; with none, the daemon's last 5 minutes")
        ->type_name("");
  }

  [[nodiscard]] Result<Input> input() const {
    const WallTime now = std::chrono::system_clock::now();
    return Input{control_.socket, paths_, WICK_TRY(parse_query(query_, paths_.empty(), now))};
  }

  void add_record() {
    CLI::App& command =
        add_command("record", "Record a command, a process or the host", [this]() -> Result<Action> {
          if (!record_.command.empty() && !record_.config.targets.pids.empty()) {
            return wrong_usage("give either -p or a command");
          }
          if (!duration_.empty()) record_.duration = WICK_TRY(parse_duration(duration_));
          WICK_CHECK(parse_measures(measures_, record_.config));
          const CLI::App& given = *app_.get_subcommand("record");
          record_.has_fixed_rate = given.count("--frequency") > 0;
          record_.has_fixed_threshold = given.count("--threshold") > 0;
          return Action([options = record_] { return run_record(options); });
        });
    command.footer("With no command, -p or -a, it records a new shell until you leave it.");
    command
        .add_option("-F,--frequency", record_.config.sampling.frequency,
                    "Samples a second on each CPU; without it, the rate falls on long runs")
        ->check(CLI::Range(1U, kMaxFrequency).description(""))
        ->type_name("HZ")
        ->capture_default_str();
    command.add_option("-o,--output", record_.output, "The profile to write")
        ->type_name("FILE")
        ->capture_default_str();
    command.add_option("-d,--duration", duration_, "Stop after this long, such as 30s")
        ->type_name("DURATION");
    command
        .add_option("--counters", measures_.counters,
                    "Counters from `wick events`, with commas; auto or none")
        ->type_name("LIST")
        ->allow_extra_args(false)
        ->default_str("auto");
    command.add_option("--event", measures_.events, "Also take a stack every PERIOD events; may be repeated")
        ->type_name("NAME[:PERIOD]")
        ->allow_extra_args(false);
    CLI::Option* const threshold = command
                                       .add_option("--threshold", measures_.threshold,
                                                   "Keep longer waits exactly, and sample shorter ones")
                                       ->type_name("DURATION")
                                       ->capture_default_str();
    command.add_flag("--no-off-cpu", measures_.no_off_cpu, "Record no waits")->excludes(threshold);
    CLI::Option* const pids =
        command
            .add_option("-p,--pid", record_.config.targets.pids, "Running processes, with their descendants")
            ->type_name("PID")
            ->allow_extra_args(false)
            ->delimiter(',');
    command.add_flag("-a,--all", record_.whole_host, "The whole host")->excludes(pids);
    command.add_option("COMMAND", "The command to run, after --")->expected(0, -1);  // For the help alone.
  }

  void add_top() {
    CLI::App& command =
        add_command("top", "Show the heaviest functions, processes or labels", [this]() -> Result<Action> {
          if (rows_ < 0) return wrong_usage("-n takes a number of rows, or 0 for all of them");
          return action_of(run_top,
                           TopOptions{.input = WICK_TRY(input()),
                                      .by = by_,
                                      .order = sort_ == "total" ? TopOrder::total : TopOrder::self,
                                      .rows = static_cast<size_t>(rows_),
                                      .json = control_.json,
                                      .color = color_ == "always" || (color_ == "auto" && wants_color())});
        });
    command.add_option("--by", by_, "function, line, instruction, module, process, thread or a label")
        ->type_name("ROW")
        ->capture_default_str();
    command.add_option("-n,--rows", rows_, "How many rows; 0 shows all")
        ->type_name("N")
        ->capture_default_str();
    command.add_option("--sort", sort_, "The column to sort by")
        ->check(CLI::IsMember({"self", "total"}))
        ->type_name("COLUMN")
        ->capture_default_str();
    add_input(command);
  }

  void add_export() {
    CLI::App& command = add_command("export", "Write one merged profile", [this]() -> Result<Action> {
      if (output_.empty()) return wrong_usage("-o needs a file name, or - for standard output");
      if (output_ == "-" && control_.json)
        return wrong_usage("--json and -o - both write to standard output");
      return action_of(run_export, ExportOptions{WICK_TRY(input()), output_, format_, control_.json});
    });
    command.add_option("-o,--output", output_, "The file to write; - is standard output")
        ->type_name("FILE")
        ->required();
    command.add_option("--format", format_, "What to write")
        ->check(CLI::IsMember({"pprof", "folded", "speedscope"}))
        ->type_name("FORMAT")
        ->capture_default_str();
    add_input(command);
  }

  void add_events() {
    CLI::App& command = add_command(
        "events", "List the counters and events that this machine offers",
        [this] { return action_of(run_events, EventsOptions{.all = all_events_, .json = control_.json}); });
    command.add_flag("--all", all_events_, "Add libpfm4's events for this CPU model");
    add_json(command);
  }

  CLI::App app_{"Wick, an always-on profiler for Linux.", "wick"};
  std::function<Result<Action>()> prepare_;

  ControlOptions control_{.socket = std::string(kDefaultSocket)};
  RecordOptions record_;
  std::string duration_;
  SteerOptions steer_;
  std::vector<std::string> words_;
  bool stop_ = false;
  KeepArguments keep_;
  PullOptions pull_;
  MeasureArguments measures_;
  bool all_events_ = false;
  QueryArguments query_;
  std::vector<std::string> paths_;
  std::string color_ = "auto";
  std::string by_ = "function";
  std::string sort_ = "self";
  int rows_ = 20;
  std::string output_;
  std::string format_ = "pprof";
};

}  // namespace

Result<Action> parse_arguments(int argc, char** argv) { return Parser().parse(argc, argv); }

}  // namespace wick
