// The options of every command that analyses profiles.
#pragma once

#include <string>
#include <vector>

#include "cli/common/command.h"
#include "cli/common/options.h"
#include "cli/common/output_file.h"
#include "cli/common/query_arguments.h"

namespace wick {

struct InputArguments {
  QueryArguments query;
  std::vector<std::string> paths;
  std::string color = "auto";
  bool json = false;

  // A command's own options, followed by the filters, --json, --color and the profiles.
  std::vector<Option> after(std::vector<Option> own);

  [[nodiscard]] Result<Input> input(const Daemons& daemons) const;
  [[nodiscard]] Result<> check_output(const std::string& output, OutputKind kind) const;
  [[nodiscard]] bool has_color() const;
  [[nodiscard]] OutputStyle style() const { return {json, has_color()}; }
};

Result<> check_one_source(const Daemons& daemons, const std::vector<std::string>& paths);
Option output_option(std::string& output, std::string what = "file");

Option source_path_option(std::vector<std::string>& folders);

}  // namespace wick
