// describe_commands man|bash|zsh|fish: prints the generated part of that file. Only the build runs it.
#include <cstdio>
#include <map>

#include "cli/commands.h"
#include "packaging/description.h"

int main(int argc, char** argv) {
  const std::map<std::string, std::string (*)(std::span<const wick::Command>)> formats = {
      {"man", wick::describe_for_man},
      {"bash", wick::describe_for_bash},
      {"zsh", wick::describe_for_zsh},
      {"fish", wick::describe_for_fish}};
  if (argc != 2 || !formats.contains(argv[1])) return 2;
  const std::string text = formats.at(argv[1])(wick::all_commands());
  return std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0 ? 1 : 0;
}
