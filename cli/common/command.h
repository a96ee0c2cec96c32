// A command and its options as plain data. The parser, the manual page and shell completion all read it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"
#include "control/daemon_link.h"

namespace wick {

// A command that is ready to run. Returns the exit status.
using Action = std::function<Result<int>()>;

struct Option {
  // Such as "-n,--rows". A name in capitals, such as "FOLDER", is a positional argument.
  std::string names;
  // Where the value goes. A bool makes it a flag, and a vector lets it be repeated.
  std::variant<bool*, int*, uint32_t*, std::optional<uint32_t>*, std::string*, std::vector<std::string>*,
               std::vector<int>*>
      variable;
  std::string type;  // The value's name in the help, such as "FILE".
  std::string help;
  std::string shown_default;
  std::vector<std::string> choices;
  std::optional<uint32_t> at_most;    // And at least 1.
  std::vector<std::string> excludes;  // Earlier options, by one of their names.
  std::string group = "Options";
  std::string implied;  // Makes it a flag that stands for this text, or takes another after `=`.
  bool is_required = false;
  bool splits_at_commas = false;
  bool takes_the_rest = false;  // A positional argument that is a command line of its own.
};

// What a command does with several --host.
enum class Hosts : uint8_t { kMerged, kEach, kRefused };

struct Example {
  std::string purpose;  // Such as "What used the CPU in the last five minutes".
  std::string line;     // As it is typed into a shell. A test parses it.
};

struct Command {
  std::string name;
  std::string description;
  std::vector<Option> options;
  // Runs once the whole line is parsed, or with Hosts::each, once for each daemon. It owns the options'
  // variables. Its errors are wrong usage, and one without a fix points to --help.
  std::function<Result<Action>(const Daemons& daemons)> prepare;
  std::string footer;
  Hosts hosts = Hosts::kMerged;
  std::vector<Example> examples;
  std::string group;  // The task that the help lists it under. all_commands() sets it.
};

inline Option json_option(bool& json) { return {"--json", &json, "", "Print JSON"}; }

// Of a command that talks to one daemon.
struct DaemonArguments {
  DaemonLink daemon;
  bool json = false;

  Result<> parse(const Daemons& daemons) {
    daemon = daemons[0];
    return {};
  }
};

// The usual Command::prepare. A copy of what was typed checks and completes itself in parse(daemons), and
// goes to `run`, which returns an exit status or, for 0, nothing.
template <typename Arguments, typename Run>
auto parse_then(std::shared_ptr<Arguments> given, Run run) {
  return [given = std::move(given), run](const Daemons& daemons) -> Result<Action> {
    Arguments parsed = *given;
    WICK_CHECK(parsed.parse(daemons));
    return [run, parsed = std::move(parsed)] {
      return run(parsed).map([](auto... status) { return (status + ... + 0); });
    };
  };
}

}  // namespace wick
