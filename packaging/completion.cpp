// The tables of the completion scripts.
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "packaging/description.h"

namespace wick {
namespace {

// How each shell completes one kind of value.
struct Completer {
  std::string bash;
  std::string zsh;
  std::string fish;
};

// The kind is told by the value's name in the help.
Completer completer_of(const Option& option) {
  if (option.takes_the_rest) return {":command", "", "-x -a '(__wick_complete_the_rest)'"};
  if (!option.choices.empty()) {
    const std::string words = absl::StrJoin(option.choices, " ");
    return {words, "(" + words + ")", "-x -a '" + words + "'"};
  }
  const std::string& name = is_positional(option) ? option.names : option.type;
  if (name == "PID") return {":pid", "_pids", "-x -a '(__fish_complete_pids)'"};
  if (name == "DIRECTORY") return {":directory", "_files -/", "-x -a '(__fish_complete_directories)'"};
  constexpr std::array kFiles = {"FILE", "PATH", "PROFILE", "BINARY"};
  if (std::ranges::any_of(kFiles, [&](const char* file) { return name.starts_with(file); })) {
    return {":file", "_files", "-r -F"};
  }
  return {":text", " ", "-x"};
}

// All three shells read this alike, as long as no backslash stands before another or at the end.
std::string quoted(const std::string& text) {
  return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

std::string zsh_text(const std::string& text) {
  return absl::StrReplaceAll(text, {{"[", "\\["}, {"]", "\\]"}, {":", "\\:"}, {"`", ""}});
}

// The specifications of zsh's _arguments.
std::string zsh_arguments(const Option& option) {
  if (option.takes_the_rest) return " '(-):command:_command_names -e' '*::arguments:_normal'";
  const std::string repeat = is_repeatable(option) ? "*" : "";
  const std::string action = completer_of(option).zsh;
  if (is_positional(option)) return " " + quoted(repeat + ":" + zsh_text(option.help) + ":" + action);
  const std::string prefix = repeat.empty() ? "(" + absl::StrJoin(names_of(option), " ") + ")" : repeat;
  std::string specifications;
  for (const std::string& name : names_of(option)) {
    const char* const joint = name.starts_with("--") ? "=" : "+";
    const std::string value = is_flag(option) ? "" : ":" + zsh_text(option.type) + ":" + action;
    specifications += " " + quoted(fmt::format("{}{}{}[{}]{}", prefix, name, is_flag(option) ? "" : joint,
                                               zsh_text(option.help), value));
  }
  return specifications;
}

}  // namespace

std::string describe_for_bash(std::span<const Command> commands) {
  std::string script;
  for (const Command& command : commands) {
    script += fmt::format("_wick_commands+=({})\n", command.name);
    for (const Option& option : command.options) {
      for (const std::string& name : is_positional(option) ? std::vector<std::string>(1) : names_of(option)) {
        if (!name.empty()) script += fmt::format("_wick_options[{}:]+=' {}'\n", command.name, name);
        if (is_flag(option)) continue;
        script +=
            fmt::format("_wick_values[{}:{}]={}\n", command.name, name, quoted(completer_of(option).bash));
      }
    }
  }
  return script;
}

std::string describe_for_zsh(std::span<const Command> commands) {
  std::string script;
  for (const Command& command : commands) {
    script += fmt::format("subcommands+=({})\nlocal -a arguments_of_{}=(",
                          quoted(command.name + ":" + command.description), command.name);
    for (const Option& option : command.options) script += zsh_arguments(option);
    script += ")\n";
  }
  return script;
}

std::string describe_for_fish(std::span<const Command> commands) {
  std::string script;
  for (const Command& command : commands) {
    script +=
        fmt::format("complete -c wick -n __wick_is -a {} -d {}\n", command.name, quoted(command.description));
    for (const Option& option : command.options) {
      script += fmt::format("complete -c wick -n '__wick_is {}'", command.name);
      if (!is_positional(option)) {
        for (const std::string& name : names_of(option)) {
          script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
        }
        script += " -d " + quoted(option.help);
      }
      script += is_flag(option) ? "\n" : " " + completer_of(option).fish + "\n";
    }
  }
  return script;
}

}  // namespace wick
