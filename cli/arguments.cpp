#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/common/hosts.h"
#include "cli/common/output.h"
#include "daemon/config/config.h"

namespace wick {
namespace {

Action printing(std::string text) {
  return [text = std::move(text)] { return print(text).map([] { return 0; }); };
}

void add_option(CLI::App& command, const Option& option) {
  const auto bind = [&]<typename T>(T* variable) {
    if constexpr (std::is_same_v<T, bool>) {
      return command.add_flag(option.names, *variable, option.help);
    } else {
      if constexpr (std::is_same_v<T, std::string>) {
        if (!option.implied.empty())
          return command.add_flag(option.names + "{" + option.implied + "}", *variable, option.help);
      }
      return command.add_option(option.names, *variable, option.help)->type_name(option.type);
    }
  };
  CLI::Option& added = *std::visit(bind, option.variable);
  added.group(option.group)->required(option.is_required);
  if (!added.get_positional()) added.allow_extra_args(false);
  if (!option.shown_default.empty()) added.default_str(option.shown_default);
  if (!option.choices.empty()) added.check(CLI::IsMember(option.choices));
  if (option.at_most) added.check(CLI::Range(1U, *option.at_most).description(""));
  if (option.splits_at_commas) added.delimiter(',');
  for (const std::string& name : option.excludes) added.excludes(command.get_option(name));
}

std::string footer_of(const Command& command) {
  std::string text = (command.footer.empty() ? "" : command.footer + "\n\n") + "Examples:";
  for (const Example& example : command.examples) text += "\n  # " + example.purpose + "\n  " + example.line;
  return text;
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "wick " + std::string(version()), "Print the version and exit");
    app_.add_option("--socket", socket_, "The daemon's control socket")
        ->type_name("PATH")
        ->default_str("WICK_SOCKET, or " + std::string(kDefaultSocket));
    app_.add_option("--host", hosts_, "Query the daemon on this host over ssh; repeat for several hosts")
        ->type_name("SSH_TARGET")
        ->allow_extra_args(false);
    app_.add_option("--remote-wick", remote_wick_, "The wick command on the remote host, such as 'sudo wick'")
        ->type_name("COMMAND")
        ->capture_default_str();
    app_.require_subcommand(0, 1);
    app_.fallthrough();
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    app_.footer("Run `wick COMMAND --help` for the options of a command, and examples.");
    for (const Command& command : commands_) {
      CLI::App& added = *app_.add_subcommand(command.name, command.description);
      added.group(command.group)->footer(footer_of(command));
      for (const Option& option : command.options) add_option(added, option);
    }
  }

  Result<Action> parse(int argc, char** argv) {
    try {
      app_.parse(split_off_the_rest(argc, argv), argv);
    } catch (const CLI::CallForHelp&) {
      return printing(app_.help());
    } catch (const CLI::CallForVersion& version) {
      return printing(version.what() + std::string("\n"));
    } catch (const CLI::ArgumentMismatch& error) {
      return chosen() == nullptr
                 ? fail(printable(error.what()), "give it once, with its value, and then a command")
                 : wrong_usage(error.what());
    } catch (const CLI::ParseError& error) {
      return wrong_usage(error.what());
    }
    const Command* const command = chosen();
    if (command == nullptr) return wrong_usage("no command given");
    Result<Action> action = prepare(*command);
    if (!action && action.error().fix.empty()) return wrong_usage(action.error().message);
    return action;
  }

 private:
  // WICK_SOCKET is about this host alone.
  [[nodiscard]] Result<Daemons> daemons() const {
    const char* const named = std::getenv("WICK_SOCKET");
    const std::string local(named != nullptr && *named != '\0' ? named : kDefaultSocket);
    if (hosts_.empty()) return Daemons{DaemonLink({.socket = app_.count("--socket") != 0 ? socket_ : local})};
    Daemons daemons;
    std::set<std::string> seen;
    for (const std::string& host : hosts_) {
      if (host.empty() || host.starts_with('-'))
        return fail("--host " + quote(host) + " is not a valid ssh target",
                    "give [USER@]HOST, or a name from ~/.ssh/config");
      if (!seen.insert(host).second)
        return fail("--host " + quote(host) + " is given twice", "leave one out");
      daemons.emplace_back(DaemonAddress{socket_, host, remote_wick_, hosts_.size() > 1});
    }
    return daemons;
  }

  [[nodiscard]] Result<Action> prepare(const Command& command) const {
    const Daemons all = WICK_TRY(daemons());
    if (command.hosts == Hosts::kRefused && !hosts_.empty())
      return fail(command.name + " does not take --host", "run `wick " + command.name + "` on that host");
    if (command.hosts != Hosts::kEach || all.size() == 1) return command.prepare(all);
    std::vector<Action> actions;
    for (const DaemonLink& daemon : all) actions.push_back(WICK_TRY(command.prepare({daemon})));
    const bool json = app_.get_subcommand(command.name)->count("--json") != 0;
    return [all, actions, json] { return run_for_each_host(all, actions, json); };
  }

  [[nodiscard]] const Command* find(const std::string& name) const {
    const auto found = std::ranges::find(commands_, name, &Command::name);
    return found == commands_.end() ? nullptr : &*found;
  }

  [[nodiscard]] const Command* chosen() const {
    const std::vector<CLI::App*> given = app_.get_subcommands();
    return given.empty() ? nullptr : find(given[0]->get_name());
  }

  // CLI11 would read a word such as [0-9] as a list, so the command that `record` runs never reaches it.
  // Returns how many words are Wick's own.
  int split_off_the_rest(int argc, char** argv) {
    const CLI::App* scope = &app_;
    std::vector<std::string>* rest = nullptr;
    for (int i = 1; i < argc; ++i) {
      const std::string word = argv[i];
      if (word.starts_with('-') && word != "--") {
        const CLI::Option* option = scope->get_option_no_throw(word);
        if (option == nullptr) option = app_.get_option_no_throw(word);
        if (option != nullptr && option->get_items_expected_min() > 0) ++i;
      } else if (rest != nullptr) {
        rest->assign(argv + i + (word == "--" ? 1 : 0), argv + argc);
        return i;
      } else if (const Command* command = find(word);
                 command != nullptr && !command->options.empty() && command->options.back().takes_the_rest) {
        rest = std::get<std::vector<std::string>*>(command->options.back().variable);
        scope = app_.get_subcommand(word);
      } else {
        break;
      }
    }
    return argc;
  }

  [[nodiscard]] Failure wrong_usage(std::string_view message) const {
    if (const Command* command = chosen())
      return fail(printable(message), "see `wick " + command->name + " --help`");
    std::string names;
    for (const Command& command : commands_) names += command.name + ", ";
    return fail(printable(message), "give one of " + names + "or --help");
  }

  std::vector<Command> commands_ = all_commands();
  CLI::App app_{"Wick, an always-on profiler for Linux.", "wick"};
  std::string socket_;
  std::vector<std::string> hosts_;
  std::string remote_wick_ = DaemonAddress().remote_wick;
};

}  // namespace

Result<Action> parse_arguments(int argc, char** argv) { return Parser().parse(argc, argv); }

}  // namespace wick
